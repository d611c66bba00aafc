import { createReadStream, type Stats } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import { describeError } from '../../kube/errors.ts';
import { OperatorError } from '../../model/errors.ts';
import { checkFileSize, Tally } from './limits.ts';

export interface InputFile {
  /** Within the folder or archive, with forward slashes. */
  readonly path: string;
  /** What errors call it. */
  readonly label: string;
  readonly bytes: Uint8Array;
}

type Chunks = AsyncIterable<Uint8Array>;

const TAR_BLOCK = 512;

/** The data files of a folder, an archive, a file or standard input. Archives are read in memory, never unpacked. */
export async function* filesAt(path: string, stdin: Chunks): AsyncGenerator<InputFile, void> {
  const label = path === '-' ? 'standard input' : path;
  try {
    const stats = path === '-' ? undefined : await stat(path);
    if (stats?.isDirectory()) return yield* folderFiles(path);
    const [head, whole] = await peek(stats ? createReadStream(path, { highWaterMark: 2 ** 20 }) : stdin);
    const isGzip = head[0] === 0x1f && head[1] === 0x8b;
    const [start, content] = isGzip ? await peek(through(whole, createGunzip({ chunkSize: 2 ** 20 }))) : [head, whole];
    if (start.toString('latin1', 257, 262) === 'ustar') return yield* archiveFiles(label, content);
    refuseOtherPacking(label, start);
    checkFileSize(label, stats?.size ?? 0);
    yield { path: '', label, bytes: await collect(label, content) };
  } catch (error) {
    throw error instanceof OperatorError ? error : new OperatorError(`Cannot read ${label}: ${describeError(error)}.`);
  }
}

/** By their first bytes, in hexadecimal. */
const OTHER_PACKING = {
  '504b0304': { format: 'zip', unpack: 'unzip' },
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
    hint: `Only gzip and tar are read. Use ${packing.unpack}, and pass the folder to --from.`,
  });
}

/** Such as macOS's `._name.json` companions. */
const HIDDEN = /(^|\/)(\.|__MACOSX\/)/;
/** Where a must-gather keeps the output of other tools, which is often cut. A namespace may have such a name too. */
const TOOL_OUTPUT = /(?<!(?:namespaces|clusters)\/.*)\/(etcd_info|monitoring|network_logs|insights-data)\//;

function isDataFile(path: string): boolean {
  return /\.(json|ya?ml)$/i.test(path) && !HIDDEN.test(path) && !TOOL_OUTPUT.test(`/${path}`);
}

async function* folderFiles(root: string): AsyncGenerator<InputFile, void> {
  const tally = new Tally(root);
  const paths: string[] = [];
  const visit = async (folder: string): Promise<void> => {
    for (const entry of await readdir(join(root, folder), { withFileTypes: true })) {
      const path = posix.join(folder, entry.name);
      // Links to folders are not followed, so that none can loop.
      if (entry.isDirectory() && !entry.name.startsWith('.')) await visit(path);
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

async function* archiveFiles(archive: string, content: Chunks): AsyncGenerator<InputFile, void> {
  const tally = new Tally(archive);
  const entries = extract();
  Readable.from(content)
    .on('error', (error) => entries.destroy(error))
    .pipe(entries);
  for await (const entry of entries) {
    const { name, size, type } = entry.header;
    const path = posix.normalize(name.replaceAll('\\', '/'));
    if (path.startsWith('../') || posix.isAbsolute(path)) {
      throw new OperatorError(`${archive} has an entry outside its own folder: ${name}`);
    }
    tally.add(size);
    const label = `${path} in ${archive}`;
    if (type === 'file' && isDataFile(path)) {
      checkFileSize(label, size);
      yield { path, label, bytes: await collect(label, entry as Chunks) };
    } else {
      entry.resume();
    }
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
