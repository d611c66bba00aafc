import { condition, namespaced, ownerReference, type Raw } from '../../builders/object.ts';
import {
  type App,
  budgetOf,
  claimOf,
  hashKeyOf,
  homeOf,
  nodeNameOf,
  numbersPods,
  OWNERS,
  ownerOf,
  replicaSetOf,
  templateOf,
  volumeOf,
} from './apps.ts';
import type { Cluster } from './cluster.ts';
import { appNameOf, isActive, isFinished, isReady, isTerminating } from './pods.ts';

const MIRROR = 'kubernetes.io/config.mirror';
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

/** The controllers of applications and of their budgets, and the Eviction API. */
export class Workloads {
  readonly apps = new Map<string, App>();
  /** Told of each pod that an eviction is about to take. */
  onEvict = (_pod: Raw) => {};
  readonly #cluster: Cluster;
  /** By application: what controls its new pods, and the restart that made it so. */
  readonly #revisions = new Map<string, { owner?: Raw; hash?: string; restartedAt?: string }>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Its pods are running already. */
  add(app: App) {
    const { workload, kubelets } = this.#cluster;
    this.apps.set(app.name, app);
    this.#revise(app, app.kind && workload.put(ownerOf(app)));
    if (app.minAvailable !== undefined) workload.put(budgetOf(app));
    for (const [replica, machine] of app.on.entries()) {
      const claim = claimOf(app, replica);
      if (claim) workload.put(volumeOf(app, claim, nodeNameOf(machine)));
      kubelets.adopt(this.#create(app, replica, nodeNameOf(machine)), app);
    }
    if (app.hasBackup) {
      const job = { ...app, name: 'backup', labels: undefined };
      const backup = this.#podOf(job, 'backup-0', templateOf(app), namespaced('batch/v1', 'Job', 'backup'));
      const status = { phase: 'Succeeded', conditions: [condition('Ready', false)] };
      const metadata = { ...backup.metadata, labels: { app: 'backup' } };
      workload.put({ ...backup, metadata, spec: { ...backup.spec, nodeName: nodeNameOf(app.on[0]) }, status });
    }
    this.#report(app);
  }

  of(pod: Raw) {
    return this.apps.get(appNameOf(pod));
  }

  podsOf({ name }: App) {
    return this.#cluster.workload.all('Pod').filter((pod) => appNameOf(pod) === name);
  }

  /** A Job's pod that has done its work is not missing. One that died with its instance is, whatever it says. */
  readyCount(app: App) {
    const serves = (pod: Raw) => isReady(pod) && isActive(pod) && this.#cluster.instanceOn(pod.spec.nodeName).exists;
    return this.podsOf(app).filter((pod) => isFinished(pod) || serves(pod)).length;
  }

  mayEvict(pod: Raw) {
    return (this.#budgetSpentBy(pod)?.status.disruptionsAllowed ?? 1) > 0;
  }

  /** Does nothing when a budget refuses. */
  evict(pod: Raw) {
    const { workload } = this.#cluster;
    if (isTerminating(pod) || !this.mayEvict(pod)) return;
    const own = this.#budgetSpentBy(pod);
    if (own) workload.patch(own, { status: { disruptionsAllowed: own.status.disruptionsAllowed - 1 } });
    this.onEvict(pod);
    workload.delete(pod);
  }

  tick() {
    for (const app of this.apps.values()) {
      if (numbersPods(app)) this.#fillNumbers(app);
      else if (app.kind && app.kind !== 'DaemonSet') this.#scale(app);
      this.#report(app);
    }
  }

  /** A pod that is not Ready goes freely while its application has enough that are. */
  #budgetSpentBy(pod: Raw) {
    const isRunning = isActive(pod) && pod.status.phase === 'Running';
    const own = isRunning ? this.#cluster.workload.get('PodDisruptionBudget', appNameOf(pod)) : undefined;
    return own && (isReady(pod) || own.status.currentHealthy < own.status.desiredHealthy) ? own : undefined;
  }

  #revise(app: App, top: Raw | undefined, restartedAt?: string) {
    const hash = OWNERS[app.kind]?.['hasReplicaSets'] && `5d8f7c${this.#cluster.serial()}`;
    const owner = hash ? this.#cluster.workload.put(replicaSetOf(app, top, hash)) : top;
    this.#revisions.set(app.name, { owner, hash, restartedAt });
  }

