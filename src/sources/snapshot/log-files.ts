import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { describeError } from '../../kube/errors.ts';
import { decodeText } from '../../kube/text.ts';
import { type DumpedLogs, LOG_LIMITS, type LogPlace } from '../../model/log.ts';
import { known, mapRead, type Read, unread } from '../../model/read.ts';
import type { Chunks } from './archives.ts';

const NOT_COLLECTED = unread('uncollected', 'not in the snapshot');

const POD = '(?<namespace>[^/]+)/(?<name>[^/]+)';
/** Where each tool puts a container's log. The first that fits wins. */
const CONTAINER_LOGS = [
  // must-gather
  `namespaces/(?<namespace>[^/]+)/pods/(?<name>[^/]+)/(?<container>[^/]+)/[^/]+/logs/(current|(?<previous>previous))(\\.insecure)?\\.log`,
  // troubleshoot.sh
  `cluster-resources/pods/logs/${POD}/(?<container>[^/]+?)(?<previous>-previous)?\\.log`,
  // A snapshot
  `(?<source>management|clusters/[^/]+/[^/]+)/logs/${POD}/(?<container>[^/]+?)(?<previous>\\.previous)?\\.log`,
  // Cluster API's test artifacts, which have a folder for each Deployment
  `clusters/[^/]+/(logs|controllers)/((?<namespace>[^/]+)/)?[^/]+/(?<name>[^/]+)/(?<container>[^/]+)\\.log`,
  // kubectl cluster-info dump, with all of a pod's containers in one file
  `${POD}/logs\\.txt`,
].map((layout) => new RegExp(`(^|/)${layout}$`));
const CONSOLE = /(?:^|\/)(?:console\/([^/]+)\.log|machines\/([^/]+)\/(?:cloud-init-output|boot|serial-?\w*)\.log)$/;
const SECTION = /^==== START logs for container (\S+) of pod ([^\s/]+)\/(\S+) ====\r?\n([^]*?)==== END logs for .*$/gm;

/** An archive is read once, so what may be asked for later has to be kept. Applications' logs never are. */
const MAY_MATTER = /controller|manager|provider|machine|cluster-api|csi|ccm|etcd|kube-|console/;
const MOST_KEPT_BYTES = 96 * 2 ** 20;

interface Entry extends Omit<LogPlace, 'side'> {
  /** Undefined where the path does not say which cluster it is from. */
  readonly source?: string | undefined;
}

export type PodLogs = (wanted: Omit<LogPlace, 'side'>) => Promise<Read<string>>;

type Content = { readonly file: string } | { tail: Buffer };

export function isLogFile(path: string): boolean {
  return /\.(log|txt)$/.test(path) && (CONSOLE.test(path) || CONTAINER_LOGS.some((layout) => layout.test(path)));
}

/** The logs of a dump. Those of a folder stay on disk until they are asked for, and then only their end is read. */
export class LogFiles implements DumpedLogs {
  readonly #pods: { readonly entry: Entry; readonly content: Content }[] = [];
  readonly #consoles = new Map<string, Content>();
  readonly #tails: { tail: Buffer }[] = [];
  #keptBytes = 0;
  #bytesOfEach: number = LOG_LIMITS.bytes;

  get containers(): LogPlace[] {
    return this.#pods.map(({ entry: { source, ...place } }) => ({ ...place, side: 'management' }));
  }

  addFile(path: string, file: string): void {
    this.#add(path, { file });
  }

  async addStream(path: string, chunks: Chunks): Promise<void> {
    if (MAY_MATTER.test(path.split('/').slice(-6).join('/'))) {
      this.#add(path, this.#keep(await tailOf(chunks, this.#bytesOfEach)));
    }
  }

