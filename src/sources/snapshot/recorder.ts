import type { Cluster } from '../../model/cluster.ts';
import type { InstanceSource } from '../../model/instance.ts';
import { type KubeObject, keyOf, type ObjectRef, refTo } from '../../model/object.ts';
import { mapRead, type Read } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';
import {
  type Subresource,
  type SubresourceOptions,
  type SubresourceReply,
  subresourceKey,
} from '../../model/subresource.ts';
import { queryKey } from '../query.ts';
import type { Source } from '../source.ts';
import {
  type Coverage,
  FORMAT,
  type InstanceEntry,
  MANAGEMENT,
  type Manifest,
  type SourceEntry,
  type SubresourceEntry,
  sourceName,
} from './manifest.ts';

export interface Recording {
  readonly manifest: Manifest;
  /** By source name. */
  readonly objects: ReadonlyMap<string, readonly KubeObject[]>;
}

/** Wraps a source, so that a snapshot holds exactly what a diagnosis read, failures included. */
export function recordSource(inner: Source) {
  const management = new RecordingReader(inner.management);
  const workloads = new Map<string, RecordingReader>();
  const replies: Record<string, InstanceEntry> = {};
  const source: Source = {
    origin: inner.origin,
    defaultNamespace: inner.defaultNamespace,
    hasWorkloadFlags: inner.hasWorkloadFlags,
    isDump: inner.isDump,
    notes: inner.notes,
    instances: inner.instances && recordingInstances(inner.instances, replies),
    management,
    workload: async (access) =>
      mapRead(await inner.workload(access), (reader) => {
        const recording = new RecordingReader(reader);
        workloads.set(access.cluster, recording);
        return recording;
      }),
    close: () => inner.close(),
  };

  function finish(clusters: readonly Cluster[], takenAt: number, namespace: string | undefined): Recording {
    const sources: Record<string, SourceEntry> = {
      [MANAGEMENT]: { ...management.entry(), ...(inner.isDump && { dump: true }) },
    };
    const objects = new Map([[MANAGEMENT, management.objects()]]);
    for (const { id, workload } of clusters) {
      const reader = workload.read && workload.value.access ? workloads.get(id) : undefined;
      if (!workload.read) sources[sourceName(id)] = failureOf(workload);
      if (!reader) continue;
      sources[sourceName(id)] = reader.entry();
      objects.set(sourceName(id), reader.objects());
    }
    const instances = inner.instances && replies;
    return {
      manifest: { format: FORMAT, takenAt: new Date(takenAt).toISOString(), namespace, sources, instances },
      objects,
    };
  }

  return { source, finish };
}

function recordingInstances(inner: InstanceSource, replies: Record<string, InstanceEntry>): InstanceSource {
  return {
    async ask(question, management) {
      const reply = await inner.ask(question, management);
      const { answers, tagged } = reply;
      replies[question.cluster] = {
        answers: [...answers],
        ...(tagged?.read ? { tagged: [...tagged.value] } : tagged && failureOf(tagged)),
      };
      return reply;
    },
  };
}

class RecordingReader implements Reader {
  readonly server: string | undefined;
  readonly #inner: Reader;
  readonly #objects = new Map<string, KubeObject>();
  readonly #coverage = new Map<string, Coverage>();
  readonly #groups: NonNullable<SourceEntry['groups']> = {};
  readonly #subresources = new Map<string, SubresourceEntry>();

  constructor(inner: Reader) {
    this.#inner = inner;
    this.server = inner.server;
  }

  now(): number {
    return this.#inner.now();
  }

  async kinds(group: string): Promise<Read<readonly string[]>> {
    const kinds = await this.#inner.kinds(group);
    if (kinds.read) this.#groups[group] = [...kinds.value];
    return kinds;
  }

  async list<T extends KubeObject>(query: Query): Promise<Read<readonly T[]>> {
    const result = await this.#inner.list<T>(query);
    // Not even a Secret's name is saved, so only a read that found none can be replayed.
    if (query.kind.kind === 'Secret' && result.read && result.value.length > 0) return result;
    const { kind, optional, neededFor, onFirstPage, ...scope } = query;
    this.#coverage.set(queryKey(query), { group: kind.group, kind: kind.kind, ...scope, ...failureOf(result) });
    for (const object of result.read ? result.value : []) this.#objects.set(keyOf(refTo(object)), object);
    return result;
  }

  async subresource<Name extends Subresource>(
    ref: ObjectRef,
    name: Name,
    options?: SubresourceOptions,
  ): Promise<Read<SubresourceReply<Name>>> {
    const reply = await this.#inner.subresource(ref, name, options);
    const asked = { kind: ref.kind, namespace: ref.namespace, name: ref.name, subresource: name, options };
    const outcome = reply.read ? { reply: reply.value } : failureOf(reply);
    this.#subresources.set(subresourceKey(ref, name, options), { ...asked, ...outcome });
    return reply;
  }

  entry(): SourceEntry {
    return {
      server: this.server,
      coverage: [...this.#coverage.values()],
      groups: this.#groups,
      subresources: [...this.#subresources.values()],
    };
  }

  objects(): KubeObject[] {
    return [...this.#objects.values()];
  }
}

function failureOf(result: Read<unknown>): Pick<SourceEntry, 'error' | 'cause'> {
  return result.read ? {} : { error: result.reason, cause: result.cause };
}
