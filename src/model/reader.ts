import type { Kind } from './kinds.ts';
import type { KubeObject, ObjectRef } from './object.ts';
import type { Read, Unread } from './read.ts';
import type { Subresource, SubresourceOptions, SubresourceReply } from './subresource.ts';

export type Safeguard = 'a drain' | 'a deletion' | "etcd's quorum" | "the controller's health";

export interface MissedRead extends Unread {
  readonly resource: string;
  readonly neededFor: Safeguard;
}

/**
 * What follows when a read fails. By default a report lists it as not read, and exits 4. No read can be excused from
 * that without saying what it is `neededFor`: a drain or a deletion that rests on it is then refused all the same.
 */
export type Need =
  | { readonly optional?: false; readonly skippable?: false; readonly neededFor?: Safeguard }
  | {
      /** No finding rests on it, so its failure is not reported. */
      readonly optional?: boolean;
      /** Older roles and snapshots lack it. Being refused it, or not finding it there, is only a note. */
      readonly skippable?: boolean;
      readonly neededFor: Safeguard | 'diagnosis';
    };

/** It can only add to a finding or to a warning. No write is allowed, or refused, by what it shows. */
export const DETAIL = { optional: true, neededFor: 'diagnosis' } as const satisfies Need;

export type Query = Wanted & Need;

interface Wanted {
  readonly kind: Kind;
  /** Every namespace when absent. */
  readonly namespace?: string | undefined;
  /** At most one object a namespace. An empty result means that it is confirmed absent. */
  readonly name?: string | undefined;
  /** A label selector in kubectl's syntax. */
  readonly labels?: string | undefined;
  /** A field selector: `path=value` and `path!=value` terms joined by commas. */
  readonly fields?: string | undefined;
  /** The whole list shows the moment at which a live reader calls this. It does so again if it has to start over. */
  readonly onFirstPage?: (() => void) | undefined;
}

/** One cluster's objects, whether they come from its API server, a watch cache or a snapshot. Never rejects. */
export interface Reader {
  /** The API server's address; a snapshot may not know it. */
  readonly server: string | undefined;
  /** Epoch milliseconds by the API server's clock, or the time of the snapshot. Valid after the first read. */
  now(): number;
  /** The kinds that an API group serves: none when the group is not installed. */
  kinds(group: string): Promise<Read<readonly string[]>>;
  /**
   * Every match or nothing: never part of a list. A kind that is not installed has no objects.
   * Objects carry `apiVersion` and `kind`. Secrets come without their data.
   */
  list<T extends KubeObject>(query: Query): Promise<Read<readonly T[]>>;
  /** One read below an object, such as a pod's `log`. */
  subresource<Name extends Subresource>(
    ref: ObjectRef,
    name: Name,
    options?: SubresourceOptions,
  ): Promise<Read<SubresourceReply<Name>>>;
}

export interface SecretKey {
  readonly namespace: string;
  readonly name: string;
  readonly key: string;
}

/** How to reach the API server that holds a cluster's Nodes, when that is not the one that holds its Machines. */
export interface WorkloadAccess {
  /** `namespace/name` */
  readonly cluster: string;
  /** A kubeconfig Secret, or `--workload-kubeconfig` and `--workload-context`. */
  readonly via: SecretKey | 'flags';
}
