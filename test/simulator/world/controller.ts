import { CAPI } from '../../builders/cluster-api.ts';
import { KUBERMATIC } from '../../builders/kubermatic.ts';
import type { Raw } from '../../builders/object.ts';
import { OPENSHIFT } from '../../builders/openshift.ts';
import { claimIn } from './apps.ts';
import type { Cluster, Instance } from './cluster.ts';
import { isFinished, isTerminating } from './pods.ts';

const BACKUP_MS = 8000;

export const GUARD = 'kubectl-machine';
export const hasHooks = ({ apiName }: Pick<Cluster, 'apiName'>) =>
  ['v1beta1', 'v1beta2', 'openshift'].includes(apiName);

export function hooksOf({ metadata, spec }: Raw, when: 'preDrain' | 'preTerminate'): string[] {
  const annotated = Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith(CAPI[when]));
  return [...annotated.map((key) => key.split('/')[1]), ...(spec.lifecycleHooks?.[when] ?? []).map(({ name }) => name)];
}

export function liftHook(
  { management, apiName }: Cluster,
  machine: Raw,
  when: 'preDrain' | 'preTerminate',
  name: string,
) {
  const others = machine.spec.lifecycleHooks?.[when]?.filter((hook) => hook.name !== name);
  if (apiName === 'openshift') management.patch(machine, { spec: { lifecycleHooks: { [when]: others } } });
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
  /** Told of each instance that is about to be deleted. */
  onTerminate = (_instance: Instance) => {};
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  tick() {
    const cluster = this.#cluster;
    // Karpenter lets go of a deleted Node that has no NodeClaim.
    for (const found of cluster.workload.all('Node')) {
      if (found.metadata.deletionTimestamp && !cluster.isApiDown) cluster.workload.remove(found);
    }
    for (const machine of cluster.machines) {
      const instance = cluster.instances.get(machine.metadata.name);
      if (!machine.metadata.deletionTimestamp) continue;
      this.#finishBackup(machine);
      const step = this.#advance(machine, instance);
      if (!step || step === instance.step) continue;
      instance.step = step;
      const state = { ...instance.options, ...instance, namespace: cluster.api.namespace, stage: 'running' };
      const [{ status }] = cluster.api.machine(instance.name, {
        ...state,
        deleting: step,
        since: cluster.timestamp(),
      } as never);
      cluster.management.patch(machine, { status });
    }
  }

  /** The owner of the hook `backup` takes a while. */
  #finishBackup(machine: Raw) {
    if (this.#cluster.time() < Date.parse(machine.metadata.deletionTimestamp) + BACKUP_MS) return;
    for (const when of ['preDrain', 'preTerminate'] as const) {
      if (hooksOf(machine, when).includes('backup')) liftHook(this.#cluster, machine, when, 'backup');
    }
  }

  #advance(machine: Raw, instance: Instance) {
    const cluster = this.#cluster;
    const { management, workload, api } = cluster;
    const found = workload.get('Node', instance.nodeName);
    const isPast = (step: string) => api.dialect !== 'cluster-api' && [step, 'infrastructure'].includes(instance.step);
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
      this.onTerminate(instance);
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
      KUBERMATIC.skipEviction in found.metadata.annotations || (cluster.apiName === 'kubermatic' && isDead);
    if (isSkipped || isExcluded(machine, 'drain')) return true;
    if (cluster.isApiDown) return false;
    if (!found.spec.unschedulable) cluster.workload.patch(found, { spec: { unschedulable: true } });
    const left = cluster
      .podsOn(found.metadata.name)
      .filter((pod) => !(isDead && isTerminating(pod)) && !staysThroughDrain(cluster, pod));
    for (const pod of left) cluster.workloads.evict(pod);
    return left.length === 0;
  }

  #waitsForVolumes(machine: Raw, found: Raw) {
    const cluster = this.#cluster;
    const name = cluster.apiName;
    if (isExcluded(machine, 'detach') || name === 'kubermatic' || name === 'openshift') return false;
    if (cluster.isApiDown) return true;
    if (name === 'v1beta1') return found.status.volumesAttached?.length > 0;
    const kept = cluster
      .podsOn(found.metadata.name)
      .filter((pod) => !isFinished(pod) && staysThroughDrain(cluster, pod));
    const isAwaited = ({ spec }: Raw) => !kept.map(claimIn).includes(spec.source.persistentVolumeName);
    return (
      found.status.conditions[0].status !== 'Unknown' && cluster.attachmentsOn(found.metadata.name).some(isAwaited)
    );
  }
}

/** Cluster API has heeded its label since v1.9. Karpenter leaves the pods that tolerate its taint. */
function staysThroughDrain({ apiName, workloads }: Cluster, pod: Raw) {
  if (isFinished(pod)) return apiName === 'kubermatic' || apiName === 'karpenter';
  const { kind, isSkipped } = workloads.of(pod);
  return kind === 'DaemonSet' || (apiName === 'karpenter' ? pod.spec.tolerations : apiName === 'v1beta2' && isSkipped);
}
