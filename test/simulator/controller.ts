import { CAPI } from '../builders/cluster-api.ts';
import { KUBERMATIC } from '../builders/kubermatic.ts';
import type { Raw } from '../builders/object.ts';
import { OPENSHIFT } from '../builders/openshift.ts';
import type { Cluster, Instance } from './cluster.ts';

export const GUARD = 'kubectl-machine';
export const machineKindOf = ({ fleet }: Cluster) => (fleet.name === 'karpenter' ? 'NodeClaim' : 'Machine');
export const hasHooks = ({ fleet }: Cluster) => ['v1beta1', 'v1beta2', 'openshift'].includes(fleet.name);

export function hooksOf({ metadata, spec }: Raw, when: 'preDrain' | 'preTerminate'): string[] {
  const annotated = Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith(CAPI[when]));
  return [...annotated.map((key) => key.split('/')[1]), ...(spec.lifecycleHooks?.[when] ?? []).map(({ name }) => name)];
}

export function liftHook(
  { management, fleet }: Cluster,
  machine: Raw,
  when: 'preDrain' | 'preTerminate',
  name: string,
) {
  const others = machine.spec.lifecycleHooks?.[when]?.filter((hook) => hook.name !== name);
  if (fleet.name === 'openshift') management.patch(machine, { spec: { lifecycleHooks: { [when]: others } } });
  else management.patch(machine, { metadata: { annotations: { [`${CAPI[when]}/${name}`]: null } } });
}

export function isExcluded({ metadata }: Raw, what: 'drain' | 'detach') {
  const keys = what === 'drain' ? [CAPI.skipDrain, OPENSHIFT.skipDrain] : [CAPI.skipDetach];
  return keys.some((key) => key in (metadata.annotations ?? {})) || metadata.labels?.['force-deletion'] === 'True';
}

/** Each machine controller's deletion, with its gaps: which volumes it waits for, and which steps it never repeats. */
export class Controller {
  /** It gives up on deleting a Node, as Cluster API does after ten seconds. */
  leavesNodes = false;
  readonly #cluster: Cluster;
  readonly #onTerminate: (instance: Instance) => void;

  constructor(cluster: Cluster, onTerminate: (instance: Instance) => void) {
    this.#cluster = cluster;
    this.#onTerminate = onTerminate;
  }

  tick() {
    const cluster = this.#cluster;
    if (cluster.management.all('Cluster')[0]?.spec.paused) return;
    // Karpenter lets go of a deleted Node that has no NodeClaim.
    for (const found of cluster.workload.all('Node')) {
      if (found.metadata.deletionTimestamp && !cluster.isApiDown) cluster.workload.remove(found);
    }
    for (const machine of cluster.management.all(machineKindOf(cluster))) {
      const instance = cluster.instances.get(machine.metadata.name);
      if (!machine.metadata.deletionTimestamp || (cluster.isApiDown && cluster.fleet.api.sharesCluster)) continue;
      const step = this.#advance(machine, instance);
      if (!step || step === instance.step) continue;
      instance.step = step;
      const state = { ...instance.options, ...instance, namespace: cluster.fleet.api.namespace, stage: 'running' };
      const [{ status }] = cluster.fleet.api.machine(instance.name, {
        ...state,
        deleting: step,
        since: cluster.timestamp(),
      } as never);
      cluster.management.patch(machine, { status });
    }
  }

  #advance(machine: Raw, instance: Instance) {
    const cluster = this.#cluster;
    const { management, workload, fleet } = cluster;
    const found = workload.get('Node', instance.nodeName);
    const isPast = (step: string) =>
      fleet.api.dialect !== 'cluster-api' && [step, 'infrastructure'].includes(instance.step);
    if (instance.step !== 'infrastructure') {
      if (hooksOf(machine, 'preDrain').length > 0) return 'pre-drain-hooks';
      if (found && !isPast('pre-terminate-hooks') && !this.#drain(machine, found)) return 'drain';
      if (found && this.#waitsForVolumes(machine, found)) return 'detach';
    }
    const hooks = hooksOf(machine, 'preTerminate');
    // A control plane lifts its hook last.
    if (hooks.join() === 'kcp-cleanup' && instance.step === 'pre-terminate-hooks') {
      liftHook(cluster, machine, 'preTerminate', 'kcp-cleanup');
    }
    if (hooks.length > 0) return instance.step === 'infrastructure' ? undefined : 'pre-terminate-hooks';

    const infrastructure = management.get('LabMachine', instance.name);
    if (instance.step !== 'infrastructure') {
      this.#onTerminate(instance);
      Object.assign(instance, { exists: false, running: false });
      cluster.silence(instance, true);
      if (infrastructure) management.delete(infrastructure);
      return 'infrastructure';
    }
    if (infrastructure) management.remove(infrastructure);
    if (found && !this.leavesNodes && !cluster.isApiDown) workload.remove(found);
    management.remove(machine);
    return undefined;
  }

  #drain(machine: Raw, found: Raw) {
    const cluster = this.#cluster;
    const isDead = found.status.conditions[0].status === 'Unknown';
    const isSkipped =
      KUBERMATIC.skipEviction in found.metadata.annotations || (cluster.fleet.name === 'kubermatic' && isDead);
    if (isSkipped || isExcluded(machine, 'drain')) return true;
    if (cluster.isApiDown) return false;
    if (!found.spec.unschedulable) cluster.workload.patch(found, { spec: { unschedulable: true } });
    const left = cluster.podsOn(found.metadata.name).filter(({ metadata }) => !(isDead && metadata.deletionTimestamp));
    for (const pod of left) cluster.evict(pod);
    return left.length === 0;
  }

  #waitsForVolumes(machine: Raw, found: Raw) {
    const cluster = this.#cluster;
    const { name } = cluster.fleet;
    if (isExcluded(machine, 'detach') || name === 'kubermatic' || name === 'openshift') return false;
    if (cluster.isApiDown) return true;
    if (name === 'v1beta1') return found.status.volumesAttached?.length > 0;
    return found.status.conditions[0].status !== 'Unknown' && cluster.attachmentsOn(found.metadata.name).length > 0;
  }
}
