import { present } from '../../model/collections.ts';
import type { Deletion, Finalizer, Machine, Step } from '../../model/machine.ts';
import { fromStatus } from '../../model/observation.ts';
import { HOUR, parseDuration, parseTime } from '../../model/time.ts';
import { deletingSince, plainMachine } from '../shared/machine.ts';
import type { GardenerMachine } from './kinds.ts';

export const FORCE_DELETION = 'force-deletion';
const FINALIZER = 'machine.sapcloud.io/machine-controller-manager';
const PRESERVE = 'node.machine.sapcloud.io/preserve';
const DEFAULT_DRAIN_TIMEOUT_MS = 2 * HOUR;

/** The controller keeps its place in a deletion as a phrase in `lastOperation.description`, and tests in this order. */
const STEP_BY_PHRASE: readonly (readonly [string, Step])[] = [
  ['Set machine status to termination', 'drain'],
  ['Initiate node drain', 'drain'],
  ['Delete Volume Attachments', 'detach'],
  ['Initiate VM deletion', 'infrastructure'],
  ['Initiate node object deletion', 'node'],
  ['Initiate machine object finalizer removal', 'node'],
];

export function nodeNameOf({ metadata, status }: GardenerMachine): string | undefined {
  return metadata.labels?.node || status?.node || undefined;
}

export function hasJoined(object: GardenerMachine): boolean {
  const phase = object.status?.currentStatus?.phase;
  return nodeNameOf(object) !== undefined && Boolean(phase) && phase !== 'Pending' && phase !== 'CrashLoopBackOff';
}

export function toMachine(object: GardenerMachine, missingDependencies: readonly string[]): Machine {
  const { currentStatus, lastOperation } = object.status ?? {};
  const plain = plainMachine(object, [], holderOf);
  const since = deletingSince(object);
  const changedAt = parseTime(currentStatus?.lastUpdateTime);
  const description = lastOperation?.description ?? '';
  const preserved =
    Boolean(currentStatus?.preserveExpiryTime) || ['now', 'when-failed'].includes(plain.annotations[PRESERVE] ?? '');
  const phase = currentStatus?.phase || 'Provisioning';
  // Neither controller looks at a Terminating Machine again unless it is really being deleted.
  const isAbandoned = phase === 'Terminating' && since === undefined;
  const failure =
    phase === 'Failed' ? description || 'phase Failed' : isAbandoned && 'phase Terminating, with no deletionTimestamp';
  const isForced = plain.labels[FORCE_DELETION]?.toLowerCase() === 'true';
  return {
    ...plain,
    phase: since === undefined ? phase : 'Terminating',
    nodeName: nodeNameOf(object),
    joined: hasJoined(object),
    nodeTroubleSince: phase === 'Unknown' ? changedAt : undefined,
    provisionedAt: plain.providerId ? ((phase === 'Pending' ? changedAt : undefined) ?? plain.createdAt) : undefined,
    complaints: present([
      lastOperation?.state === 'Failed' &&
        fromStatus(plain.ref, { meaning: 'last operation failed', message: description }),
    ]),
    failure: failure ? { message: failure, since: changedAt, preserved } : undefined,
    update: /^InPlaceUpdat(ing|eFailed)$/.test(phase)
      ? {
          since: changedAt ?? plain.createdAt,
          hasFailed: phase === 'InPlaceUpdateFailed',
          reported: fromStatus(plain.ref, { message: description || phase }),
          by: 'gardener-node-agent on its Node',
        }
      : undefined,
    missingDependencies,
    skipsDrain: isForced,
    // Its drain waits for each pod's volumes.
    skipsDetach: isForced,
    remediation: plain.owner && !preserved ? { by: "The machine controller's health timeout" } : undefined,
    deletion: since === undefined ? undefined : deletionOf(object, plain, since),
  };
}

/** Without its finalizer the safety controller deletes the VM undrained, so it counts as the instance's record. */
function holderOf(finalizer: string): Finalizer['holder'] {
  return finalizer === FINALIZER ? 'provider' : 'other';
}

function deletionOf({ spec, status }: GardenerMachine, { finalizers }: Machine, since: number): Deletion {
  const message = status?.lastOperation?.description;
  const reported = STEP_BY_PHRASE.find(([phrase]) => message?.includes(phrase))?.[1] ?? 'unreported';
  const timeoutMs = parseDuration(spec?.drainTimeout ?? '') ?? DEFAULT_DRAIN_TIMEOUT_MS;
  return {
    since,
    step: finalizers.some(({ name }) => name === FINALIZER) ? reported : 'finalizers',
    startedAt: { drain: since },
    message,
    deadlines: [
      {
        step: 'drain',
        at: since + timeoutMs,
        effect: 'deletes the pods that are left, in spite of PodDisruptionBudgets',
      },
    ],
  };
}
