import { present } from '../../model/collections.ts';
import {
  type Deletion,
  type Hook,
  hasPreDrainHooks,
  hooksAt,
  type Machine,
  type MachineEvent,
  type ProviderPart,
} from '../../model/machine.ts';
import { conditionOf } from '../../model/object.ts';
import { fromStatus } from '../../model/observation.ts';
import { PLUGIN_NAME } from '../../model/records.ts';
import { parseTime } from '../../model/time.ts';
import { faultsIn, recentWarnings } from '../shared/complaints.ts';
import { type HealthCheck, remediationBy } from '../shared/health-checks.ts';
import { deletingSince, hasAnnotation, plainMachine } from '../shared/machine.ts';
import type { LifecycleHook, OpenShiftMachine } from './kinds.ts';

export const CLUSTER_LABEL = 'machine.openshift.io/cluster-api-cluster';
export const SKIP_DRAIN = 'machine.openshift.io/exclude-node-draining';
const ROLE_LABEL = 'machine.openshift.io/cluster-api-machine-role';
const POWER_CYCLE = 'host.metal3.io/external-remediation';
const FINALIZER = 'machine.machine.openshift.io';

export function toMachine(
  object: OpenShiftMachine,
  events: readonly MachineEvent[],
  healthChecks: readonly HealthCheck[],
  parts: readonly ProviderPart[],
): Machine {
  const { spec, status } = object;
  // Its one finalizer goes only after the instance, which makes it the instance's last record.
  const plain = plainMachine(object, events, (name) => (name === FINALIZER ? 'provider' : 'other'));
  const since = deletingSince(object);
  const exists = conditionOf(status?.conditions, 'InstanceExists');
  const hasInstance = Boolean(plain.providerId || plain.addresses.length > 0);
  const elsewhere = handedOver(status?.authoritativeAPI);
  // It cannot have got a phase without these, so then it is a dump that has dropped them.
  const isUntouched = spec !== undefined && !plain.isIncomplete && (since !== undefined || !status?.phase);
  const machine: Machine = {
    ...plain,
    phase: since === undefined ? status?.phase || 'Provisioning' : 'Deleting',
    role: ['master', 'control-plane', 'arbiter'].includes(plain.labels[ROLE_LABEL] ?? '') ? 'control-plane' : 'worker',
    provisionedAt: hasInstance ? (parseTime(exists?.lastTransitionTime) ?? plain.createdAt) : undefined,
    complaints: present([
      ...parts.flatMap(({ complaints, isError }) => (isError ? complaints : [])),
      status?.phase !== 'Failed' && status?.errorMessage && fromStatus(plain.ref, { message: status.errorMessage }),
      ...faultsIn(plain.ref, [
        ...(status?.providerStatus?.conditions ?? []),
        ...present([exists?.reason === 'ErrorCheckingProvider' && exists]),
      ]),
      ...recentWarnings(plain.ref, events, since),
    ]),
    parts,
    failure:
      status?.phase === 'Failed'
        ? { message: status.errorMessage ?? 'phase Failed', since: parseTime(status.lastUpdated), preserved: false }
        : undefined,
    instanceGone: exists?.status === 'False' && exists.reason === 'InstanceMissing',
    pause: elsewhere ? { reason: elsewhere, moving: true } : undefined,
    hooks: [
      ...toHooks('pre-drain-hooks', spec?.lifecycleHooks?.preDrain),
      ...toHooks('pre-terminate-hooks', spec?.lifecycleHooks?.preTerminate),
    ],
    missingDependencies: present([
      isUntouched && !plain.labels[CLUSTER_LABEL] && `label ${CLUSTER_LABEL}`,
      isUntouched && !spec.providerSpec?.value && 'spec.providerSpec.value',
    ]),
    skipsDrain: hasAnnotation(object, SKIP_DRAIN),
    remediation: remediationOf(object, healthChecks),
  };
  return since === undefined ? machine : { ...machine, deletion: deletionOf(object, machine, since) };
}

/** On bare metal, a health check can ask for the host to be power-cycled instead of deleting the Machine. */
function remediationOf(object: OpenShiftMachine, healthChecks: readonly HealthCheck[]): Machine['remediation'] {
  const remediation = remediationBy(healthChecks, object);
  if (!remediation || !hasAnnotation(object, POWER_CYCLE)) return remediation;
  return { ...remediation, handedTo: `the bare metal operator for a power cycle (annotation ${POWER_CYCLE})` };
}

export function handedOver(authority: string | undefined): string | undefined {
  return authority === 'ClusterAPI' || authority === 'Migrating' ? `its authoritative API is ${authority}` : undefined;
}

function toHooks(step: Hook['step'], hooks: readonly LifecycleHook[] = []): Hook[] {
  return hooks.map(({ name, owner }) => {
    const isEtcd = name === 'EtcdQuorumOperator' || owner === 'clusteroperator/etcd';
    return { step, name, key: name, owner, purpose: isEtcd ? 'etcd' : name === PLUGIN_NAME ? 'guard' : 'other' };
  });
}

/** `Drained=True` is a latch. A drain that is blocked writes no condition at all, only Events of type Normal. */
function deletionOf({ status }: OpenShiftMachine, machine: Machine, since: number): Deletion {
  const doneAt = (type: string) => {
    const condition = conditionOf(status?.conditions, type);
    return condition?.status === 'True' ? Math.max(since, parseTime(condition.lastTransitionTime) ?? 0) : undefined;
  };
  const drainedAt = doneAt('Drained');
  const step = stepOf(machine, drainedAt !== undefined);
  return {
    since,
    step,
    startedAt: {
      'pre-drain-hooks': since,
      drain: doneAt('Drainable'),
      'pre-terminate-hooks': drainedAt,
      infrastructure: drainedAt && Math.max(drainedAt, doneAt('Terminable') ?? 0),
    },
    message: step === 'drain' ? machine.events.find(({ reason }) => reason === 'DrainRequeued')?.message : undefined,
    deadlines: [],
  };
}

function stepOf(machine: Machine, isDrained: boolean): Deletion['step'] {
  if (!machine.finalizers.some(({ name }) => name === FINALIZER)) return 'finalizers';
  if (!isDrained) {
    if (machine.skipsDrain || !machine.nodeName) return 'unreported';
    return hasPreDrainHooks(machine) ? 'pre-drain-hooks' : 'drain';
  }
  return hooksAt(machine, 'pre-terminate-hooks').length > 0 ? 'pre-terminate-hooks' : 'infrastructure';
}
