import type { NodeObject } from '../../model/builtin-objects.ts';
import { present } from '../../model/collections.ts';
import type { Deletion, Machine, MachineEvent, Remediation } from '../../model/machine.ts';
import { found, isAbsent } from '../../model/named-reads.ts';
import type { Disruption, Startup } from '../../model/node-pool.ts';
import { refTo } from '../../model/object.ts';
import { fromCondition, fromStatus, type Observation } from '../../model/observation.ts';
import type { Read } from '../../model/read.ts';
import { parseDuration, parseTime } from '../../model/time.ts';
import { quote } from '../../model/words.ts';
import { recentWarnings } from '../shared/complaints.ts';
import { deletingSince, plainMachine } from '../shared/machine.ts';
import { changedAt, conditionOn, trueSince, unmet } from './conditions.ts';
import { type ClassReference, KEYS, type NodeClaim } from './kinds.ts';

/** It is published for every deletion that has a deadline. */
const ROUTINE_WARNING = 'TerminationGracePeriodExpiring';

/** AWS runs this Karpenter where nobody can see it, with node repair switched on. */
export const isAutoMode = (reference: ClassReference | undefined) => reference?.group === 'eks.amazonaws.com';

export function poolNameOf({ metadata }: NodeClaim): string | undefined {
  return metadata.labels?.[KEYS.pool] ?? metadata.ownerReferences?.find(({ kind }) => kind === 'NodePool')?.name;
}

/** `node` is read only for a claim that is deleting. */
export function toMachine(
  claim: NodeClaim,
  events: readonly MachineEvent[],
  node: Read<NodeObject | undefined>,
): Machine {
  const { spec, status, metadata } = claim;
  // Removing the finalizer is never right while Karpenter can still act, so it counts as the controller's own.
  const plain = plainMachine({ ...claim, spec: {}, status: {} }, events, (name) =>
    name === KEYS.finalizer ? 'controller' : 'other',
  );
  const [since, pool] = [deletingSince(claim), poolNameOf(claim)];
  const joined = trueSince(claim, 'Registered') !== undefined || Boolean(status?.nodeName);
  const provisionedAt = trueSince(claim, 'Launched') ?? (status?.providerID || joined ? plain.createdAt : undefined);
  const startup = joined && since === undefined ? startupOf(claim, plain.createdAt) : undefined;
  const stage = startup
    ? 'Initializing'
    : joined
      ? 'Running'
      : provisionedAt === undefined
        ? 'Provisioning'
        : 'Provisioned';
  const warnings = events.filter(({ reason }) => reason !== ROUTINE_WARNING);
  return {
    ...plain,
    phase: metadata.deletionTimestamp ? 'Deleting' : stage,
    owner: pool ? { kind: 'NodePool', name: pool } : undefined,
    providerId: status?.providerID || undefined,
    nodeName: status?.nodeName || undefined,
    joined,
    isUpToDate: joined ? trueSince(claim, 'Drifted') === undefined : undefined,
    provisionedAt,
    complaints: [
      ...(since === undefined ? unmet(claim, ['Launched', 'Registered']) : whyStaying(claim)),
      ...recentWarnings(plain.ref, warnings, since),
    ],
    skipsDetach: false,
    remediation: remediationOf(claim, events),
    forcesAfterMs: parseDuration(spec?.terminationGracePeriod ?? ''),
    startup,
    unsettledSince: trueSince(claim, 'Consolidatable')
      ? undefined
      : (parseTime(status?.lastPodEventTime) ?? trueSince(claim, 'Initialized')),
    // BuildDisruptionBudgetMapping, in pkg/controllers/disruption/helpers.go.
    countsForBudgets:
      joined && !startupOf(claim, plain.createdAt) && trueSince(claim, 'InstanceTerminating') === undefined,
    disruption: since === undefined && joined && !startup ? disruptionOf(claim, events) : undefined,
    deletion: since === undefined ? undefined : deletionOf(claim, since, joined, node),
  };
}

/** Karpenter only logs why it cannot terminate an instance. Its conditions show how far it got. */
function whyStaying(claim: NodeClaim): Observation[] {
  if (!claim.status?.providerID) {
    return unmet(claim, ['Launched']).map((error) => ({ ...error, meaning: 'it never launched' }));
  }
  if (conditionOn(claim, 'InstanceTerminating')) return [];
  const isDue = ['True', 'False'].includes(conditionOn(claim, 'VolumesDetached')?.status ?? '');
  const meaning =
    'the cloud has not accepted the call to terminate it, as with termination protection or a missing permission';
  return isDue ? [fromStatus(refTo(claim), { meaning })] : [];
}

