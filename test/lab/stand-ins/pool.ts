import { setTimeout } from 'node:timers/promises';
import { CAPI } from '../../builders/cluster-api.ts';
import { type Common, condition, type Raw } from '../../builders/object.ts';
import { countsOf, poolKindOf, resize, scalable } from '../../builders/pool.ts';
import { ignore } from '../api.ts';
import type { LiveFleet } from '../live-fleet.ts';
import { until } from '../wait.ts';
import { REQUEUE_MS } from './controller.ts';

const PRESSURES = ['MemoryPressure', 'DiskPressure', 'PIDPressure'];

/** A pool whose Machines have all joined. A real controller runs it if there is one, and the lab only starts instances. */
export async function startPool(fleet: LiveFleet, replicas: number, common: Common = {}) {
  const { management, workload, namespace, name: api, isReal } = fleet;
  if (isReal) {
    const [template] = await management.list(CAPI.infrastructure, 'LabMachineTemplate', { namespace });
    await management.patch(template, { spec: { template: { spec: {} } } });
  }
  const built = scalable(api, poolKindOf(api), replicas, { namespace, ...common });
  const owner = await management.create(isReal ? { ...built, status: undefined } : built);
  const isOwnSet = isReal || owner.kind === 'MachineSet';
  const set = isOwnSet ? owner : await management.create(scalable(api, 'MachineSet', replicas, { namespace, owner }));
  const pool = {
    owner,
    /** Every Machine that it has ever had. */
    created: [] as string[],
    canJoin: true,
    machines: () => management.list(owner.apiVersion, 'Machine', { namespace, labelSelector: 'pool' }),
    names: async () => (await pool.machines()).map(({ metadata }) => metadata.name).sort(),
    replicas: async () => (await management.get(owner)).spec.replicas,
  };

  async function keepSize() {
    const [wanted, machines] = [await pool.replicas(), await pool.machines()];
    const { missing, victims } = resize(api, machines, wanted);
    for (const victim of victims) await management.delete(victim);
    if (missing > 0) {
      const name = `pool-${pool.created.length}`;
      pool.created.push(name);
      const stage = pool.canJoin ? 'running' : 'provisioned';
      await fleet.machine(name, { owner: set, stage, labels: { pool: 'pool' } });
    }
    await management.update(set, ({ spec }) =>
      set === owner || spec.replicas === wanted ? undefined : { spec: { replicas: wanted } },
    );
    const counted = ({ metadata }: Raw) => ({
      status: { ...countsOf(machines.length), observedGeneration: metadata.generation },
    });
    for (const one of new Set([owner, set])) await management.update(one, counted, '/status');
  }

  async function startInstances() {
    for (const one of await management.list(CAPI.infrastructure, 'LabMachine', { namespace })) {
      if (one.spec?.providerID || one.metadata.deletionTimestamp) continue;
      const { name } = one.metadata;
      const ip = `10.250.0.${pool.created.push(name)}`;
      const instance = { providerId: `aws:///zone-a/i-${name}`, nodeName: name, ip, running: true, exists: true };
      fleet.cloud.instances.set(instance.providerId, instance);
      await management.patch(one, {
        metadata: { finalizers: [CAPI.providerFinalizer] },
        spec: { providerID: instance.providerId },
      });
      await management.update(one, () => ({ status: { ready: true } }), '/status');
      // Cluster API counts a Machine as ready only if its Node reports on all of these.
      const conditions = [condition('Ready', true), ...PRESSURES.map((type) => condition(type, false))];
      if (pool.canJoin) await fleet.cloud.register(instance, { labels: { fleet: namespace }, status: { conditions } });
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
