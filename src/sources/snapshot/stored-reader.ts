import { groupBy } from '../../model/collections.ts';
import { KINDS } from '../../model/kinds.ts';
import { groupOf, type KubeObject, keyOf, type ObjectRef, qualifiedName, refTo } from '../../model/object.ts';
import { known, type Read, unread } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';
import { keep } from '../../model/shape.ts';
import {
  SUBRESOURCES,
  type Subresource,
  type SubresourceOptions,
  type SubresourceReply,
  subresourceKey,
} from '../../model/subresource.ts';
import { covers, kindKey, select } from '../query.ts';
import type { PodLogs } from './log-files.ts';
import type { Coverage, SourceEntry, SubresourceEntry } from './manifest.ts';
import type { OddObject } from './objects.ts';

const NOT_COLLECTED = unread('uncollected', 'not in the snapshot');

/** Each of these only adds evidence, so the others of its kind are worth as much without it. */
const DISPENSABLE: readonly string[] = [KINDS.event.kind, KINDS.signingRequest.kind];

export interface StoredPart {
  readonly objects: readonly KubeObject[];
  readonly odd?: readonly OddObject[];
  readonly emptyKinds?: readonly string[];
}

/** One cluster's part of a snapshot or dump. What it does not cover is unread, never absent. */
export class StoredReader implements Reader {
  readonly server: string | undefined;
  readonly #entry: SourceEntry;
  readonly #takenAt: number;
  readonly #logs: PodLogs | undefined;
  readonly #byKind: Map<string, KubeObject[]>;
  readonly #oddByKind: Map<string, OddObject[]>;

  constructor({ objects, odd = [], emptyKinds = [] }: StoredPart, entry: SourceEntry, takenAt: number, logs?: PodLogs) {
    this.#logs = logs;
    this.server = entry.server;
    this.#entry = entry;
    this.#takenAt = takenAt;
    this.#byKind = groupBy(newestOfEach(objects), kindKeyOf);
    this.#oddByKind = groupBy(odd, ({ object }) => kindKeyOf(object));
    for (const kind of [...emptyKinds, ...this.#oddByKind.keys()]) {
      if (!this.#byKind.has(kind)) this.#byKind.set(kind, []);
    }
  }

  now(): number {
    return this.#takenAt;
  }

  async kinds(group: string): Promise<Read<readonly string[]>> {
    const appearing = [...this.#byKind.keys()].flatMap((key) => {
      const [kind = '', ...rest] = key.split('.');
      return rest.join('.') === group ? [kind] : [];
    });
    return known(this.#entry.groups?.[group] ?? appearing.sort());
  }

  async list<T extends KubeObject>(query: Query): Promise<Read<readonly T[]>> {
    const odd = this.#oddByKind.get(kindKey(query.kind))?.find((one) => mayMatch(one, query));
    if (odd && !DISPENSABLE.includes(query.kind.kind)) {
      return unread('failed', `${qualifiedName(odd.object.metadata) || 'one of them'} has a malformed ${odd.field}`);
    }
    const objects = this.#byKind.get(kindKey(query.kind));
    const matches = select((objects ?? []) as T[], query);
    if (this.#entry.coverage) {
      const reads = this.#entry.coverage.filter((read) => covers(toQuery(read), query));
      if (reads.some((read) => read.error === undefined)) return known(matches);
      return reads[0]?.error ? unread(reads[0].cause ?? 'failed', reads[0].error) : NOT_COLLECTED;
    }
    // Dumps leave Secrets out on purpose, so one that is not there may well exist.
    const isCovered = query.kind.kind === 'Secret' ? matches.length > 0 : this.#entry.complete || objects;
    return isCovered ? known(matches) : NOT_COLLECTED;
  }

  async subresource<Name extends Subresource>(
    ref: ObjectRef,
    name: Name,
    options?: SubresourceOptions,
  ): Promise<Read<SubresourceReply<Name>>> {
    const key = subresourceKey(ref, name, options);
    const stored = subresourcesOf(this.#entry).find((one) => subresourceKey(one, one.subresource, one.options) === key);
    if (stored?.error !== undefined) return unread(stored.cause ?? 'failed', stored.error);
    const log = name === 'log' && !stored ? await this.#logs?.({ ...ref, ...options }) : undefined;
    if (log?.read === false) return log;
    const reply = keep(log?.value ?? stored?.reply, SUBRESOURCES[name], []);
    return reply === undefined ? NOT_COLLECTED : known(reply);
  }
}

function subresourcesOf({ subresources = [], kubelets = {} }: SourceEntry): SubresourceEntry[] {
  const released = Object.entries(kubelets).map(([name, { error, cause, ...kubeletconfig }]) => ({
    kind: 'Node',
    name,
    subresource: 'proxy/configz',
    reply: { kubeletconfig },
    error,
    cause,
  }));
  return [...subresources, ...released];
}

function kindKeyOf({ apiVersion, kind }: KubeObject): string {
  return kindKey({ group: groupOf(apiVersion), kind });
}

/** The field that was dropped may be the one that the query selects by. */
function mayMatch({ object, field }: OddObject, query: Query): boolean {
  const isSelectedBy = /^metadata(\.(name|labels)|$)/.test(field) || query.fields?.includes(field);
  return isSelectedBy || select([object], query).length > 0;
}

function toQuery({ group, kind, ...scope }: Coverage): Query {
  return { ...scope, kind: { group, kind } };
}

/** A dump can hold an object twice, as a must-gather does with pods. Of two equally new, one may have lost fields. */
function newestOfEach(objects: readonly KubeObject[]): KubeObject[] {
  const version = (object: KubeObject) => Number(object.metadata.resourceVersion ?? 0);
  const size = (object: KubeObject) => JSON.stringify(object).length;
  return [...groupBy(objects, (object) => keyOf(refTo(object))).values()].map((copies) =>
    copies.reduce((best, copy) => ((version(copy) - version(best) || size(copy) - size(best)) > 0 ? copy : best)),
  );
}
