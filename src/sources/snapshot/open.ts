import { posix } from 'node:path';
import { OperatorError } from '../../model/errors.ts';
import type { Source } from '../source.ts';
import { type Damage, damageOf, notesOn } from './damage.ts';
import { parseDocuments } from './documents.ts';
import { filesAt, type InputFile } from './files.ts';
import { bySource } from './layout.ts';
import { LogFiles } from './log-files.ts';
import { FORMAT, MANIFEST_FILE, type Manifest, parseManifest, type SourceEntry } from './manifest.ts';
import { type Contents, objectsIn } from './objects.ts';
import { storedSource } from './stored-source.ts';

/** Opens a snapshot, or any dump of Kubernetes objects. `-` is standard input. */
export async function openSnapshot(path: string, stdin: AsyncIterable<Uint8Array>): Promise<Source> {
  const name = path === '-' ? 'standard input' : path;
  const manifests: Manifest[] = [];
  const files: (Contents & { readonly path: string })[] = [];
  const damage: Damage[] = [];
  const logs = new LogFiles();
  const add = (file: InputFile) => {
    const documents = parseDocuments({ ...file, bytes: logs.takeInline(file.bytes) });
    const contents = objectsIn(documents, file.label);
    const isManifest = posix.basename(file.path) === MANIFEST_FILE && contents.objects.length === 0;
    if (isManifest) manifests.push(parseManifest(documents[0], file.label));
    else files.push({ ...contents, path: file.path });
    // An empty file in a complete source would read as "there were none".
    if (!isManifest && documents.length === 0 && /(^|\/)objects\.json$/.test(file.path)) {
      throw new OperatorError(`${file.label} is empty.`, { hint: 'The file is cut. Save it again.' });
    }
  };
  for await (const file of filesAt(path, stdin, logs)) {
    try {
      add(file);
    } catch (error) {
      damage.push(damageOf(file, error));
    }
  }
  const odd = files.flatMap((file) => file.odd);
  if (manifests.length > 1) throw new OperatorError(`${name} holds several snapshots.`, { hint: 'Name one of them.' });
  if (manifests.length === 0 && files.every((file) => file.objects.length === 0)) {
    throw new OperatorError((damage[0] ?? odd[0])?.problem ?? `There are no Kubernetes objects in ${name}.`, {
      hint: 'Give a snapshot, or the output of kubectl get with -o yaml or -o json.',
    });
  }

  const newestTime = files.reduce((newest, file) => Math.max(newest, file.newestTime), 0);
  const manifest = manifests[0] ?? { format: FORMAT, takenAt: new Date(newestTime).toISOString(), sources: {} };
  // A kind that appears is taken to be whole, so one that has lost a file must not appear.
  const cutKinds = new Set(damage.flatMap(({ kinds }) => kinds));
  const parts = new Map(
    [...bySource(files, manifests.length > 0)].map(([source, own]) => [
      source,
      {
        objects: own.flatMap((file) => file.objects).filter(({ kind }) => manifests.length > 0 || !cutKinds.has(kind)),
        odd: own.flatMap((file) => file.odd),
        emptyKinds: own.flatMap((file) => file.emptyKinds),
      },
    ]),
  );
  // A source whose folder was lost on the way must not read as a cluster with nothing in it.
  const sources = Object.entries(manifest.sources).map(([source, entry]): [string, SourceEntry] =>
    entry.error !== undefined || parts.has(source)
      ? [source, entry]
      : [source, { error: `the folder ${source} is missing from the snapshot`, cause: 'uncollected' }],
  );
  return {
    ...storedSource(path, { ...manifest, sources: Object.fromEntries(sources) }, parts, logs),
    notes: notesOn(damage, odd),
  };
}
