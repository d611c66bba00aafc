import type { CheckName } from '../../model/finding.ts';
import { PROVISIONING_CHECK_NAMES } from '../../model/provisioning.ts';
import { PROVISIONING_HIDES } from './karpenter/index.ts';

export interface Hiding {
  /** Which findings a cause can hide: those on its own subject, or all in its cluster. */
  readonly within: 'subject' | 'cluster';
  readonly symptoms: readonly CheckName[];
}

/** All that follows from a controller that takes no step. */
const NO_PROGRESS = [
  'lost-watch',
  'drain-blocked',
  'drain-repeated',
  'volume-detach-stuck',
  'infrastructure-stuck',
  'deletion-stuck',
] as const;

const onSubject = (...symptoms: readonly CheckName[]): Hiding => ({ within: 'subject', symptoms });

/** Which cause hides which symptom. `cluster-unreachable` hides nothing: checks that need Nodes find none to judge. */
export const HIDES: Readonly<Partial<Record<CheckName, Hiding>>> = {
  'controller-down': {
    within: 'cluster',
    symptoms: [...NO_PROGRESS, 'provisioning-stuck', 'never-joined', ...PROVISIONING_CHECK_NAMES],
  },
  'dependency-missing': onSubject(
    ...NO_PROGRESS,
    'hook-pending',
    'provisioning-stuck',
    'never-joined',
    'teardown-stuck',
  ),
  paused: onSubject(...NO_PROGRESS),
  'lost-watch': onSubject('deletion-stuck'),
  'drain-repeated': onSubject('drain-blocked', 'volume-detach-stuck', 'lost-watch', 'deletion-stuck'),
  'drain-blocked': onSubject('deletion-stuck'),
  'volume-detach-stuck': onSubject('deletion-stuck'),
  'hook-pending': onSubject('deletion-stuck'),
  'infrastructure-stuck': onSubject('deletion-stuck'),
  'finalizer-stuck': onSubject('deletion-stuck', 'orphan-node'),
  'machine-failed': onSubject(
    'provisioning-stuck',
    'never-joined',
    'node-missing',
    'node-not-ready',
    'machine-unhealthy',
  ),
  'node-missing': onSubject('machine-unhealthy'),
  'node-not-ready': onSubject('machine-unhealthy', 'taint-stuck'),
  'update-stuck': onSubject('machine-unhealthy'),
  'replacement-loop': onSubject('rollout-stalled', 'scaling-stalled', 'control-plane-unhealthy'),
  'stale-node': onSubject('never-joined', 'machine-unhealthy'),
  'provider-id-mismatch': onSubject('never-joined'),
  'ccm-uninitialized': onSubject('never-joined', 'taint-stuck'),
  'csr-pending': onSubject('never-joined'),
  'orphan-node': onSubject('attach-detach-unmanaged', 'ccm-uninitialized', 'host-returned'),
  ...PROVISIONING_HIDES,
};
