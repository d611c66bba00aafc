import { present } from '../../model/collections.ts';
import type { Deletion, Finalizer, Machine, MachineEvent } from '../../model/machine.ts';
import { HOUR, parseTime } from '../../model/time.ts';
import { quote } from '../../model/words.ts';
import { recentWarnings } from '../shared/complaints.ts';
import { deletingSince, plainMachine } from '../shared/machine.ts';
import type { KubermaticMachine } from './kinds.ts';

const INSTANCE_FINALIZER = 'machine-delete-finalizer';
const NODE_FINALIZER = 'machine-node-delete-finalizer';
const INITIALIZERS = 'machine-controller.kubermatic.io/initializers';
/** The default of `-skip-eviction-after`. */
const FORCE_AFTER_MS = 2 * HOUR;

export function toMachine(object: KubermaticMachine, events: readonly MachineEvent[]): Machine {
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
  return {
    ...plain,
    phase: since === undefined ? runningPhase : 'Deleting',
    provisionedAt: hasInstance ? plain.createdAt : undefined,
    complaints: present([error && `${status?.errorReason}: ${quote(error)}`, ...recentWarnings(events, since)]),
    failure: isTerminal ? { message: error, since: parseTime(status.lastUpdated), preserved: false } : undefined,
    pause: initializers
      ? { reason: `it has the annotation ${INITIALIZERS}=${initializers}`, moving: false }
      : undefined,
    skipsDetach: spec?.providerSpec?.value?.cloudProvider !== 'vsphere',
    deletion: since === undefined ? undefined : deletionOf(plain, since),
  };
}

function holderOf(finalizer: string): Finalizer['holder'] {
  if (finalizer === NODE_FINALIZER) return 'controller';
  return finalizer === INSTANCE_FINALIZER || finalizer.startsWith('kubermatic.io/') ? 'provider' : 'other';
}

/** It writes no status while deleting. Only its finalizers tell whether the instance is gone. */
function deletionOf({ finalizers }: Machine, since: number): Deletion {
  const holders = finalizers.map((finalizer) => finalizer.holder);
  const afterInstance = holders.includes('controller') ? 'node' : 'finalizers';
  const hasInstance = finalizers.some(({ name }) => name === INSTANCE_FINALIZER);
  return {
    since,
    step: hasInstance ? 'unreported' : holders.includes('provider') ? 'infrastructure' : afterInstance,
    startedAt: { drain: since },
    deadlines: [
      { step: 'drain', at: since + FORCE_AFTER_MS, effect: 'stops evicting and deletes the instance, budgets or not' },
    ],
  };
}
