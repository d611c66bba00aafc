import { createWriteStream } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { pack } from 'tar-stream';
import { codeOf, describeError } from '../../kube/errors.ts';
import { OperatorError } from '../../model/errors.ts';
import { MANIFEST_FILE } from './manifest.ts';
import type { Recording } from './recorder.ts';

const ARCHIVE = /\.(tar\.gz|tgz)$/;

/** A snapshot never replaces anything. An empty folder is as good as none. */
export async function checkDestination(path: string): Promise<void> {
  const isFree = await readdir(path).then(
    (entries) => entries.length === 0 && !ARCHIVE.test(path),
    (error: unknown) => codeOf(error) === 'ENOENT',
  );
  if (!isFree) throw new OperatorError(`${path} already exists.`, { hint: 'Choose a new name, or remove it first.' });
}

/** Writes beside `path` and then renames, so that an interrupted run leaves no half snapshot. */
export async function saveRecording(recording: Recording, path: string): Promise<void> {
  let scratch: string | undefined;
  try {
    await mkdir(dirname(resolve(path)), { recursive: true });
    scratch = await mkdtemp(`${resolve(path)}.partial-`);
    const staged = join(scratch, 'snapshot');
    const files = filesOf(recording);
    await (ARCHIVE.test(path)
      ? writeArchive(files, staged, basename(path).replace(ARCHIVE, ''))
      : writeFolder(files, staged));
    await rename(staged, path);
  } catch (error) {
    throw new OperatorError(`Cannot write ${path}: ${describeError(error)}.`);
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  }
}

function filesOf({ manifest, objects }: Recording): Map<string, string> {
  const files = new Map([[MANIFEST_FILE, `${JSON.stringify(manifest, null, 2)}\n`]]);
  for (const [source, items] of objects) {
    // A cluster's name can come from a label or a free-form field.
    if (source.split('/').some((part) => !/^\w[\w.-]*$/.test(part))) throw new Error(`"${source}" cannot be a folder`);
    const lines = items.map((item) => JSON.stringify(item)).join(',\n');
    files.set(`${source}/objects.json`, `{"apiVersion":"v1","kind":"List","items":[\n${lines}\n]}\n`);
  }
  return files;
}

async function writeFolder(files: ReadonlyMap<string, string>, root: string): Promise<void> {
  for (const [name, content] of files) {
    await mkdir(dirname(join(root, name)), { recursive: true });
    await writeFile(join(root, name), content);
  }
}

async function writeArchive(files: ReadonlyMap<string, string>, path: string, folder: string): Promise<void> {
  const archive = pack();
  for (const [name, content] of files) {
    archive.entry({ name: `${folder.replace(/^\.*/, '') || 'snapshot'}/${name}` }, content);
  }
  archive.finalize();
  await pipeline(archive, createGzip(), createWriteStream(path));
}
