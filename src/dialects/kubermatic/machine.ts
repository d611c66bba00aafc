import { present } from '../../model/collections.ts';
import type { Deletion, Finalizer, Machine, MachineEvent } from '../../model/machine.ts';
import { conditionOf } from '../../model/object.ts';
import { fromStatus } from '../../model/observation.ts';
import { latest, parseTime } from '../../model/time.ts';
import { recentWarnings } from '../shared/complaints.ts';
import { deletingSince, plainMachine } from '../shared/machine.ts';
import { removeAnnotation } from '../shared/unpause.ts';
import type { KubermaticMachine } from './kinds.ts';

const INSTANCE_FINALIZER = 'machine-delete-finalizer';
const NODE_FINALIZER = 'machine-node-delete-finalizer';
const INITIALIZERS = 'machine-controller.kubermatic.io/initializers';

export function toMachine(object: KubermaticMachine, events: readonly MachineEvent[], forcesAfterMs: number): Machine {
  const { spec, status } = object;
  const plain = plainMachine(object, events, holderOf);
  const since = deletingSince(object);
  const { nodeName } = plain;
  const hasInstance = Boolean(nodeName || plain.providerId || plain.addresses.length > 0);
  const error = status?.errorMessage || status?.errorReason;
  // Every other error is retried, and cleared when it passes.
  const isTerminal = error && status?.errorReason === 'InvalidConfiguration';
  const initializers = plain.annotations[INITIALIZERS];
  const runningPhase = nodeName ? 'Running' : hasInstance ? 'Provisioned' : 'Provisioning';
  const recreatedAt = restartedAt(object, events);
  return {
    ...plain,
    forcesAfterMs,
    bootstrappedAt: recreatedAt,
    phase: since === undefined ? runningPhase : 'Deleting',
    provisionedAt: hasInstance ? latest(plain.createdAt, recreatedAt) : undefined,
    complaints: present([
      error && fromStatus(plain.ref, { reason: status?.errorReason, message: error }),
      ...recentWarnings(plain.ref, events, since ?? recreatedAt),
    ]),
    failure: isTerminal ? { message: error, since: parseTime(status.lastUpdated), preserved: false } : undefined,
    pause: initializers
      ? {
          reason: `it has the annotation ${INITIALIZERS}=${initializers}`,
          moving: false,
          unpause: removeAnnotation(object, INITIALIZERS),
        }
      : undefined,
    skipsDetach: spec?.providerSpec?.value?.cloudProvider !== 'vsphere',
    deletion:
      since === undefined ? undefined : deletionOf(plain, since, forcesAfterMs, status?.errorReason === 'DeleteError'),
  };
}

/** Nothing records when an instance was created again under an old Machine, or when its Node was lost. These date both. */
function restartedAt({ metadata, status }: KubermaticMachine, events: readonly MachineEvent[]): number | undefined {
  const created = events.find(({ reason }) => reason === 'Created')?.at;
  // The controller never clears Ready, and its last write was the one that cleared the nodeRef.
  const hasLostNode = !status?.nodeRef && conditionOf(status?.conditions, 'Ready')?.status === 'True';
  const writes = (metadata.managedFields ?? []).filter(
    ({ manager }) => hasLostNode && manager?.startsWith('machine-controller'),
  );
  return latest(0, created, ...writes.map(({ time }) => parseTime(time))) || undefined;
}

function holderOf(finalizer: string): Finalizer['holder'] {
  if (finalizer === NODE_FINALIZER) return 'controller';
  return finalizer === INSTANCE_FINALIZER || finalizer.startsWith('kubermatic.io/') ? 'provider' : 'other';
}

/** It writes no status while deleting. Only its finalizers tell whether the instance is gone. */
function deletionOf({ finalizers }: Machine, since: number, forcesAfterMs: number, isRefused: boolean): Deletion {
  const holders = finalizers.map((finalizer) => finalizer.holder);
  const afterInstance = holders.includes('controller') ? 'node' : 'finalizers';
  const hasInstance = finalizers.some(({ name }) => name === INSTANCE_FINALIZER);
  return {
    since,
    // Any pass that ends without an error clears that one, so it shows that the controller is past the drain.
    step: hasInstance && !isRefused ? 'unreported' : holders.includes('provider') ? 'infrastructure' : afterInstance,
    startedAt: { drain: since },
    deadlines: [
      {
        step: 'drain',
        at: since + forcesAfterMs,
        effect: 'stops evicting and deletes the instance, in spite of PodDisruptionBudgets',
      },
    ],
  };
}
