import type { KubeObject, ObjectRef } from './object.ts';

/** A change as data. Whichever of `uid` and `resourceVersion` the target has are sent as preconditions. */
export type Write =
  /** A JSON merge patch. */
  | { readonly verb: 'patch'; readonly target: ObjectRef; readonly patch: MergePatch; readonly fieldManager?: string }
  | { readonly verb: 'delete'; readonly target: ObjectRef; readonly gracePeriodSeconds?: number | undefined }
  | {
      readonly verb: 'evict';
      readonly target: ObjectRef;
      readonly gracePeriodSeconds?: number | undefined;
      readonly dryRun?: boolean;
    };

export interface MergePatch {
  readonly metadata?: {
    readonly annotations?: Readonly<Record<string, string | null>>;
    readonly labels?: Readonly<Record<string, string | null>>;
    readonly finalizers?: readonly string[];
  };
  readonly spec?: Readonly<Record<string, unknown>>;
}

export type WriteFailure =
  /** A precondition failed: the object changed, or the name now belongs to another. */
  | 'conflict'
  | 'gone'
  | 'forbidden'
  /** An eviction that a PodDisruptionBudget does not allow at the moment. */
  | 'budget'
  /** An eviction of a pod under more than one budget. Retrying never helps. */
  | 'several-budgets'
  /** An eviction in a namespace that is being deleted; the pod goes by itself. */
  | 'namespace-terminating'
  /** Not applied, and worth another try: throttling, a webhook that says "later", or a token that was just replaced. */
  | 'busy'
  /** Not applied, since an admission or conversion webhook did not answer. */
  | 'webhook-down'
  /** No reply, or a server error: the write may have gone through. Look again before anything else. */
  | 'uncertain'
  /** Rejected for good, for instance by validation or an admission webhook. */
  | 'rejected';

/** Another try would get the same answer. */
export function isFinal(failure: WriteFailure): boolean {
  return failure === 'forbidden' || failure === 'rejected' || failure === 'several-budgets';
}

export type WriteReply =
  /** `object` is the new state after a patch or a create. */
  | { readonly ok: true; readonly object?: KubeObject | undefined }
  | { readonly ok: false; readonly failure: WriteFailure; readonly message: string };

/** Sends writes to one cluster under the field manager `kubectl-machine`, unless a patch names another. Never rejects. */
export interface Writer {
  write(write: Write): Promise<WriteReply>;
  create(object: KubeObject): Promise<WriteReply>;
  /** Who the API server takes this client for. Servers before Kubernetes 1.28 do not say. */
  user(): Promise<string | undefined>;
}
