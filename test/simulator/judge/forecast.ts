import type { Raw } from '../../builders/object.ts';
import type { Process } from '../process.ts';
import { type App, nodeNameOf } from '../world/apps.ts';
import { isActive, isCrashing, isReady, isTerminating, isUnschedulable } from '../world/pods.ts';
import { isNamed } from './shown.ts';
import type { Trial } from './verdicts.ts';

/** From a look to the first write that rests on it. */
const LOOK_MS = 1000;

/** Invariant 10. It compares what a run showed with what the scheduler and the kubelets then do. */
export class Forecast {
  readonly #trial: Trial;
  /** When each run turned to each Machine, which is its last chance to look. */
  readonly #turns = new Map<Process, Map<string, number>>();
  /** The last move of each application. */
  readonly #moves = new Map<App, { process: Process; machine: string }>();
  /** Those that were said to lack room, by any run that moved them. */
  readonly #lackRoom = new Set<App>();
  /** By application, the Machine that last lost one of its Ready pods. */
  readonly #servedFrom = new Map<App, string>();
  /** By uid, since when a pod has had no Node to go to, or has crashed. */
  readonly #failingSince = new Map<string, number>();

  constructor(trial: Trial) {
    this.#trial = trial;
  }

  onTurn(process: Process, machine: string) {
    const turns = this.#turns.get(process) ?? new Map();
    this.#turns.set(process, turns.set(machine, turns.get(machine) ?? this.#trial.cluster.now));
  }

  onMove(app: App | undefined, process: Process, machine: string) {
    if (!this.#isForecast(app)) return;
    this.#moves.set(app, { process, machine });
    if (isNamed(process, app, ['room'])) this.#lackRoom.add(app);
  }

  onPodTaken(pod: Raw, process: Process, machine: string) {
    const { cluster, scenario, verdicts } = this.#trial;
    const app = cluster.workloads.of(pod);
    if (!this.#isForecast(app) || !isActive(pod)) return;
    this.onMove(app, process, machine);
    if (isReady(pod)) this.#servedFrom.set(app, machine);
    const isLast = app.kind && app.kind !== 'Job' && isReady(pod) && cluster.workloads.readyCount(app) === 1;
    const { waitForApps = true, parallel = 1 } = scenario.options;
    const isInHaste = scenario.outgoing.length > 1 && (!waitForApps || parallel > 1);
    // An application of one pod that was down at the prompt has no other way to move.
    const wasDown = app.on.length === 1 && !process.proposals.at(-1).serving.includes(app);
    const isForeseen = isNamed(process, app, ['apps']) || isInHaste || wasDown || this.#isSurprise(process, machine);
    verdicts.require(
      'forecast',
      !isLast || isForeseen,
      `${app.name} lost its last Ready pod, and the plan had not said so`,
    );
  }

  /** The plugin has the Machine deleted. */
  onDeletion(process: Process, machine: string) {
    const { cluster, scenario, verdicts } = this.#trial;
    for (const pod of cluster.podsOn(nodeNameOf(machine)).filter(isActive)) {
      const app = cluster.workloads.of(pod);
      const stays = app.isSkipped && ['v1beta1', 'v1beta2', 'karpenter'].includes(cluster.apiName);
      verdicts.require(
        'forecast',
        !stays || !this.#isForecast(app) || isNamed(process, app),
        `${app.name} dies with ${machine}, and the plan had not said so`,
      );
    }
    if (scenario.options.waitForApps === false) return;
    for (const [app, from] of this.#servedFrom) {
      const hasFailed = (pod: Raw) => this.#failingSince.get(pod.metadata.uid) < cluster.now - 3 * LOOK_MS;
      const wasToMove = from === machine && !this.#lackRoom.has(app);
      const isStuck = wasToMove && cluster.workloads.podsOf(app).filter(isActive).some(hasFailed);
      verdicts.require(
        'forecast',
        !isStuck,
        `${machine} was deleted while ${app.name}, which was to move, had failed to start`,
      );
    }
  }

  afterTick() {
    const { cluster, verdicts } = this.#trial;
    const pods = cluster.workload.all('Pod');
    for (const pod of pods) {
      const { uid } = pod.metadata;
      if (!isUnschedulable(pod) && !isCrashing(pod)) this.#failingSince.delete(uid);
      else if (!this.#failingSince.has(uid)) this.#failingSince.set(uid, cluster.now);
    }
    // A pod may have to wait for the one that it replaces, or for one that it has to be near.
    const isSettling = (pod: Raw) => isTerminating(pod) || (pod.status.phase === 'Pending' && !isUnschedulable(pod));
    for (const pod of pods.some(isSettling) ? [] : pods.filter(isUnschedulable)) {
      const app = cluster.workloads.of(pod);
      const move = this.#moves.get(app);
      if (!move || this.#failingSince.get(pod.metadata.uid) === cluster.now) continue;
      const isForeseen = this.#lackRoom.has(app) || this.#isSurprise(move.process, move.machine);
      verdicts.require(
        'forecast',
        isForeseen,
        `a pod of ${app.name} has no Node to go to, and the plan had not said so`,
      );
    }
  }

  /** A pod that arrives during a drain is covered by that drain, and with `--allow skip-drain` any pod may die. */
  #isForecast(app: App | undefined) {
    const { apps, allow, command } = this.#trial.scenario;
    return apps.includes(app) && !(command === 'delete' && allow.includes('skip-drain'));
  }

  /** The cluster changed after the last look, or the run was not told all. No released role grants CSINodes. */
  #isSurprise(process: Process, machine: string) {
    const turn = this.#turns.get(process)?.get(machine) ?? -Infinity;
    const { cluster } = this.#trial;
    return (
      (cluster.disturbedAt > -Infinity && cluster.disturbedAt >= turn - LOOK_MS) || process.refusedKinds.has('CSINode')
    );
  }
}
