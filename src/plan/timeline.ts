import { clusterNodeOf } from '../analysis/cluster-node.ts';
import { podsLeft } from '../analysis/pods.ts';
import { currentStep, isDrainSkipped } from '../analysis/progress.ts';
import { isUpToDate, versionOf } from '../analysis/versions.ts';
import { volumesLeft } from '../analysis/volumes.ts';
import { type Cluster, nodeOf } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { CheckName, Finding } from '../model/finding.ts';
import { hooksAt, isBefore, isDeleting, isGone, type Machine, STEP_TITLES, type Step } from '../model/machine.ts';
import { nodeState } from '../model/node.ts';
import { mapRead, type Read } from '../model/read.ts';
import type { MachineRow, StepState, Timeline } from '../model/report.ts';
import { count, listOf } from '../model/words.ts';
import { FORECAST } from './preflight/item.ts';
import { prospectsOf } from './preflight/outlook.ts';
import { podItems } from './preflight/pod-items.ts';
import { volumeItems } from './preflight/volume-items.ts';

export function rowOf(cluster: Cluster, machine: Machine, checks: readonly CheckName[]): MachineRow {
  const node = nodeOf(cluster, machine);
  const absence = cluster.workload.read ? 'missing' : 'not read';
  return {
    machine: machine.ref,
    cluster: cluster.id,
    dialect: cluster.dialect.name,
    role: machine.role,
    phase: machine.phase,
    providerId: machine.providerId,
    node: node?.name ?? machine.nodeName,
    nodeState: node ? nodeState(node) : machine.joined ? absence : undefined,
    version: versionOf(cluster, machine),
    isUpToDate: isUpToDate(cluster, machine),
    createdAt: machine.createdAt,
    deletingSince: machine.deletion?.since,
    waitsFor: waitOf(cluster, machine),
    checks,
  };
}

export function waitOf(cluster: Cluster, machine: Machine): string | undefined {
  if (machine.pause) return 'unpausing';
  if (isDeleting(machine)) {
    const step = currentStep(cluster, machine);
    return step === 'unreported' ? 'the controller' : STEP_TITLES[step];
  }
  if (machine.failure) return 'replacement';
  if (machine.joined) return undefined;
  return machine.provisionedAt === undefined ? 'an instance' : machine.expectsNode ? 'a Node' : undefined;
}

/** The steps of the deletion that is under way, or of the one that the Machine would go through. */
export function timelineOf(cluster: Cluster, machine: Machine, findings: readonly Finding[], follow: string): Timeline {
  const { steps } = cluster.dialect.traits;
  const reported = isDeleting(machine) ? currentStep(cluster, machine) : undefined;
  const current = reported === 'unreported' ? steps[0] : reported;
  const isBlocked = findings.some(({ severity }) => severity !== 'info');
  const stateAt = (step: Step): StepState['state'] => {
    if (step === current) return isBlocked ? 'blocked' : 'waiting';
    if (isSkipped(cluster, machine, step)) return 'skipped';
    return current && isBefore(step, current) ? 'done' : 'to come';
  };
  const states = steps.map((step): StepState => {
    const state = stateAt(step);
    const startedAt = state === 'to come' || state === 'skipped' ? undefined : machine.deletion?.startedAt[step];
    return {
      step,
      state,
      startedAt,
      detail: state === 'skipped' ? '' : detailOf(cluster, machine, step, step === current),
    };
  });
  const toCome = states.filter(({ state }) => state === 'to come').map(({ step }) => step);
  // While no controller runs, nothing else says what holds the current step.
  const isUnattended = findings.some(({ check }) => check === 'controller-down');
  return {
    ...rowOf(
      cluster,
      machine,
      findings.map(({ check }) => check),
    ),
    steps: states,
    deadlines: (machine.deletion?.deadlines ?? [])
      .filter(({ step }) => step === current || toCome.includes(step))
      .map(({ at, effect }) => ({ at, effect })),
    blocksNext: blocksAhead(cluster, machine, present([isUnattended && current, ...toCome])),
    follow: machine.deletion || isBlocked ? follow : undefined,
  };
}

function isSkipped(cluster: Cluster, machine: Machine, step: Step): boolean {
  const host = clusterNodeOf(cluster, machine);
  const hasNothingToDrain = !machine.nodeName || cluster.drainsNothing !== undefined;
  if (step === 'drain') return hasNothingToDrain || (host ? isDrainSkipped(host) : machine.skipsDrain);
  if (step === 'detach') return hasNothingToDrain || machine.skipsDetach;
  if (step === 'bootstrap') return !machine.dependents.some((dependent) => dependent.step === step);
  return (step === 'pre-drain-hooks' || step === 'node') && hasNothingToDrain;
}

function detailOf(cluster: Cluster, machine: Machine, step: Step, isCurrent: boolean): string {
  const host = clusterNodeOf(cluster, machine);
  const left = (noun: string, all: Read<readonly unknown[]> | undefined) => {
    const amount = all
      ? mapRead(all, (items) => `${count(items.length, noun)} left`)
      : mapRead(cluster.workload, () => 'no Node');
    const isEndless = isCurrent && !machine.deletion?.deadlines.some((deadline) => deadline.step === step);
    return (amount.read ? amount.value : `${noun}s not read`) + (isEndless ? '; no timeout, waits forever' : '');
  };
  const dependent = machine.dependents.find((candidate) => candidate.step === step);
  switch (step) {
    case 'pre-drain-hooks':
    case 'pre-terminate-hooks':
      return listOf(hooksAt(machine, step).map(({ name }) => name)) || 'none';
    case 'drain':
      return left('pod', host && podsLeft(host));
    case 'detach':
      return left('volume', host && volumesLeft(host));
    case 'infrastructure':
    case 'bootstrap':
      return dependent
        ? `${dependent.ref.kind} ${dependent.ref.name}${isGone(dependent) ? ', gone' : ''}`
        : (machine.providerId ?? '');
    case 'node':
      return host?.node.name ?? (cluster.workload.read ? 'gone' : (machine.nodeName ?? ''));
    case 'finalizers':
      return listOf(machine.finalizers.flatMap(({ name, holder }) => (holder === 'other' ? name : []))) || 'no others';
  }
}

function blocksAhead(cluster: Cluster, machine: Machine, toCome: readonly Step[]): string[] {
  const host = clusterNodeOf(cluster, machine);
  const items = [
    ...(host && toCome.includes('drain') ? podItems(host, prospectsOf(host, FORECAST), FORECAST) : []),
    ...(host && toCome.includes('detach') ? volumeItems(cluster, machine, FORECAST) : []),
  ];
  const hooks = machine.hooks.filter(({ step }) => toCome.includes(step));
  const finalizers = toCome.includes('finalizers') ? machine.finalizers.filter(({ holder }) => holder === 'other') : [];
  return present([
    ...items.flatMap(({ verdict, text }) => (verdict === 'stop' ? text : [])),
    ...hooks.map(({ name, owner }) => `the hook ${name}, until ${owner ?? 'its owner'} lifts it`),
    ...finalizers.map(({ name }) => `the finalizer ${name}, until its owner removes it`),
  ]);
}
