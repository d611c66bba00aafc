import { blockersOfOwner } from '../../analysis/blockers.ts';
import { webhookIn } from '../../analysis/complaints.ts';
import { ownerNamed, unadoptedBy } from '../../analysis/owners.ts';
import { titleOf } from '../../analysis/replacement.ts';
import { type Gap, gapOf, isAtWork, isHosted, machinesNamedBy, movedAt, poolNodesOf } from '../../analysis/stalls.ts';
import { describeVersion, upgradeOf } from '../../analysis/versions.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { type CommandLine, kubectlTarget } from '../../model/command-line.ts';
import type { Component, Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import type { ObjectRef } from '../../model/object.ts';
import { describeObservation, mentions, type Observation, repeats } from '../../model/observation.ts';
import { agree, capitalize, listOf, quote } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { controllerOf, logCommand } from './controller-log.ts';

const CAUSES = [
  'A preflight check of the MachineSet holds back new Machines.',
  'An admission webhook refuses the new Machine, or its infrastructure or bootstrap object.',
  "A restore has dropped the Machines' owner references.",
  "The owner's controller fails on every pass, or a watch filter makes it ignore the owner.",
];
const ELSEWHERE =
  'It is reported with its cause where that has a finding: a Machine, a provider, a template or the control plane.';

export const rolloutStalled: Check = {
  explanation: {
    name: 'rollout-stalled',
    title: 'A rollout or upgrade has stopped',
    when: 'A control plane or MachineDeployment has outdated Machines, and nothing at or below it has moved for `--stuck-after`. The finding quotes what it reports.',
    notWhen: `It keeps moving, however slowly, or its strategy is \`OnDelete\`. ${ELSEWHERE}`,
    causes: [...CAUSES, 'The control plane cannot move etcd leadership away from the Machine that it wants to remove.'],
    repair: "Fix what it reports. If it reports nothing, read its controller's log.",
    actions: [],
  },
  explainedBy: ['control-plane-unhealthy', 'replacement-loop'],
  logs: ['controller'],
  find: (cluster, commands) => stalls(cluster, commands, 'rollout'),
};

export const scalingStalled: Check = {
  explanation: {
    name: 'scaling-stalled',
    title: 'An owner does not get the number of Machines that it asks for',
    when: 'A control plane, MachineDeployment, MachineSet or MachinePool has too few or too many, and nothing at or below it has moved for `--stuck-after`.',
    notWhen: `Machines keep coming or going. ${ELSEWHERE}`,
    causes: [...CAUSES, "A pool's instances do not come up, or do not join."],
    repair: "Fix what it reports. If it reports nothing, read its controller's log.",
    actions: [],
  },
  explainedBy: ['control-plane-unhealthy', 'replacement-loop', 'pool-not-ready', 'launch-loop'],
  logs: ['controller'],
  find: (cluster, commands) => stalls(cluster, commands, 'scaling'),
};

/** An owner that is paused or lacks a template has a finding for that instead. */
function stalls(cluster: Cluster, commands: CommandLine, kind: Gap['kind']): Candidate[] {
  return (cluster.owners ?? []).flatMap((owner): Candidate | [] => {
    const gap = gapOf(cluster, owner);
    if (gap?.kind !== kind || isPausedFor(owner, gap) || owner.missing.length > 0) return [];
    const unadopted = unadoptedBy(cluster, owner);
    const { why, quotes } = unadopted.length > 0 ? describeUnadopted(unadopted) : whyStalled(cluster, owner, gap);
    const isSlow = (isHosted(cluster, owner) || owner.parts.some(isAtWork)) && !why;
    const upgrade = kind === 'rollout' ? upgradeOf(cluster, owner) : undefined;
    const behind = upgrade?.behind.map(({ name }) => name) ?? [];
    const named = owner.role === 'control-plane' ? machinesNamedBy(cluster, owner) : [];
    return {
      severity: 'error',
      since: movedAt(cluster, owner),
      patience: isSlow ? 'slow' : 'stuck-after',
      subject: owner.ref,
      related: [...named, ...unadopted, ...owner.parts, ...unreadyNodesOf(cluster, owner)].map(({ ref }) => ref),
      waitsFor: blockersOfOwner(cluster, owner, gap),
      state: 'no progress',
      summary: `Its ${kind} has stopped${upgrade ? ` on the way from ${describeVersion(cluster, owner)}` : ''}: ${gap.text}.${why ? ` ${why}.` : ''}`,
      quotes,
      evidence: [
        !why && 'Its status gives no reason.',
        behind.length > 0 && `${listOf(behind)} ${agree(behind.length, 'does', 'do')} not have ${upgrade?.to} yet.`,
        ...[owner, ...owner.parts].flatMap(reportsOf),
        ...(why ? [] : errorsAbove(cluster, owner)),
      ],
      actor: 'platform',
      ...(unadopted[0]
        ? { advice: READOPT, command: commands.management('edit', ...kubectlTarget(unadopted[0].ref)) }
        : (webhookRemedy(commands, owner.ref, quotes) ?? remedyFor(cluster, commands, owner, why))),
    };
  });
}

const READOPT = 'Put their owner references back, and delete none of them for this.';

interface Why {
  /** A sentence without its full stop. */
  readonly why?: string;
  readonly quotes?: Observation | undefined;
}

function describeUnadopted(machines: readonly Machine[]): Why {
  const names = listOf(machines.map(({ name }) => name));
  return {
    why: `It does not count ${names}, which ${agree(machines.length, 'has', 'have')} lost the owner reference, as after a restore`,
  };
}

function errorsAbove(cluster: Cluster, owner: Owner): Observation[] {
  const faults = ownerNamed(cluster, owner.parent)?.faults ?? [];
  return faults.filter(({ isProgress }) => !isProgress).slice(0, MOST_REPORTS);
}

function unreadyNodesOf(cluster: Cluster, owner: Owner) {
  return poolNodesOf(cluster, owner).filter(({ ready }) => ready !== 'True');
}

function whyStalled(cluster: Cluster, owner: Owner, gap: Gap): Why {
  const isControlPlane = owner.role === 'control-plane';
  if (owner.hold && (gap.creates || isControlPlane)) {
    return { why: `It is blocked: ${owner.hold.reason}`, quotes: owner.hold.reported };
  }
  // A control plane warns of every Machine that it waits for, also in a healthy rollout.
  const errorOf = ({ faults }: Component) =>
    faults.find(({ isProgress, isVerdict }) => !isProgress && (isVerdict || !isControlPlane));
  const [[below], [node], own] = [present(owner.parts.map(errorOf)), unreadyNodesOf(cluster, owner), errorOf(owner)];
  if (below) return { why: `${titleOf(below.object)} reports ${describeObservation(below)}`, quotes: below };
  if (node) {
    return { why: `Its Node ${node.name} is not Ready${node.readyMessage ? `: ${quote(node.readyMessage)}` : ''}` };
  }
  return own ? { why: `It reports ${describeObservation(own)}`, quotes: own } : {};
}

export function isPausedFor({ pause }: Owner, gap: Gap): boolean {
  return pause !== undefined && (pause.stops === 'everything' || gap.kind === 'rollout');
}

const MOST_REPORTS = 5;

/** A component's own words. */
export function reportsOf(component: Component | Owner): Observation[] {
  const activity = 'activity' in component ? present([component.activity.rollout, component.activity.scaling]) : [];
  const faults = component.faults.slice(0, MOST_REPORTS);
  return [...activity.filter((said) => !faults.some((fault) => repeats(said, fault))), ...faults];
}

type Remedy = Pick<Candidate, 'advice' | 'command' | 'onceRead'>;

/** `source` is the object that holds, or refers to, what the webhook was asked about. */
export function webhookRemedy(
  commands: CommandLine,
  source: ObjectRef,
  error: Observation | undefined,
): Remedy | undefined {
  const webhook = webhookIn(error?.message);
  if (!webhook) return undefined;
  if (mentions(error, /denied/)) {
    const advice = `Change the template so that the webhook ${webhook} accepts it.`;
    return { advice, command: commands.management('edit', ...kubectlTarget(source)) };
  }
  // The API server's error has the URL that it called.
  const namespace = /https:\/\/[\w-]+\.([\w-]+)\.svc/.exec(error?.message ?? '')?.[1];
  const look = namespace
    ? ['pods,services', '-n', namespace]
    : ['validatingwebhookconfigurations,mutatingwebhookconfigurations'];
  return {
    advice: `Get the webhook ${webhook} to answer: check its pod, its Service and its certificate.`,
    command: commands.management('get', ...look),
  };
}

function remedyFor(cluster: Cluster, commands: CommandLine, owner: Owner, why: string | undefined): Remedy {
  const { advice, kubectl } = (why && owner.hold?.remedy) || {};
  if (advice && kubectl) {
    const key = owner.hold?.isOnControlPlane && cluster.dialect.traits.skipPreflightAnnotation;
    const waiver = key ? ` The annotation ${key} waives a check that is wrong.` : '';
    return { advice: advice + waiver, command: commands.management(...kubectl) };
  }
  return {
    onceRead: { controller: why ? `Fix what the ${owner.ref.kind} reports.` : '' },
    advice: adviceOn(cluster, owner, why),
    command: logCommand(cluster, commands, (owner.parts[0] ?? owner).ref),
  };
}

function adviceOn(cluster: Cluster, owner: Owner, why: string | undefined): string {
  const { silentCause } = cluster.dialect.traits;
  if (!why && owner.reported?.replicas === 0 && owner.faults.length === 0 && silentCause && cluster.object) {
    return `Read the log of ${controllerOf(cluster, owner)}. ${silentCause}`;
  }
  // A pool's work is all its provider's.
  const log = `read the log of ${controllerOf(cluster, owner.parts[0] ?? owner)}`;
  return why
    ? `Fix what it reports, and ${log}.`
    : `${capitalize(log)}, and restart that if it keeps failing on one error.`;
}
