import { setTimeout } from 'node:timers/promises';
import { node } from '../../builders/builtin.ts';
import { CAPI } from '../../builders/cluster-api.ts';
import { type Common, condition, merge, type Raw, withConditions } from '../../builders/object.ts';
import { countsOf, POOL, poolKindOf, resize, scalable } from '../../builders/pool.ts';
import { ignore } from '../api.ts';
import type { LiveFleet } from '../live-fleet.ts';
import { until } from '../wait.ts';
import { REQUEUE_MS } from './controller.ts';

const CREATES_NO_MACHINES = 'cluster.x-k8s.io/disable-machine-create';
const OUTDATED = { key: 'node.cluster.x-k8s.io/outdated-revision', effect: 'PreferNoSchedule' };
const PRESSURES = ['MemoryPressure', 'DiskPressure', 'PIDPressure'];

const minorOf = (version: string) => version.split('.', 2).join('-');
const atVersion = (version?: string) => (version ? { template: { spec: { version } } } : {});

/** What a kubelet of that version reports beside the usual. */
export const kubeletAt = (kubeletVersion: string) => ({
  daemonEndpoints: { kubeletEndpoint: { Port: 10_250 } },
  nodeInfo: { kubeletVersion },
});

/** A pool whose Machines have all joined. A real controller runs it if there is one, and the lab only starts instances. */
export async function startPool(
  fleet: LiveFleet,
  replicas: number,
  { name: poolName = POOL, version, ...common }: Common & { name?: string; version?: string } = {},
) {
  const { management, workload, namespace, name: api, isReal } = fleet;
  if (isReal) {
    const [template] = await management.list(CAPI.infrastructure, 'LabMachineTemplate', { namespace });
    await management.patch(template, { spec: { template: { spec: {} } } });
  }
  const built = merge(scalable(api, poolKindOf(api), replicas, { namespace, ...common }, poolName), {
    spec: atVersion(version),
  });
  const owner = await management.create(isReal ? { ...built, status: undefined } : built);
  const addSet = (name: string, size: number, ownVersion = version) => {
    const set = scalable(api, 'MachineSet', size, { namespace, owner, spec: atVersion(ownVersion) }, poolName);
    const deletePolicy = owner.spec.deletion?.order ?? owner.spec.strategy?.rollingUpdate?.deletePolicy;
    return management.create(
      merge(set, {
        metadata: { name },
        spec: api === 'v1beta2' ? { deletion: { order: deletePolicy } } : { deletePolicy },
      }),
    );
  };
  /** The oldest first. Only the last one creates Machines. */
  const sets = [
    isReal || owner.kind === 'MachineSet'
      ? owner
      : await addSet(version ? `${poolName}-${minorOf(version)}` : poolName, replicas),
  ];
  let isRolling = false;
  const pool = {
    owner,
    /** Every Machine that it has ever had. */
    created: [] as string[],
    canJoin: true,
    /** Those of the Nodes that join from now on. */
    taints: undefined as Raw[] | undefined,
    nodeLabels: {} as Record<string, string>,
    machines: () => management.list(owner.apiVersion, 'Machine', { namespace, labelSelector: `pool=${poolName}` }),
    names: async () => (await pool.machines()).map(({ metadata }) => metadata.name).sort(),
    replicas: async () => (await management.get(owner)).spec.replicas,

    /** Its Node reports disk pressure, and Cluster API has noticed. */
    async ail(name: string) {
      const find = async () => (await pool.machines()).find(({ metadata }) => metadata.name === name);
      const report = (entry: Raw) => (latest: Raw) => ({
        status: { conditions: withConditions(latest.status.conditions, [entry]) },
      });
      const machine = await find();
      await workload.update(node(machine.status.nodeRef.name), report(condition('DiskPressure', true)), '/status');
      const unhealthy = condition('NodeHealthy', false, { reason: 'NodeConditionsFailed' });
      if (!isReal) await management.update(machine, report(unhealthy), '/status');
      await until(`${name} to be unhealthy`, async () =>
        (await find()).status.conditions.some(({ type, status }) => type === 'NodeHealthy' && status === 'False'),
      );
    },

    /** For a deployment with the strategy OnDelete. Resolves once it has a set with the new template. */
    async changeTemplate() {
      await management.patch(owner, { spec: { template: { spec: { bootstrap: { dataSecretName: 'newer' } } } } });
      if (!isReal) {
        await management.annotate(sets.at(-1), { [CREATES_NO_MACHINES]: 'true' });
        sets.push(await addSet(`${poolName}-newer`, 0));
      }
      await until('the new set', async () => {
        const all = await management.list(owner.apiVersion, 'MachineSet', { namespace });
        const { metadata, status } = await management.get(owner);
        const hasOld = all.some((set) => set.metadata.annotations?.[CREATES_NO_MACHINES] === 'true');
        const upToDate = status.upToDateReplicas ?? status.updatedReplicas;
        return all.length > 1 && hasOld && status.observedGeneration === metadata.generation && !upToDate;
      });
    },

    /** Starts the stand-in's rolling update, with maxSurge 1 and maxUnavailable 0. */
    async upgradeTo(newer: string) {
      for (const { status } of await pool.machines()) {
        await workload.patch(node(status.nodeRef.name), { spec: { taints: [OUTDATED] } });
      }
      await management.patch(owner, { spec: atVersion(newer) });
      sets.push(await addSet(`${poolName}-${minorOf(newer)}`, 0, newer));
      isRolling = true;
    },
  };

  async function keepSize() {
    const [wanted, machines] = [await pool.replicas(), await pool.machines()];
    const machinesOf = (set: Raw) =>
      machines.filter(({ metadata }) => metadata.ownerReferences[0].name === set.metadata.name);
    const report = (one: Raw, size: number, updated = size) =>
      management.update(
        one,
        ({ metadata }) => ({
          status: {
            ...countsOf(size),
            updatedReplicas: updated,
            upToDateReplicas: updated,
            observedGeneration: metadata.generation,
          },
        }),
        '/status',
      );
    // A decrease is taken from the oldest set, and an increase goes to the newest.
    let excess = machines.length - wanted;
    let unassigned = wanted;
    // A test may add a set while this pass waits for a write.
    const known = [...sets];
    const newest = known.at(-1);
    const upToDate = machinesOf(newest).length;
    const outdated = machines.length - upToDate;
    const sizeOf = (set: Raw) => {
      if (isRolling && outdated > 0) {
        return set === newest ? Math.min(wanted, wanted + 1 - outdated) : Math.max(0, wanted - upToDate);
      }
      return set === newest ? unassigned : Math.max(0, machinesOf(set).length - Math.max(0, excess));
    };
    for (const set of known) {
      const own = machinesOf(set);
      const size = sizeOf(set);
      [excess, unassigned] = [excess - (own.length - size), unassigned - size];
      const { missing, victims } = resize(api, own, size, set.spec.deletion?.order ?? set.spec.deletePolicy);
      for (const victim of victims) await management.delete(victim);
      if (missing > 0) {
        const name = `${poolName}-${pool.created.length}`;
        pool.created.push(name);
        const stage = pool.canJoin ? 'running' : 'provisioned';
        const wantedVersion = set.spec.template.spec?.version;
        await fleet.machine(name, {
          owner: set,
          stage,
          labels: { pool: poolName },
          spec: { version: wantedVersion },
          node: {
            taints: pool.taints,
            labels: pool.nodeLabels,
            ...(wantedVersion && { status: kubeletAt(wantedVersion) }),
          },
        });
      }
      if (set === owner) continue;
      await management.update(set, ({ spec }) => (spec.replicas === size ? undefined : { spec: { replicas: size } }));
      await report(set, own.length);
    }
    await report(owner, machines.length, upToDate);
  }

  async function startInstances() {
    for (const one of await management.list(CAPI.infrastructure, 'LabMachine', { namespace })) {
      // Older versions name it after its template, and not after its Machine.
      const machine = one.metadata.ownerReferences?.find(({ kind }) => kind === 'Machine');
      if (!machine || one.spec?.providerID || one.metadata.deletionTimestamp) continue;
      const { name } = one.metadata;
      const ip = `10.250.0.${pool.created.push(machine.name)}`;
      const instance = { providerId: `aws:///zone-a/i-${name}`, nodeName: name, ip, running: true, exists: true };
      fleet.cloud.instances.set(instance.providerId, instance);
      await management.patch(one, {
        metadata: { finalizers: [CAPI.providerFinalizer] },
        spec: { providerID: instance.providerId },
      });
      await management.update(one, () => ({ status: { ready: true } }), '/status');
      // Cluster API counts a Machine as ready only if its Node reports on all of these.
      const conditions = [condition('Ready', true), ...PRESSURES.map((type) => condition(type, false))];
      const options = { labels: { fleet: namespace }, taints: pool.taints, status: { conditions } };
      if (pool.canJoin) await fleet.cloud.register(instance, options);
    }
  }

  let isStopped = false;
  const running = (async () => {
    for (; !isStopped; await setTimeout(REQUEUE_MS)) {
      await (isReal ? startInstances() : keepSize()).catch(ignore(404, 409));
    }
  })();
  fleet.own({ stop: () => ((isStopped = true), running) });
  await until(
    'the pool',
    async () => {
      const nodes = await workload.list('v1', 'Node', { labelSelector: `fleet=${namespace}` });
      const { metadata, status } = await management.get(owner);
      return (
        nodes.length > replicas &&
        status?.readyReplicas === replicas &&
        status.observedGeneration === metadata.generation
      );
    },
    120_000,
  );
  return pool;
}
