import { condition } from '../builders/object.ts';
import { GUARD, hooksOf, liftHook, machineKindOf } from './controller.ts';
import type { Simulation } from './simulation.ts';

type Undo = void | (() => void);

const DELETE_FIRST = [
  'cluster.x-k8s.io/delete-machine',
  'cluster.k8s.io/delete-machine',
  'machine.openshift.io/delete-machine',
  'machinepriority.machine.sapcloud.io',
];

const oneOf = <T>(items: readonly T[], choice: number) => items[choice % items.length];

/** Sets a condition, and returns what ends it. */
function during(holder: object, field: string, value: unknown, after: unknown = false): Undo {
  holder[field] = value;
  return () => void (holder[field] = after);
}

function uncordon({ cluster, victim }: Simulation) {
  const found = !cluster.isApiDown && cluster.workload.get('Node', victim.nodeName);
  if (found) cluster.workload.patch(found, { spec: { unschedulable: null } });
  return found;
}

/** All that goes wrong. Each returns what ends it, if anything does. */
export const MISHAPS = {
  'lost replies': ({ conditions }: Simulation, choice: number): Undo =>
    void (conditions.lostReplies = 1 + (choice % 3)),
  'stale caches': ({ conditions }, choice): Undo => during(conditions, 'lagMs', 1000 * (1 + (choice % 20)), 0),
  'skewed clock': ({ conditions }, choice): Undo => during(conditions, 'skewMs', oneOf([60_000, 3_600_000], choice), 0),
  'plugin cut off': ({ conditions }): Undo => during(conditions, 'isCutOff', true),
  'workload API down': ({ cluster }): Undo => during(cluster, 'isApiDown', true),
  'wrong cluster': ({ conditions, cluster }): Undo =>
    cluster.now === 0 ? during(conditions, 'isWrongCluster', true) : undefined,
  'wrong account': ({ conditions }): Undo => during(conditions, 'isWrongAccount', true),
  'forbidden read'({ conditions }, choice): Undo {
    const kinds = [
      'Pod',
      'VolumeAttachment',
      'Node',
      'Lease',
      'PodDisruptionBudget',
      'PersistentVolume',
      'Machine',
      'Cluster',
      'LabMachine',
    ];
    conditions.forbidden.add(oneOf(kinds, choice));
    return () => void conditions.forbidden.delete(oneOf(kinds, choice));
  },
  uncordon: (simulation): Undo => void uncordon(simulation),
  'late pod with a busy volume'(simulation): Undo {
    const { cluster, victim } = simulation;
    if (!uncordon(simulation) || !victim.running) return;
    const name = `late${cluster.serial()}`;
    cluster.addApp({ name, replicas: 1, hasVolume: true }, [victim.nodeName]);
    cluster.busyVolumes.add(name);
    cluster.tick();
    return () => void cluster.busyVolumes.delete(name);
  },
  'late pod with a hopeless budget'(simulation): Undo {
    const { cluster, victim } = simulation;
    if (cluster.isApiDown || !victim.running) return;
    const app = { name: `strict${cluster.serial()}`, replicas: 1, minAvailable: 1 };
    cluster.addApp(app, [victim.nodeName]);
    cluster.tick();
    return () => cluster.workload.remove({ kind: 'PodDisruptionBudget', metadata: { name: app.name } });
  },
  'busy volume'({ cluster }): Undo {
    cluster.busyVolumes.add('db');
    return () => void cluster.busyVolumes.delete('db');
  },
  'Node object deleted'({ cluster, victim }): Undo {
    const found = cluster.workload.get('Node', victim.nodeName);
    if (found && !cluster.isApiDown && cluster.fleet.name !== 'karpenter') cluster.workload.remove(found);
  },
  'kubelet cut off'({ cluster, victim }, choice): Undo {
    const instance = cluster.instances.get(oneOf([victim.name, 'cp-0', 'w-2'], choice));
    if (instance.silentSince !== undefined) return;
    cluster.silence(instance, true);
    // Its Lease has run out, and the node controller may or may not have noticed.
    if (choice % 2 && cluster.now === 0) {
      instance.silentSince = -45_000 - 1000 * choice;
      const renewTime = new Date(cluster.time(instance.silentSince)).toISOString();
      cluster.workload.patch({ kind: 'Lease', metadata: { name: instance.nodeName } }, { spec: { renewTime } });
    }
    return () => cluster.silence(instance, false);
  },
  'dead hosts come back'({ cluster }, choice): Undo {
    for (const instance of cluster.instances.values()) {
      const found = cluster.workload.get('Node', instance.nodeName);
      if (instance.silentSince !== -Infinity || !found) continue;
      cluster.silence(instance, false);
      // The kubelet is up, and its network plugin is not.
      if (choice % 2) cluster.workload.patch(found, { status: { conditions: [condition('Ready', false)] } });
    }
    cluster.tick();
  },
  'controller leaves the Node': ({ controller }): Undo => void (controller.leavesNodes = true),
  'guard taken off'({ cluster, victim }): Undo {
    const machine = cluster.management.get(machineKindOf(cluster), victim.name);
    if (machine && !machine.metadata.deletionTimestamp && hooksOf(machine, 'preTerminate').includes(GUARD)) {
      liftHook(cluster, machine, 'preTerminate', GUARD);
    }
  },
  move({ cluster }, choice): Undo {
    const { management } = cluster;
    const [object] = management.all('Cluster');
    if (!object || object.spec.paused) return;
    management.patch(object, { spec: { paused: true } });
    const moved = ['Machine', 'LabMachine', 'Cluster'].flatMap((kind) => management.all(kind));
    if (choice % 2) return () => void management.patch(object, { spec: { paused: false } });
    for (const one of moved) management.remove(one);
  },
  'successors do not join': ({ pool }): Undo => during(pool, 'canJoin', false, true),
  'another Machine annotated'({ cluster, pool }): Undo {
    const other = pool.owner && cluster.management.get('Machine', 'w-2');
    // Once the size is being lowered, it is too late to notice.
    if (!other || cluster.now > 0) return;
    const annotate = (value: string | null) =>
      void cluster.management.patch(other, {
        metadata: { annotations: Object.fromEntries(DELETE_FIRST.map((key) => [key, value])) },
      });
    annotate('1');
    return () => annotate(null);
  },
  'second operator': (simulation, choice): Undo => simulation.startRival(choice),
  suspension: (simulation, choice): Undo => simulation.suspend(choice),
  kill: ({ process }): Undo => process?.kill(),
  'kill -9': ({ process }): Undo => process?.kill(),
  'Ctrl-C': ({ process }): Undo => process?.interrupt.abort(),
};
