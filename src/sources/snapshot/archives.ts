import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import { extract } from 'tar-stream';
import { type Entry, fromBufferPromise, getFileNameLowLevel, openPromise, type ZipFile } from 'yauzl';
import { OperatorError } from '../../model/errors.ts';
import { Tally } from './limits.ts';

export type Chunks = AsyncIterable<Uint8Array>;

export interface ArchiveEntry {
  /** Within the archive, with forward slashes. */
  readonly path: string;
  readonly size: number;
  readonly content: Chunks;
}

/** The regular files of a tar archive. Each must be read, or passed over, before the next is asked for. */
export async function* tarEntries(label: string, archive: Chunks): AsyncGenerator<ArchiveEntry, void> {
  const tally = new Tally(label);
  const entries = extract();
  Readable.from(archive)
    .on('error', (error) => entries.destroy(error))
    .pipe(entries);
  for await (const entry of entries) {
    const { name, size, type } = entry.header;
    const path = pathInside(label, name);
    tally.add(size);
    if (type === 'file') yield { path, size, content: entry as Chunks };
    entry.resume();
  }
}

/** The same of a zip archive, given its path or its bytes. Its directory is checked whole before anything is inflated. */
export async function* zipEntries(label: string, archive: string | Buffer): AsyncGenerator<ArchiveEntry, void> {
  const options = { autoClose: false, decodeStrings: false };
  const zip = await (typeof archive === 'string' ? openPromise(archive, options) : fromBufferPromise(archive, options));
  try {
    const tally = new Tally(label);
    const files: ArchiveEntry[] = [];
    for await (const entry of zip.eachEntry()) {
      const name = getFileNameLowLevel(entry.generalPurposeBitFlag, entry.fileNameRaw, entry.extraFields, false);
      const path = pathInside(label, name);
      tally.add(entry.uncompressedSize);
      if (!isLink(entry)) files.push({ path, size: entry.uncompressedSize, content: inflated(zip, entry, path) });
    }
    yield* files;
  } finally {
    zip.close();
  }
}

/** The library stops an entry that is longer than it announced, and leaves the checksum to its caller. */
async function* inflated(zip: ZipFile, entry: Entry, path: string): Chunks {
  if (entry.isEncrypted()) throw new Error(`${path} is protected by a password; unpack it first`);
  let checksum = 0;
  for await (const chunk of (await zip.openReadStreamPromise(entry)) as Chunks) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (checksum !== entry.crc32) throw new Error(`${path} is damaged: its checksum is wrong`);
}

/** The upper half of the attributes is a Unix file mode. */
function isLink({ externalFileAttributes }: Entry): boolean {
  return ((externalFileAttributes >>> 16) & 0o170000) === 0o120000;
}

function pathInside(label: string, name: string): string {
  const path = posix.normalize(name.replaceAll('\\', '/'));
  if (path.startsWith('../') || posix.isAbsolute(path)) {
    throw new OperatorError(`${label} has an entry outside its own folder: ${name}`);
  }
  return path;
}
