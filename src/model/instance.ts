import type { Read } from './read.ts';
import type { Reader } from './reader.ts';

export const INSTANCE_STATES = ['running', 'off', 'gone', 'unknown'] as const;

export type InstanceState = (typeof INSTANCE_STATES)[number];

/** What is known of the virtual machine or host behind a provider ID. */
export interface Instance {
  readonly providerId: string;
  readonly state: InstanceState;
  /** Who was asked, such as `aws`. */
  readonly source: string;
  /** Why the state is `unknown`. */
  readonly reason?: string | undefined;
  /** What may start an instance that is `off` without anyone asking, such as `Metal3, since spec.online is true`. */
  readonly restartedBy?: string | undefined;
}

/** A source's word, before it is believed. */
export interface Answer extends Instance {
  /** The account, region or the like. A source that is logged in to the wrong one sees none of its instances. */
  readonly scope: string;
}

/** An instance with the same ownership tag as one of a cluster's Ready Nodes. */
export interface TaggedInstance extends Instance {
  readonly name?: string | undefined;
  readonly tag: string;
  readonly createdAt?: number | undefined;
  /** For the operator to run. This plugin never does. */
  readonly deleteCommand: string;
}

export interface InstanceQuestion {
  /** `namespace/name` */
  readonly cluster: string;
  /** The provider IDs whose state matters. */
  readonly about: readonly string[];
  /** The provider IDs of Ready Nodes, best first. A source answers for a few in each scope. */
  readonly witnesses: readonly string[];
  /** Also list the instances that carry the cluster's tags. */
  readonly listTagged: boolean;
}

export interface InstanceReply {
  readonly answers: readonly Answer[];
  /** Unread as `uncollected` where the source has no way to list them. */
  readonly tagged?: Read<readonly TaggedInstance[]> | undefined;
}

/** The clouds, a snapshot's stored answers, or a cache of either. Never rejects. */
export interface InstanceSource {
  /** `management` is for the providers that keep their hosts as API objects. */
  ask(question: InstanceQuestion, management: Reader): Promise<InstanceReply>;
  /** Ends the programs that still run. */
  close?(): void;
}

/** What a cluster's diagnosis may rest on. */
export interface Instances {
  /** Only those in trouble. */
  readonly byProviderId: ReadonlyMap<string, Instance>;
  /** They carry the cluster's tags, and have neither a Machine nor a Node. */
  readonly leaked: readonly TaggedInstance[];
}

/** `--check-instances` and `--instance-command`. */
export interface InstanceOptions {
  readonly useCloudClis: boolean;
  readonly command: string | undefined;
}

/** Nothing on it can write to a volume, now or later. */
export function staysDown(instance: Instance | undefined): boolean {
  return instance?.state === 'gone' || (instance?.state === 'off' && !instance.restartedBy);
}

/** One sentence of evidence. */
export function describeInstance({ providerId, state, source, reason, restartedBy }: Instance): string {
  if (state === 'unknown') return `The state of instance ${providerId} is unknown: ${reason}.`;
  const caveat = restartedBy ? ` It may be started again by ${restartedBy}.` : '';
  return `Instance ${providerId} is ${state}, according to ${source}.${caveat}`;
}