  /** `kubectl cluster-info dump` prints the logs between its lists. Gives the rest, with its line numbers unchanged. */
  takeInline(bytes: Uint8Array): Uint8Array {
    if (!Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).includes('\n==== START logs for ')) return bytes;
    const rest = decodeText(bytes).replace(
      SECTION,
      (whole, container: string, namespace: string, name: string, log: string) => {
        const content = this.#keep(Buffer.from(log.slice(-this.#bytesOfEach)));
        this.#pods.push({ entry: { namespace, name, container }, content });
        return whole.replace(/[^\n]+/g, '');
      },
    );
    return Buffer.from(rest);
  }

  async console(machine: string): Promise<Read<string>> {
    return textOf(this.#consoles.get(machine));
  }

  /** The logs of one cluster's pods, by its source name. */
  of(source: string): PodLogs {
    return (wanted) => this.#read(source, wanted);
  }

  async #read(source: string, { namespace, name, container, previous }: Entry): Promise<Read<string>> {
    const fits = <T>(own: T | undefined, wanted: T) => own === undefined || own === wanted;
    const file = this.#pods.find(
      ({ entry }) =>
        entry.name === name &&
        fits(entry.source, source) &&
        fits(entry.namespace, namespace) &&
        fits(entry.container, container ?? entry.container) &&
        Boolean(entry.previous) === Boolean(previous),
    );
    const text = await textOf(file?.content);
    return mapRead(text, (all) => lastLines(file?.entry.container ? all : sectionOf(all, container)));
  }

  #add(path: string, content: Content): void {
    const [, ...machine] = CONSOLE.exec(path) ?? [];
    const { source, namespace, name, container, previous } =
      CONTAINER_LOGS.map((one) => one.exec(path)).find(Boolean)?.groups ?? {};
    if (name) this.#pods.push({ entry: { source, namespace, name, container, previous: Boolean(previous) }, content });
    else this.#consoles.set(machine.join(''), content);
  }

  /** The more logs there are, the less is kept of each. */
  #keep(tail: Buffer): Content {
    const kept = { tail };
    this.#tails.push(kept);
    this.#keptBytes += tail.length;
    while (this.#keptBytes > MOST_KEPT_BYTES) {
      this.#bytesOfEach >>= 1;
      for (const one of this.#tails) {
        if (one.tail.length > this.#bytesOfEach) one.tail = Buffer.from(fromWholeLine(one.tail, this.#bytesOfEach));
      }
      this.#keptBytes = this.#tails.reduce((sum, one) => sum + one.tail.length, 0);
    }
    return kept;
  }
}

async function textOf(content: Content | undefined): Promise<Read<string>> {
  if (!content) return NOT_COLLECTED;
  if ('tail' in content) return known(decodeText(content.tail));
  try {
    const stats = await stat(content.file);
    if (!stats.isFile()) return NOT_COLLECTED;
    const start = Math.max(0, stats.size - LOG_LIMITS.bytes - 1);
    const chunks = createReadStream(content.file, { start, highWaterMark: 2 ** 20 });
    return known(decodeText(await tailOf(chunks, LOG_LIMITS.bytes)));
  } catch (error) {
    return unread('failed', describeError(error));
  }
}

async function tailOf(chunks: Chunks, mostBytes: number): Promise<Buffer> {
  const kept: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    kept.push(chunk);
    bytes += chunk.length;
    while (bytes - (kept[0]?.length ?? 0) > mostBytes) bytes -= kept.shift()?.length ?? 0;
  }
  return fromWholeLine(Buffer.concat(kept), mostBytes);
}

/** A line without its start could hold a secret without the key that shows it to be one. */
function fromWholeLine(log: Buffer, mostBytes: number): Buffer {
  if (log.length <= mostBytes) return log;
  const lineEnd = log.indexOf('\n', log.length - mostBytes - 1);
  return log.subarray(lineEnd < 0 ? log.length : lineEnd + 1);
}

/** As many as are asked of a kubelet. */
function lastLines(log: string): string {
  return log.trimEnd().split('\n').slice(-LOG_LIMITS.lines).join('\n');
}

/** The start of a section may have been cut off, so it is found by its end. */
function sectionOf(all: string, container: string | undefined): string {
  const parts = all.split(/==== END logs for container (\S+) .*/);
  const end = parts.findIndex((part, index) => index % 2 === 1 && part === (container ?? part));
  return (parts[end - 1] ?? '').replace(/^==== START logs for .*$/m, '');
}
