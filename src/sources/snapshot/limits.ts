import { OperatorError } from '../../model/errors.ts';

const MIB = 2 ** 20;

/** Well above what `kubectl get -o json` prints for a fleet of 10,000 Machines. */
export const LIMITS = {
  fileBytes: 500 * MIB,
  /** Of all that is read, and of all that an archive expands to. */
  totalBytes: 4096 * MIB,
  files: 200_000,
  depth: 100,
  /** How many values YAML aliases may add to a file. */
  aliasedValues: 1_000_000,
} as const;

export function pastLimit(path: string, what: string): OperatorError {
  return new OperatorError(`${path} ${what}.`, {
    hint: 'Dump one namespace or cluster at a time, or use kubectl machine snapshot, which saves far less.',
  });
}

export function checkFileSize(path: string, bytes: number): void {
  if (bytes > LIMITS.fileBytes) {
    throw pastLimit(path, `is larger than the limit of ${LIMITS.fileBytes / MIB} MiB a file`);
  }
}

/** Counts the files of a folder or an archive before any of them is read. */
export class Tally {
  readonly #path: string;
  #files = 0;
  #bytes = 0;

  constructor(path: string) {
    this.#path = path;
  }

  add(bytes: number): void {
    this.#bytes += bytes;
    if (++this.#files > LIMITS.files) throw pastLimit(this.#path, `holds more than the limit of ${LIMITS.files} files`);
    if (this.#bytes > LIMITS.totalBytes) {
      throw pastLimit(this.#path, `holds more than the limit of ${LIMITS.totalBytes / MIB} MiB`);
    }
  }
}
