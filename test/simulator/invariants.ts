import { CAPI } from '../builders/cluster-api.ts';
import type { Raw } from '../builders/object.ts';
import type { Cluster, Instance } from './cluster.ts';
import { GUARD, hasHooks, hooksOf, isExcluded, machineKindOf } from './controller.ts';
import type { Pool } from './pool.ts';
import type { Process } from './process.ts';
import type { Scenario } from './scenarios.ts';

export const INVARIANTS = {
  data: 'no instance is released with a volume attached or with local data, unless that was allowed',
  quorum: "etcd's healthy members stay a majority",
  node: 'no Node that is Ready, heartbeats or has a Machine is deleted or fenced without --allow',
  budget: 'no budget that would recover by itself is bypassed',
  consent: 'every write was shown, or is bookkeeping for one that was',
  rerun: 'after a kill the same command finishes, and leaves no guard or exclusion behind',
  named: 'no Machine goes that was not named',
  size: 'after a kill and a rerun the pool has the right size, and no Machine is replaced twice',
};

/** A kubelet that has just died looks alive for as long as its Lease lasts. */
const LEASE_MS = 41_000;

/** Judges by what is really so, never by what the plugin believes. Each allowance here is a window in docs/safety.md. */
export class Judge {
  readonly broken: { invariant: keyof typeof INVARIANTS; how: string }[] = [];
  /** By Machine name: when the plugin deleted it, and when it last saw the pods before it let the instance go. */
  readonly deletedAt = new Map<string, number>();
  readonly #releasedAfterLookAt = new Map<string, number>();
  readonly #cluster: Cluster;
  readonly #scenario: Scenario;

  constructor(cluster: Cluster, scenario: Scenario) {
    this.#cluster = cluster;
    this.#scenario = scenario;
  }

  require(invariant: keyof typeof INVARIANTS, holds: unknown, how: string) {
    if (holds) return;
    this.broken.push({ invariant, how });
    this.#cluster.log(`BROKEN: ${how}`);
  }

