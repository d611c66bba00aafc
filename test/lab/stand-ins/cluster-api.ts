import { isDeepStrictEqual } from 'node:util';
import { node } from '../../builders/builtin.ts';
import { CAPI, CAPI_STEPS, capiStatus, type Version } from '../../builders/cluster-api.ts';
import { condition, namespaced, type Raw, timestamp, withConditions } from '../../builders/object.ts';
import { inform } from '../informer.ts';
import { type ControllerContext, REQUEUE_MS, watchMachines } from './controller.ts';
import { drainOnce, isDetached, isUnreachable } from './node-work.ts';
import { INFRASTRUCTURE_KINDS } from './provider.ts';

/**
 * The deletion of Cluster API's Machine controller. With v1beta1 it is v1.6.1, which loses watches, misses late
 * Nodes and does not see a failing detach. With v1beta2 it is v1.13. Both repeat a finished drain on every pass.
 */
export async function startClusterApi(context: ControllerContext, version: Version) {
  const { management, workload, namespace, signal } = context;
  const isOld = version === 'v1beta1';
  let watched = new Set([...INFRASTRUCTURE_KINDS, 'LabConfig']);

  async function reconcile(machine: Raw) {
    const { metadata, spec } = machine;
    if (!metadata.deletionTimestamp || !isOld) {
      for (const reference of [spec.infrastructureRef, spec.bootstrap.configRef]) watched.add(reference?.kind);
    }
    if (
      !metadata.deletionTimestamp ||
      !metadata.finalizers?.includes(CAPI.finalizer) ||
      'cluster.x-k8s.io/paused' in (metadata.annotations ?? {})
    ) {
      return;
    }
    const status = new DeletionStatus(machine, version);
    const outcome = await advance(machine, status).catch((error) => {
      status.fail(error.message);
      return 'requeue';
    });
    const changes = status.changes();
    if (changes) await management.patchStatus(machine, changes);
    if (outcome === 'done') await management.removeFinalizer(machine, CAPI.finalizer);
    return outcome === 'requeue' ? REQUEUE_MS : undefined;
  }

  async function advance(machine: Raw, status: DeletionStatus) {
    const keys = Object.keys(machine.metadata.annotations ?? {});
    const isFreeOf = (prefix: string) => !keys.some((key) => key.startsWith(prefix));
    const nodeName = machine.status?.nodeRef?.name ?? (isOld ? undefined : await nodeByProviderId(machine));
    if (nodeName && !(await status.step('pre-drain-hooks', () => isFreeOf(CAPI.preDrain)))) return 'wait';
    const isKubeadm = machine.metadata.ownerReferences?.some(({ kind }) => kind === 'KubeadmControlPlane');
    if (nodeName && (isOld || !isKubeadm || !isFreeOf(`${CAPI.preTerminate}/kcp-cleanup`))) {
      if (isFreeOf(CAPI.skipDrain) && !(await status.step('drain', () => drainOnce(workload, nodeName)))) {
        return 'requeue';
      }
      if (isFreeOf(CAPI.skipDetach) && !(await status.step('detach', () => hasLetGo(nodeName)))) return 'requeue';
    }
    if (!(await status.step('pre-terminate-hooks', () => isFreeOf(CAPI.preTerminate)))) return 'wait';
    const { infrastructureRef, bootstrap } = machine.spec;
    status.waitAt('infrastructure');
    if (!(await isDeleted(CAPI.infrastructure, infrastructureRef))) return 'wait';
    status.waitAt('finalizers', 'WaitingForBootstrapDeletion');
    if (bootstrap.configRef && !(await isDeleted(CAPI.bootstrap, bootstrap.configRef))) return 'wait';
    // The real one gives up on the Node after ten seconds.
    if (nodeName) await workload.delete(node(nodeName)).catch(() => {});
    status.waitAt('finalizers');
    return 'done';
  }

  async function nodeByProviderId({ spec }: Raw) {
    const nodes = await workload.list('v1', 'Node').catch(() => []);
    return nodes.find((found) => found.spec.providerID === spec.providerID)?.metadata.name;
  }

  async function hasLetGo(nodeName: string) {
    const found = await workload.get(node(nodeName));
    if (!found) return true;
    // An entry leaves the Node's status as soon as its detach is asked for.
    if (isOld) {
      return (
        !found.status.volumesAttached?.length ||
        (await workload.list('storage.k8s.io/v1', 'VolumeAttachment')).some(({ status }) => status.detachError)
      );
    }
    return isUnreachable(found) || isDetached(workload, nodeName);
  }

  async function isDeleted(apiVersion: string, { kind, name }: Raw) {
    const found = await management.get(namespaced(apiVersion, kind, name, {}, { namespace }));
    if (found && !found.metadata.deletionTimestamp) await management.delete(found);
    return !found;
  }

  const { enqueue, machines } = await watchMachines(context, `cluster.x-k8s.io/${version}`, reconcile);
  const dependents = [
    ...INFRASTRUCTURE_KINDS.map((kind) => [CAPI.infrastructure, kind]),
    [CAPI.bootstrap, 'LabConfig'],
  ];
  await Promise.all(
    dependents.map(([apiVersion, kind]) =>
      inform(
        management,
        apiVersion,
        kind,
        signal,
        ({ metadata }) => watched.has(kind) && enqueue(metadata.name),
        namespace,
      ),
    ),
  );
  return {
    async restart() {
      watched = new Set();
      for (const machine of machines.all()) await reconcile((await management.get(machine)) ?? machine);
    },
  };
}

