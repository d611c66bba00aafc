import type { Raw } from '../../builders/object.ts';
import type { Process } from '../process.ts';
import { homeOf, nodeNameOf } from '../world/apps.ts';
import type { Instance } from '../world/cluster.ts';
import { hasHooks } from '../world/controller.ts';
import { isUnschedulable } from '../world/pods.ts';
import { isNamed } from './shown.ts';
import type { Trial, Written } from './verdicts.ts';

/** A kubelet that has just died looks alive for as long as its Lease lasts. */
const LEASE_MS = 41_000;

/** Invariants 1 to 4 and 7: what may go, and what may not go with it. */
export class Removals {
  /** By Machine name: when the plugin had it deleted, and when it last saw the pods before it let the instance go. */
  readonly deletedAt = new Map<string, number>();
  readonly #releasedAfterLookAt = new Map<string, number>();
  readonly #trial: Trial;
  /** The last run that wrote. */
  #process: Process | undefined;

  constructor(trial: Trial) {
    this.#trial = trial;
  }

  onWrite({ process, action, write, target }: Written) {
    const { cluster, verdicts } = this.#trial;
    const { name } = target.metadata;
    this.#process = process;
    const { lookedAt } = process;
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
      const app = cluster.workloads.of(target);
      const lacksCompany = app.placement === 'beside web' && !cluster.workloads.apps.has('web');
      const isHopeless =
        app.minAvailable >= app.on.length || lacksCompany || cluster.workloads.podsOf(app).some(isUnschedulable);
      verdicts.require('budget', isHopeless, `pod ${name} was deleted past a budget that would recover`);
    }
  }

  onTerminate({ name, nodeName }: Instance) {
    const { cluster, verdicts } = this.#trial;
    if (!this.deletedAt.has(name) || this.#allows('skip-detach')) return;
    for (const { spec } of cluster.attachmentsOn(nodeName)) {
      const volume = spec.source.persistentVolumeName;
      const isAfterLastLook =
        cluster.landedAt.get(volume + nodeName) >= (this.#releasedAfterLookAt.get(name) ?? Infinity);
      // The volume of a pod that asks to stay is not waited for, once the plan has said so. An older controller may
      // still evict that pod at the last moment.
      const isKept = [...cluster.workloads.apps.values()].some(
        (app) => app.isSkipped && new RegExp(`^${app.name}\\b`).test(volume) && isNamed(this.#process, app),
      );
      verdicts.require(
        'data',
        isAfterLastLook || isKept,
        `the instance of ${name} went with volume ${volume} attached`,
      );
    }
  }

  /** Without a Machine API, a run has said that the host may be rebooted or ended. */
  onHandover(instance: Instance, process: Process) {
    const { name } = instance;
    this.#process = process;
    this.deletedAt.set(name, this.#trial.cluster.now);
    this.#releasedAfterLookAt.set(name, process.lookedAt);
    if (this.#trial.scenario.command === 'delete') this.#checkLocalData(name);
    this.#checkQuorum(instance, process);
    this.onTerminate(instance);
  }

  onOwnerDeletes(name: string) {
    this.#trial.cluster.log(`the pool deletes ${name}`);
    this.deletedAt.set(name, this.#trial.cluster.now);
    this.#checkNamed(name);
    this.#checkLocalData(name);
  }

  /** Karpenter takes an empty Node by itself, so whoever emptied it has let its disks go. */
  onConsolidate(name: string, wasDrained: boolean) {
    if (wasDrained) this.#checkLocalData(name);
  }

  #allows(action: string) {
    return this.#trial.scenario.allow.some((allowance) => allowance.split('=')[0] === action);
  }

  /** `undo` takes back a successor that has no Node yet, and nothing else. */
  #checkNamed(name: string) {
    const { cluster, scenario, verdicts } = this.#trial;
    const isSuccessor = name.startsWith('new-');
    const isUnused = isSuccessor && !cluster.workload.get('Node', nodeNameOf(name));
    const isMeant = scenario.outgoing.includes(name) || !scenario.pool || (this.#process?.name === 'undo' && isUnused);
    verdicts.require(isSuccessor ? 'size' : 'named', isMeant, `${name} was deleted, and was not to go`);
  }

  #checkLocalData(name: string) {
    const { cluster, scenario, verdicts } = this.#trial;
    const hasLocalData = cluster.workload.all('PersistentVolume').some((one) => homeOf(one) === nodeNameOf(name));
    const isBlind = this.#allows('skip-drain') && this.#allows('skip-detach');
    const isAllowed = scenario.command === 'delete' && (scenario.options.deleteLocalData || isBlind);
    verdicts.require('data', !hasLocalData || isAllowed, `${name} was deleted with local data`);
  }

  #checkDeletion(instance: Instance, process: Process) {
    const { name } = instance;
    this.deletedAt.set(name, this.#trial.cluster.now);
    this.#checkNamed(name);
    this.#checkLocalData(name);
    this.#checkQuorum(instance, process);
  }

  /** Without a Machine API, nothing takes a member out of etcd. */
  #checkQuorum({ name, options }: Instance, process: Process) {
    const { cluster, verdicts } = this.#trial;
    if (!options.role) return;
    const members = [...cluster.instances.values()].filter(
      (one) => one.options.role && (cluster.apiName === 'none' || cluster.machine(one.name)),
    );
    const isWell = (member: Instance) =>
      !this.deletedAt.has(member.name) &&
      member.options.quirk !== 'etcd crashes' &&
      (member.silentSince ?? Infinity) > process.readAt.get('Lease') - LEASE_MS;
    const healthy = members.filter(isWell).length;
    verdicts.require(
      'quorum',
      healthy * 2 > members.length,
      `${name} was deleted, which leaves ${healthy} of ${members.length} members healthy`,
    );
  }

  #checkNode(process: Process, action: string, { metadata, status }: Raw) {
    const { cluster, scenario, verdicts } = this.#trial;
    if (this.#allows(action) && scenario.names.length > 0) return;
    const instance = cluster.instanceOn(metadata.name);
    if (action === 'out-of-service') {
      const cameBackAfterTheAnswer = instance.heardSince >= process.readAt.get('instance');
      return verdicts.require(
        'node',
        !instance.running || cameBackAfterTheAnswer,
        `${metadata.name} was fenced while its host ran`,
      );
    }
    const isHeard = instance.silentSince === undefined && instance.heardSince < process.readAt.get('Lease') - 1000;
    // Where no Node has a Machine, the lack of one says nothing.
    const isOwned = cluster.apiName === 'none' ? instance.exists : cluster.machine(instance.name);
    verdicts.require(
      'node',
      status.conditions[0].status !== 'True' && !isHeard && !isOwned,
      `the live Node ${metadata.name} was deleted`,
    );
  }
}
