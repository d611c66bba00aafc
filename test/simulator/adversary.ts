import { condition } from '../builders/object.ts';
import type { Simulation } from './simulation.ts';
import { claimOf } from './world/apps.ts';
import { GUARD, hooksOf, liftHook } from './world/controller.ts';
import { DELETE_FIRST } from './world/victims.ts';

type Undo = void | (() => void);

const VITAL_KINDS = [
  'Pod',
  'VolumeAttachment',
  'Node',
  'Lease',
  'PodDisruptionBudget',
  'PersistentVolume',
  'Machine',
  'Cluster',
  'LabMachine',
  'Deployment',
  'ReplicaSet',
  'MachineSet',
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
  cluster.disturb();
  return found;
}

function keepBusy({ cluster }: Simulation, claim: string): Undo {
  cluster.kubelets.busyVolumes.add(claim);
  return () => void cluster.kubelets.busyVolumes.delete(claim);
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
    const kind = oneOf(VITAL_KINDS, choice);
    conditions.forbidden.add(kind);
    return () => void conditions.forbidden.delete(kind);
  },
  uncordon: (simulation): Undo => void uncordon(simulation),
  'late pod with a busy volume'(simulation): Undo {
    const { cluster, victim } = simulation;
    if (!uncordon(simulation) || !victim.running) return;
    const name = `late${cluster.serial()}`;
    cluster.workloads.add({ name, kind: 'Deployment', on: [victim.name], storage: 'volume', isLate: true });
    return keepBusy(simulation, name);
  },
  'late pod with a hopeless budget'({ cluster, victim }): Undo {
    if (cluster.isApiDown || !victim.running || !cluster.workload.get('Node', victim.nodeName)) return;
    const name = `strict${cluster.serial()}`;
    cluster.workloads.add({ name, kind: 'Deployment', on: [victim.name], minAvailable: 1, isLate: true });
    cluster.disturb();
    return () => cluster.workload.remove({ kind: 'PodDisruptionBudget', metadata: { name } });
  },
  'busy volume'(simulation): Undo {
    const db = simulation.cluster.workloads.apps.get('db');
    return db && keepBusy(simulation, claimOf(db, 0));
  },
  'busy mount'({ cluster }): Undo {
    const db = cluster.workloads.apps.get('db');
    if (db) cluster.kubelets.busyMounts.add(claimOf(db, 0));
    return () => cluster.kubelets.busyMounts.clear();
  },
  'pods stop slowly': ({ cluster }): Undo => during(cluster.kubelets, 'stopSlowly', true),
  'node plugin or runtime down'({ cluster, victim }, choice): Undo {
    if (cluster.isApiDown || victim.isDown || victim.silentSince !== undefined) return;
    cluster.kubelets.setDown(victim, oneOf(['node plugin', 'container runtime'] as const, choice));
    return () => cluster.kubelets.setDown(victim, undefined);
  },
  'another Node cordoned'({ cluster }): Undo {
    const other = !cluster.isApiDown && cluster.workload.get('Node', 'w-2-node');
    if (!other || other.spec.unschedulable) return;
    cluster.workload.patch(other, { spec: { unschedulable: true } });
    cluster.disturb();
    return () => void cluster.workload.patch(other, { spec: { unschedulable: null } });
  },
  'Node object deleted'({ cluster, victim }): Undo {
    const found = cluster.workload.get('Node', victim.nodeName);
    if (found && !cluster.isApiDown && cluster.apiName !== 'karpenter') cluster.workload.remove(found);
    cluster.disturb();
  },
  'kubelet cut off'({ cluster, victim }, choice): Undo {
    const instance = cluster.instances.get(oneOf([victim.name, 'cp-0', 'w-2'], choice));
    if (instance.silentSince !== undefined) return;
    cluster.silence(instance, true);
    cluster.disturb();
    // Its Lease has run out, and the node controller may or may not have noticed.
    if (choice % 2 && cluster.now === 0) {
      instance.silentSince = -45_000 - 1000 * choice;
      const renewTime = new Date(cluster.time(instance.silentSince)).toISOString();
      cluster.workload.patch({ kind: 'Lease', metadata: { name: instance.nodeName } }, { spec: { renewTime } });
    }
    return () => cluster.silence(instance, false);
  },
  'dead hosts come back'({ cluster, judge }, choice): Undo {
    for (const instance of cluster.instances.values()) {
      const found = cluster.workload.get('Node', instance.nodeName);
      if (instance.silentSince !== -Infinity || !found) continue;
      cluster.silence(instance, false);
      // The kubelet is up, and its network plugin is not.
      if (choice % 2) cluster.workload.patch(found, { status: { conditions: [condition('Ready', false)] } });
    }
    cluster.tick();
    judge.availability.afterTick();
  },
  // Karpenter ends a Node before its NodeClaim, so this is only for the deletions that the plugin begins.
  'controller leaves the Node': ({ world, scenario }): Undo =>
    void (world.controller.leavesNodes = !scenario.removesEmptyNodes),
  'guard taken off'({ cluster, victim }): Undo {
    const machine = cluster.machine(victim.name);
    // Once its deletion has begun, or is its owner's to begin, whoever takes the guard off means to.
    const isGoing = machine?.metadata.deletionTimestamp ?? machine?.metadata.annotations?.['kubectl-machine/preferred'];
    if (machine && !isGoing && hooksOf(machine, 'preTerminate').includes(GUARD)) {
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
  'successors do not join': ({ world: { pool } }): Undo => pool && during(pool, 'canJoin', false, true),
  'another Machine annotated'({ cluster, world }, choice): Undo {
    const other = world.pool && cluster.machine('w-2');
    // Once the size is being lowered, it is too late to notice.
    if (!other || cluster.now > 0) return;
    const annotate = (value: string | null) =>
      void cluster.management.patch(other, {
        metadata: { annotations: { [oneOf<string>(DELETE_FIRST[cluster.apiName], choice)]: value } },
      });
    annotate('1');
    return () => annotate(null);
  },
  'second operator': (simulation, choice): Undo => simulation.startRival(choice),
  suspension: (simulation, choice): Undo => simulation.suspend(choice),
  kill: ({ process }): Undo => process?.kill(),
  'Ctrl-C': ({ process }): Undo => process?.interrupt.abort(),
};