/** The conditions that one pass writes. One that stays the same keeps its time. */
class DeletionStatus {
  readonly #machine: Raw;
  readonly #version: Version;
  #legacy: Raw[];
  #deleting: Raw = {};
  #step = '';

  constructor(machine: Raw, version: Version) {
    this.#machine = machine;
    this.#version = version;
    this.#legacy =
      (version === 'v1beta1' ? machine.status?.conditions : machine.status?.deprecated?.v1beta1.conditions) ?? [];
  }

  async step(step: string, isDone: () => boolean | Promise<boolean>) {
    this.#step = step;
    const done = await isDone();
    if (done) this.#set(CAPI_STEPS[step][0], true, {});
    else this.waitAt(step);
    return done;
  }

  waitAt(step: string, deletingReason = CAPI_STEPS[step][2]) {
    const [type, reason] = CAPI_STEPS[step];
    if (!(step === 'infrastructure' && this.#legacy.some((entry) => entry.reason === 'Deleted'))) {
      this.#set(type, false, { reason });
    }
    this.#deleting = { reason: deletingReason };
  }

  fail(message: string) {
    if (this.#step === 'drain') this.#set('DrainingSucceeded', false, { reason: 'DrainingFailed', message });
    this.#deleting = {
      reason: CAPI_STEPS[this.#step]?.[2] ?? 'InternalError',
      message: 'Error, please check controller logs',
    };
  }

  changes() {
    const deleting = condition('Deleting', true, {
      ...this.#deleting,
      since: this.#machine.metadata.deletionTimestamp,
    });
    const next = JSON.parse(
      JSON.stringify({ phase: 'Deleting', ...capiStatus(this.#version, this.#legacy, [deleting]) }),
    );
    return Object.keys(next).every((field) => isDeepStrictEqual(next[field], this.#machine.status?.[field]))
      ? undefined
      : next;
  }

  #set(type: string, holds: boolean, details: Raw) {
    const next = condition(type, holds, { ...details, since: timestamp(Date.now()) });
    const isSame = this.#legacy.some(
      (entry) => entry.type === type && entry.status === next.status && entry.reason === next.reason,
    );
    if (!isSame) this.#legacy = withConditions(this.#legacy, [next]);
  }
}