function startupOf(claim: NodeClaim, createdAt: number): Startup | undefined {
  const initialized = conditionOn(claim, 'Initialized');
  if (!initialized || initialized.status === 'True') return undefined;
  const { reason = '' } = initialized;
  return {
    since: trueSince(claim, 'Registered') ?? createdAt,
    waitsFor: reason.includes('Taint') ? 'taints' : /Resource|DRA/.test(reason) ? 'resources' : 'ready',
    reported: fromCondition(refTo(claim), initialized),
  };
}

/** Being a candidate for consolidation is no wish to replace it: most Nodes are, most of the time. */
function disruptionOf(claim: NodeClaim, events: readonly MachineEvent[]): Disruption | undefined {
  const [drifted, chosen] = ['Drifted', 'DisruptionReason'].map((type) => {
    const condition = conditionOn(claim, type);
    return condition?.status === 'True' ? condition : undefined;
  });
  if (!drifted && !chosen) return undefined;
  const since = changedAt(drifted ?? chosen) ?? 0;
  return {
    why: drifted ? `drifted (${drifted.reason})` : `been chosen for consolidation (${chosen?.reason})`,
    since,
    isUnderWay: chosen !== undefined,
    reported: events.find(({ reason, at }) => reason === 'DisruptionBlocked' && at >= since)?.message,
  };
}

/** Whether node repair is switched on shows only when it holds back. */
function remediationOf({ spec }: NodeClaim, events: readonly MachineEvent[]): Remediation | undefined {
  const blocked = events.find(({ reason }) => reason === 'NodeRepairBlocked');
  if (!blocked && !isAutoMode(spec?.nodeClassRef)) return undefined;
  return { by: "Karpenter's node repair", blockedBy: blocked && `NodeRepairBlocked: ${quote(blocked.message)}` };
}

function deletionOf(claim: NodeClaim, since: number, joined: boolean, node: Read<NodeObject | undefined>): Deletion {
  const { metadata, spec } = claim;
  const written = metadata.annotations?.[KEYS.deadline];
  const graceMs = parseDuration(spec?.terminationGracePeriod ?? '');
  const at = written === undefined ? graceMs && since + graceMs : parseTime(written);
  const expiresAt = (parseTime(metadata.creationTimestamp) ?? 0) + (parseDuration(spec?.expireAfter ?? '') ?? Infinity);
  const detached = conditionOn(claim, 'VolumesDetached');
  const detachedAt = detached?.status === 'Unknown' ? undefined : changedAt(detached);
  const isUnreadable = written !== undefined && at === undefined;
  return {
    since,
    step: stepOf(claim, joined, node),
    startedAt: {
      drain: since,
      detach: trueSince(claim, 'Drained'),
      infrastructure: joined ? (trueSince(claim, 'InstanceTerminating') ?? detachedAt) : since,
    },
    message: present([
      isUnreadable && `the annotation ${KEYS.deadline}=${written} is no RFC 3339 time, which fails every pass`,
      expiresAt <= since && `it expired after ${spec?.expireAfter} (expireAfter)`,
    ])[0],
    deadlines: at
      ? [
          {
            step: 'drain',
            at,
            effect:
              'ends the drain (terminationGracePeriod), and deletes the pods that are left just before, in spite of PodDisruptionBudgets',
          },
          { step: 'detach', at, effect: 'deletes the instance with its volumes attached (terminationGracePeriod)' },
        ]
      : [],
  };
}

/** Before v1.6 only the last of these conditions exists. */
function stepOf(claim: NodeClaim, joined: boolean, node: Read<NodeObject | undefined>): Deletion['step'] {
  if (!claim.metadata.finalizers?.includes(KEYS.finalizer)) return 'finalizers';
  // The conditions stop where they were when the Node goes.
  if (!joined || isAbsent(node)) return 'infrastructure';
  const { deletionTimestamp, finalizers = [] } = found(node)?.metadata ?? {};
  if (deletionTimestamp && !finalizers.includes(KEYS.finalizer)) return 'node';
  const detached = conditionOn(claim, 'VolumesDetached');
  if (conditionOn(claim, 'InstanceTerminating')?.status === 'True') return 'infrastructure';
  if (detached) return detached.status === 'Unknown' ? 'detach' : 'infrastructure';
  const drained = conditionOn(claim, 'Drained');
  return drained ? (drained.status === 'True' ? 'detach' : 'drain') : 'unreported';
}
