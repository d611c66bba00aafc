import type { Allowance } from './action.ts';
import type { Invocation } from './command-line.ts';
import type { CheckName } from './finding.ts';

/** Which findings and Machines a command is about. It never narrows the reads that settle whose Node is whose. */
export interface Selection {
  /** As typed: `NAME`, `machine/NAME` or `node/NAME`. */
  readonly names: readonly string[];
  /** `-n`. Without it or `allNamespaces`, the source's default applies. */
  readonly namespace: string | undefined;
  readonly allNamespaces: boolean;
  /** `-l`, matched against the labels of each finding's Machine or Node. */
  readonly labels: string | undefined;
  /** `--cluster-name`: `NAME` or `NAMESPACE/NAME`. */
  readonly clusterNames: readonly string[];
  readonly dialect: string | undefined;
  readonly ignoreNotFound: boolean;
  /** Every check when empty. */
  readonly checks: readonly CheckName[];
}

export interface Request {
  readonly selection: Selection;
  readonly stuckAfterMs: number;
  readonly invocation: Invocation;
  /** Ctrl-C. A command that is aborted still returns its report. */
  readonly signal: AbortSignal;
}

export interface WriteOptions {
  readonly dryRun: boolean;
  /** For the whole command, not counting time at a prompt. 0 waits forever. */
  readonly timeoutMs: number;
  readonly allow: readonly Allowance[];
  /** `--instance-gone`: provider IDs whose instances the operator has seen to be gone. */
  readonly instancesGone: readonly string[];
  readonly maxDisruptions: number;
}

export interface DrainOptions extends WriteOptions {
  /** Evict pods that no controller will recreate. */
  readonly force: boolean;
  readonly deleteEmptyDirData: boolean;
  /** Move a Deployment of one replica by a rolling restart. */
  readonly restartSinglePods: boolean;
  /** In place of each pod's own. */
  readonly gracePeriodSeconds?: number | undefined;
  /** Neither a DELETE nor the next Machine goes ahead while the applications that lost a pod are not back. */
  readonly waitForApps: boolean;
  /** Every warning of the preflight is a refusal. */
  readonly strict?: boolean;
  /** Why the Node is drained, and for how long. Only `drain` has these. */
  readonly reason?: string | undefined;
  readonly forMs?: number | undefined;
}

export interface DeleteOptions extends DrainOptions {
  /** Delete a Machine whose own disks hold PersistentVolumes. */
  readonly deleteLocalData: boolean;
  /** Delete although the machine controller's Lease or Deployment cannot be read. */
  readonly skipControllerCheck?: boolean;
  /** How many workers to delete at once. */
  readonly parallel: number;
  /** What is to become of the Machines' pools. Without it, their owners do as they like. */
  readonly pool?: 'replace' | 'replace without surge' | 'shrink' | undefined;
}