  #podOf({ namespace = 'default' }: App, name: string, { metadata, spec }: Raw, owner: Raw | undefined): Raw {
    const cluster = this.#cluster;
    const identity = { name, namespace, uid: `pod-${cluster.serial()}`, creationTimestamp: cluster.timestamp() };
    return {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...metadata, ...identity, ...(owner && { ownerReferences: [ownerReference(owner)] }) },
      spec,
      status: { phase: 'Pending', conditions: [{ type: 'Ready', status: 'False' }] },
    };
  }

  #create(app: App, replica: number, nodeName?: string) {
    const { owner, hash } = this.#revisions.get(app.name);
    const { metadata, spec } = templateOf(app, replica);
    if (app.isStatic) {
      const mirror = { metadata: { ...metadata, annotations: { [MIRROR]: app.name } }, spec: { ...spec, nodeName } };
      const { workload } = this.#cluster;
      return workload.put(this.#podOf(app, `${app.name}-${nodeName}`, mirror, workload.get('Node', nodeName)));
    }
    const name = `${owner?.metadata.name ?? app.name}-${numbersPods(app) ? replica : `p${this.#cluster.serial()}`}`;
    const labels = { ...metadata.labels, ...(hash && { [hashKeyOf(app)]: hash }) };
    const template = { metadata: { labels }, spec: { ...spec, nodeName } };
    return this.#cluster.workload.put(this.#podOf(app, name, template, owner));
  }

  /** A pod's successor takes its name, so it comes only once that pod is gone. */
  #fillNumbers(app: App) {
    const { workload } = this.#cluster;
    for (const replica of app.on.keys()) {
      const disk = app.storage === 'local, rebuilt' && workload.get('PersistentVolume', claimOf(app, replica));
      const isLost = disk && !this.#cluster.instanceOn(homeOf(disk)).exists;
      if (isLost) workload.remove(disk);
      if (!workload.get('Pod', `${app.name}-${replica}`)) this.#create(app, replica);
    }
  }

  /** A rolling restart adds a pod first, and takes an old one only while enough are left. */
  #scale(app: App) {
    const { workload } = this.#cluster;
    const top = workload.get(app.kind, app.name);
    const restartedAt = top.spec.template.metadata.annotations?.[RESTARTED_AT];
    if (restartedAt !== this.#revisions.get(app.name).restartedAt) this.#revise(app, top, restartedAt);
    const { uid } = this.#revisions.get(app.name).owner.metadata;
    const pods = this.podsOf(app).filter((pod) => !isTerminating(pod));
    const current = pods.filter(({ metadata }) => metadata.ownerReferences[0].uid === uid);
    const outdated = pods.filter((pod) => !current.includes(pod));
    const spare = outdated.length + current.filter(isReady).length - app.on.length;
    if (spare > 0 && outdated.length > 0) workload.delete(outdated.find((pod) => !isReady(pod)) ?? outdated[0]);
    // A Job counts the pods that have finished, even once they are deleted.
    const isOver = app.kind === 'Job' && top.status.succeeded > 0;
    for (let count = current.length; count < app.on.length && !isOver; count++) this.#create(app, count);
  }

  #report(app: App) {
    const { workload } = this.#cluster;
    const pods = this.podsOf(app);
    const ready = pods.filter((pod) => isReady(pod) && isActive(pod)).length;
    const update = (kind: string, status: Raw) => {
      const found = workload.get(kind, app.name);
      if (found && Object.keys(status).some((key) => found.status[key] !== status[key])) {
        workload.patch(found, { status });
      }
    };
    if (app.kind !== 'Job') update(app.kind, { readyReplicas: ready, availableReplicas: ready });
    else if (pods.some(isFinished)) update('Job', { succeeded: 1 });
    update('PodDisruptionBudget', { currentHealthy: ready, disruptionsAllowed: Math.max(0, ready - app.minAvailable) });
  }
}
