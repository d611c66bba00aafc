import type { Action } from './action.ts';
import type { Instance } from './instance.ts';
import type { ObjectRef } from './object.ts';
import { PROVISIONING_CHECK_NAMES } from './provisioning.ts';

export const CHECK_NAMES = [
  'lost-watch',
  'drain-blocked',
  'drain-repeated',
  'volume-detach-stuck',
  'hook-pending',
  'infrastructure-stuck',
  'finalizer-stuck',
  'paused',
  'dependency-missing',
  'controller-down',
  'deletion-stuck',
  'late-node',
  'orphan-node',
  'stale-node',
  'node-missing',
  'node-not-ready',
  'host-returned',
  'attach-detach-unmanaged',
  'dangling-attachment',
  'ccm-uninitialized',
  'ccm-handoff',
  'ccm-down',
  'provisioning-stuck',
  'never-joined',
  'provider-id-mismatch',
  'csr-pending',
  'machine-failed',
  'orphan-infrastructure',
  'leaked-instance',
  'remediation-blocked',
  'cluster-unreachable',
  'machine-unhealthy',
  'taint-stuck',
  'update-stuck',
  'replacement-loop',
  'rollout-stalled',
  'scaling-stalled',
  'control-plane-unhealthy',
  'provider-not-ready',
  'cluster-stalled',
  'teardown-stuck',
  'left-behind',
  ...PROVISIONING_CHECK_NAMES,
] as const;

export type CheckName = (typeof CHECK_NAMES)[number];

/** Worst first. */
export const SEVERITIES = ['error', 'warning', 'info'] as const;

export type Severity = (typeof SEVERITIES)[number];

export function isAtLeast(severity: Severity, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(threshold);
}

/** Who must act. The `operator` is whoever runs this plugin. */
export type Actor = 'operator' | 'app owner' | 'hook owner' | 'finalizer owner' | 'storage' | 'provider' | 'platform';

/** A Deployment or StatefulSet with fewer Ready pods than it wants. */
export interface AppState {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly ready: number;
  readonly desired: number;
}

export interface OfferedAction extends Action {
  /** Works when pasted. */
  readonly command: string;
}

export interface Finding {
  readonly check: CheckName;
  readonly severity: Severity;
  /** `namespace/name` */
  readonly cluster: string;
  readonly since: number;
  /** When the wait became, or will become, a finding. */
  readonly lateAt: number;
  /** The Machine wherever one is involved, else the Node, Cluster or other object. */
  readonly subject: ObjectRef;
  readonly related: readonly ObjectRef[];
  /** From the Cluster, or the topmost owner, down to the cause. */
  readonly chain?: readonly ObjectRef[];
  /** The Machines and owners, beside its subject, that this holds up or stands for. They are in `related` too. */
  readonly affects?: readonly ObjectRef[];
  /** Equal among the findings of one check whose Machines fail for one reason. */
  readonly sharedCause?: string | undefined;
  /** A word or two that read well before the age: `deleting`, `no Node`, `silent`. */
  readonly state: string;
  readonly summary: string;
  readonly evidence: readonly string[];
  readonly actor: Actor;
  readonly advice: string;
  /** A command that carries out or starts on the advice. */
  readonly command: string | undefined;
  /** Applications with no Ready pod because of this. */
  readonly appsDown: readonly AppState[];
  /** What the cloud says, if it was asked. */
  readonly instance?: Instance | undefined;
  /** Least risky first. */
  readonly actions: readonly OfferedAction[];
  /** Actions that would apply, and the safety rule that forbids each. */
  readonly withheld: readonly { readonly action: Action; readonly reason: string }[];
}

/** Stays the same for as long as the finding is open. */
export function findingId({ cluster, check, subject }: Finding): string {
  return [cluster, check, subject.kind, subject.namespace, subject.name, subject.uid].join('|');
}

/** What `explain` prints and the check reference is generated from. */
export interface Explanation {
  readonly name: CheckName;
  /** One line. */
  readonly title: string;
  readonly when: string;
  readonly notWhen: string;
  readonly causes: readonly string[];
  readonly repair: string;
  readonly actions: readonly Action['action'][];
}

export interface CheckReference extends Explanation {
  /** The checks whose findings are only symptoms of this one's. */
  readonly hides: readonly CheckName[];
}

/** Its subject, and all that it holds up. */
export function affectedBy({ check, subject, related, affects = [] }: Finding): readonly ObjectRef[] {
  return check === 'controller-down' ? related : [subject, ...affects];
}
