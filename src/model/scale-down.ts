import type { InContext } from './contexts.ts';
import type { ObjectRef } from './object.ts';

/** One thing that keeps an autoscaler from removing a Node. */
export interface KeepReason {
  /** A code. Where the cluster autoscaler logs one, it is that: `LocalStorageRequested`. */
  readonly reason: string;
  readonly text: string;
  readonly advice?: string | undefined;
  /** The pod or the pool that it is about. */
  readonly object?: ObjectRef | undefined;
}

/** What the autoscaler of a Node makes of it. It answers a question, and is never a finding. */
export interface ScaleDown extends InContext {
  readonly node: string;
  readonly cluster: string;
  /** As the subject of a sentence: `The cluster autoscaler`. */
  readonly by: string;
  /** Under the autoscaler's name for it. */
  readonly group: string | undefined;
  /** `unneeded`: it will go if nothing changes. `unknown`: nothing that was read keeps it, and nothing says that it goes. */
  readonly verdict: 'kept' | 'unneeded' | 'removing' | 'unknown';
  /** The share of what the Node can allocate that its pods request, from 0 to 1. */
  readonly requested: { readonly cpu: number; readonly memory: number } | undefined;
  /** Each is enough by itself. */
  readonly reasons: readonly KeepReason[];
  /** What happens next, and what the answer assumes. */
  readonly notes: readonly string[];
}
