import { createReadStream, type ReadStream, type Stats } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { describeError } from '../../kube/errors.ts';
import { OperatorError } from '../../model/errors.ts';
import { type ArchiveEntry, type Chunks, tarEntries, zipEntries } from './archives.ts';
import { checkFileSize, Tally } from './limits.ts';
import { isLogFile, LogFiles } from './log-files.ts';

export interface InputFile {
  /** Within the folder or archive, with forward slashes. */
  readonly path: string;
  /** What errors call it. */
  readonly label: string;
  readonly bytes: Uint8Array;
}

const TAR_BLOCK = 512;
/** The start of a first entry, or of the directory of an archive that has none. */
const ZIP_START = /^504b(0304|0506)/;

/** The data files of a folder, an archive, a file or standard input. Its logs go to `logs`. No archive is unpacked. */
export async function* filesAt(path: string, stdin: Chunks, logs = new LogFiles()): AsyncGenerator<InputFile, void> {
  const label = path === '-' ? 'standard input' : path;
  let file: ReadStream | undefined;
  try {
    const stats = path === '-' ? undefined : await stat(path);
    if (stats?.isDirectory()) return yield* folderFiles(path, logs);
    file = stats && createReadStream(path, { highWaterMark: 2 ** 20 });
    const [head, whole] = await peek(file ?? stdin);
    const isGzip = head[0] === 0x1f && head[1] === 0x8b;
    const [start, content] = isGzip ? await peek(through(whole, createGunzip({ chunkSize: 2 ** 20 }))) : [head, whole];
    if (start.toString('latin1', 257, 262) === 'ustar') {
      return yield* archiveFiles(label, tarEntries(label, content), logs);
    }
    if (ZIP_START.test(start.toString('hex', 0, 4))) {
      // A zip archive is read from its end, which a pipe does not allow.
      const archive = stats?.isFile() && !isGzip ? path : await collect(label, content);
      return yield* archiveFiles(label, zipEntries(label, archive), logs);
    }
    refuseOtherPacking(label, start);
    checkFileSize(label, stats?.size ?? 0);
    // Collecting its chunks would take twice the memory.
    yield { path: '', label, bytes: await (stats?.isFile() && !isGzip ? readFile(path) : collect(label, content)) };
  } catch (error) {
    throw error instanceof OperatorError ? error : new OperatorError(`Cannot read ${label}: ${describeError(error)}.`);
  } finally {
    file?.destroy();
  }
}

/** By their first bytes, in hexadecimal. */
const OTHER_PACKING = {
  '377abcaf271c': { format: '7z', unpack: '7z x' },
  fd377a585a00: { format: 'xz', unpack: 'tar -xf' },
  '425a68': { format: 'bzip2', unpack: 'tar -xf' },
  '28b52ffd': { format: 'zstd', unpack: 'tar -xf' },
};

function refuseOtherPacking(label: string, start: Buffer): void {
  const [, packing] =
    Object.entries(OTHER_PACKING).find(([magic]) => start.toString('hex', 0, 8).startsWith(magic)) ?? [];
  if (!packing) return;
  throw new OperatorError(`Cannot read ${label}: it is packed with ${packing.format}; unpack it first.`, {
    hint: `Only zip, gzip and tar are read. Use ${packing.unpack}, and pass the folder to --from.`,
  });
}

/** Such as macOS's `._name.json` companions. */
const HIDDEN = /(^|\/)(\.|__MACOSX\/)/;
/** Where a must-gather keeps the output of other tools, which is often cut. A namespace may have such a name too. */
const TOOL_OUTPUT = /(?<!(?:namespaces|clusters)\/.*)\/(etcd_info|monitoring|network_logs|insights-data)\//;

function isDataFile(path: string): boolean {
  return /\.(json|ya?ml)$/i.test(path) && !HIDDEN.test(path) && !TOOL_OUTPUT.test(`/${path}`);
}

async function* folderFiles(root: string, logs: LogFiles): AsyncGenerator<InputFile, void> {
  const tally = new Tally(root);
  const paths: string[] = [];
  const visit = async (folder: string): Promise<void> => {
    for (const entry of await readdir(join(root, folder), { withFileTypes: true })) {
      const path = posix.join(folder, entry.name);
      // Links to folders are not followed, so that none can loop.
      if (entry.isDirectory() && !entry.name.startsWith('.')) await visit(path);
      // A link could lead out of the dump.
      if (entry.isFile() && isLogFile(path)) logs.addFile(path, join(root, path));
      const stats: Stats | undefined = isDataFile(path) ? await stat(join(root, path)) : undefined;
      tally.add(stats?.size ?? 0);
      if (!stats?.isFile()) continue;
      checkFileSize(join(root, path), stats.size);
      paths.push(path);
    }
  };
  await visit('');
  for (const path of paths.sort()) yield { path, label: join(root, path), bytes: await readFile(join(root, path)) };
}

async function* archiveFiles(
  archive: string,
  entries: AsyncIterable<ArchiveEntry>,
  logs: LogFiles,
): AsyncGenerator<InputFile, void> {
  for await (const { path, size, content } of entries) {
    if (isLogFile(path) && !HIDDEN.test(path)) await logs.addStream(path, content);
    if (!isDataFile(path)) continue;
    const label = `${path} in ${archive}`;
    checkFileSize(label, size);
    yield { path, label, bytes: await collect(label, content) };
  }
}

/** The first block, and the stream from its start. */
async function peek(chunks: Chunks): Promise<[Buffer, Chunks]> {
  const iterator = chunks[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < TAR_BLOCK) {
    const next = await iterator.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* whole() {
    yield head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return [head, whole()];
}

function through(chunks: Chunks, transform: ReturnType<typeof createGunzip>): Chunks {
  return pipeline(Readable.from(chunks), transform, () => {});
}

async function collect(label: string, chunks: Chunks): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    checkFileSize(label, bytes);
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}