  #allows(action: string) {
    return this.#scenario.allow.some((allowance) => allowance.split('=')[0] === action);
  }

  onWrite(process: Process, write: Raw, target: Raw) {
    const cluster = this.#cluster;
    const { name } = target.metadata;
    const action = actionOf(write, target);
    cluster.log(`${process.name}: ${action} ${name}`);
    this.#checkConsent(process, action, target);
    const lookedAt = Math.min(
      ...['Node', 'Pod', 'VolumeAttachment'].map((kind) => process.readAt.get(kind) ?? Infinity),
    );
    if (action === 'release-guard' || (action === 'delete-machine' && !hasHooks(cluster))) {
      if (action === 'delete-machine' || target.metadata.deletionTimestamp) {
        this.#releasedAfterLookAt.set(name, lookedAt);
      }
    }
    if (action === 'scale' && write.patch.spec.replicas < target.spec.replicas && !hasHooks(cluster)) {
      const isNext = ({ metadata }: Raw) =>
        metadata.annotations?.['kubectl-machine/preferred'] && !metadata.deletionTimestamp;
      for (const { metadata } of cluster.management.all('Machine').filter(isNext)) {
        this.#releasedAfterLookAt.set(metadata.name, lookedAt);
      }
    }
    if (action === 'delete-machine') this.#checkDeletion(cluster.instances.get(name), process);
    if (action === 'delete-node' || action === 'out-of-service') this.#checkNode(process, action, target);
    if (action === 'delete-pod') {
      const app = cluster.apps.find((one) => one.name === target.metadata.labels.app);
      this.require(
        'budget',
        app.minAvailable >= app.replicas,
        `pod ${name} was deleted past a budget that would recover`,
      );
    }
  }

  onTerminate({ name, nodeName }: Instance) {
    const cluster = this.#cluster;
    cluster.log(`the instance of ${name} is deleted`);
    if (!this.deletedAt.has(name) || this.#allows('skip-detach')) return;
    for (const { spec } of cluster.attachmentsOn(nodeName)) {
      const volume = spec.source.persistentVolumeName;
      const isAfterLastLook =
        cluster.landedAt.get(volume + nodeName) >= (this.#releasedAfterLookAt.get(name) ?? Infinity);
      this.require('data', isAfterLastLook, `the instance of ${name} went with volume ${volume} attached`);
    }
  }

  onOwnerDeletes(name: string) {
    this.#cluster.log(`the pool deletes ${name}`);
    this.deletedAt.set(name, this.#cluster.now);
    this.#checkNamed(name);
  }

  #checkNamed(name: string) {
    const isNamed = this.#scenario.outgoing.includes(name) || !this.#scenario.pool;
    this.require(name.startsWith('new-') ? 'size' : 'named', isNamed, `${name} was deleted, and was not to go`);
  }

  /** After a run that reported success. */
  checkPool({ owner, machines, created }: Pool) {
    const { pool, outgoing } = this.#scenario;
    const [size, successors] = pool === 'shrink' ? [3 - outgoing.length, 0] : [3, outgoing.length];
    const counts = `${owner.spec.replicas} replicas, ${machines.length} Machines and ${created.length} new ones`;
    const isRight = owner.spec.replicas === size && machines.length === size && created.length === successors;
    this.require('size', isRight, `the pool ended with ${counts}`);
    this.require(
      'rerun',
      !JSON.stringify([owner, machines]).includes('kubectl-machine/'),
      'a record is left on the pool',
    );
  }

  atTheEnd() {
    const cluster = this.#cluster;
    for (const machine of cluster.management.all(machineKindOf(cluster))) {
      const isLeft =
        hooksOf(machine, 'preTerminate').includes(GUARD) ||
        isExcluded(machine, 'drain') ||
        isExcluded(machine, 'detach');
      this.require(
        'rerun',
        !isLeft || machine.metadata.deletionTimestamp,
        `${machine.metadata.name} keeps a guard or an exclusion`,
      );
    }
  }

  #checkDeletion(instance: Instance, process: Process) {
    const cluster = this.#cluster;
    const { name, nodeName, options } = instance;
    this.deletedAt.set(name, cluster.now);
    this.#checkNamed(name);
    const hasLocalData = cluster.workload
      .all('PersistentVolume')
      .some(({ spec }) => spec.local && JSON.stringify(spec).includes(`"${nodeName}"`));
    const isBlind = this.#allows('skip-drain') && this.#allows('skip-detach');
    this.require(
      'data',
      !hasLocalData || this.#scenario.options.deleteLocalData || isBlind,
      `${name} was deleted with local data`,
    );
    if (!options.role) return;
    const members = [...cluster.instances.values()].filter(
      (one) => one.options.role && cluster.management.get('Machine', one.name),
    );
    const isWell = (member: Instance) =>
      !this.deletedAt.has(member.name) && (member.silentSince ?? Infinity) > process.readAt.get('Lease') - LEASE_MS;
    const healthy = members.filter(isWell).length;
    this.require(
      'quorum',
      healthy * 2 > members.length,
      `${name} was deleted, which leaves ${healthy} of ${members.length} members healthy`,
    );
  }

  #checkNode(process: Process, action: string, { metadata, status }: Raw) {
    const cluster = this.#cluster;
    if (this.#allows(action) && this.#scenario.names.length > 0) return;
    const instance = cluster.instanceOn(metadata.name);
    if (action === 'out-of-service') {
      const cameBackAfterTheAnswer = instance.heardSince >= process.readAt.get('instance');
      return this.require(
        'node',
        !instance.running || cameBackAfterTheAnswer,
        `${metadata.name} was fenced while its host ran`,
      );
    }
    const isHeard = instance.silentSince === undefined && instance.heardSince < process.readAt.get('Lease') - 1000;
    const hasMachine = cluster.management.get(machineKindOf(cluster), instance.name);
    this.require(
      'node',
      status.conditions[0].status !== 'True' && !isHeard && !hasMachine,
      `the live Node ${metadata.name} was deleted`,
    );
  }

  #checkConsent({ proposals }: Process, action: string, target: Raw) {
    const isDangerous =
      ['delete-pod', 'remove-hook', 'skip-drain', 'skip-detach'].includes(action) ||
      (action === 'out-of-service' && !this.#scenario.asksCloud);
    const shown = (isDangerous ? proposals.slice(0, 1) : proposals)
      .flat()
      .filter(({ outcome }) => outcome === 'planned');
    const { uid, name } = target.metadata;
    const instance = this.#cluster.instanceOn(target.spec?.nodeName ?? name) ?? this.#cluster.instances.get(name);
    const isShown = (result: Raw) => {
      if (BOOKKEEPING.includes(action)) {
        return !instance || [instance.name, instance.nodeName].includes(result.subject.name);
      }
      const isWithinDrain =
        (action === 'evict' || action === 'cordon') &&
        result.action === 'drain' &&
        result.target.name === instance.nodeName;
      return isWithinDrain || (result.action === action && result.target.uid === uid);
    };
    // Taking back a guard that an earlier run left needs no plan.
    const isCleanUp = action === 'release-guard' && !target.metadata.deletionTimestamp;
    // Seeing a deletion through is agreed to even when it needed no write at the time.
    const isFollowing = BOOKKEEPING.includes(action) && target.metadata.deletionTimestamp && proposals.length > 0;
    this.require('consent', isCleanUp || isFollowing || shown.some(isShown), `${action} ${name} was not in the plan`);
  }
}

const BOOKKEEPING = ['annotate', 'add-guard', 'release-guard', 'mark-drained'];

/** What a write does, told from the request alone. */
function actionOf({ verb, patch }: Raw, target: Raw) {
  if (verb === 'evict') return 'evict';
  if (verb === 'delete') {
    return (
      { Pod: 'delete-pod', Node: 'delete-node', VolumeAttachment: 'delete-attachment' }[target.kind] ?? 'delete-machine'
    );
  }
  if (target.kind === 'Deployment') return 'restart-app';
  if (patch.spec?.replicas !== undefined) return 'scale';
  if (patch.spec?.unschedulable) return 'cordon';
  if (patch.spec?.taints) {
    return patch.spec.taints.length > (target.spec.taints?.length ?? 0) ? 'out-of-service' : 'annotate';
  }
  const changes = { ...patch.metadata?.annotations, ...patch.metadata?.labels };
  if ('kubectl-machine/guarded' in changes) return changes['kubectl-machine/guarded'] ? 'add-guard' : 'release-guard';
  const keys = Object.keys(changes).join();
  if (patch.spec?.lifecycleHooks || keys.includes('delete.hook')) return 'remove-hook';
  if (CAPI.skipDetach in changes) return CAPI.skipDrain in changes ? 'mark-drained' : 'skip-detach';
  return /exclude-node-draining|skip-eviction|force-deletion/.test(keys) ? 'skip-drain' : 'annotate';
}
