import { parseAllowance } from '../../src/model/action.ts';
import { OperatorError } from '../../src/model/errors.ts';
import { Stopped } from '../../src/reconcile/deadline.ts';
import { removeMachines } from '../../src/reconcile/operations/remove/remove.ts';
import { repair } from '../../src/reconcile/operations/repair.ts';
import { MACHINE_APIS } from '../builders/fleet.ts';
import type { Raw } from '../builders/object.ts';
import { poolKindOf, scalable } from '../builders/pool.ts';
import { requestFor } from '../unit/support/offline.ts';
import { MISHAPS } from './adversary.ts';
import { Cluster, type Instance } from './cluster.ts';
import { Controller, hooksOf, liftHook, machineKindOf } from './controller.ts';
import { Judge } from './invariants.ts';
import { Pool } from './pool.ts';
import { type Conditions, Process } from './process.ts';
import type { Mishap, Scenario } from './scenarios.ts';

const TICK_MS = 900;
const HOOK_MS = 8000;
const TROUBLED_TIMEOUT_MS = 45_000;
const CALM_TIMEOUT_MS = 200_000;

/** The real planner and runner, against a cluster in memory and one scenario's mishaps. */
export class Simulation {
  readonly scenario: Scenario;
  readonly cluster: Cluster;
  readonly controller: Controller;
  readonly pool: Pool;
  readonly judge: Judge;
  /** The Machine that most mishaps befall. */
  readonly victim: Instance;
  readonly conditions: Conditions = {
    forbidden: new Set(),
    lagMs: 0,
    skewMs: 0,
    lostReplies: 0,
    isCutOff: false,
    isWrongCluster: false,
    isWrongAccount: false,
  };
  process: Process | undefined;
  #pending: Mishap[];
  readonly #endings = new Set<() => void>();
  readonly #rivals: { names: string[]; done: Promise<unknown> }[] = [];
  #writes = 0;
  #suspension: Promise<void> | undefined;

  constructor(scenario: Scenario) {
    this.scenario = scenario;
    this.#pending = scenario.mishaps;
    this.cluster = clusterFor(scenario);
    this.victim = this.cluster.instances.get(scenario.outgoing[0] ?? 'w-0');
    this.judge = new Judge(this.cluster, scenario);
    this.pool = new Pool(this.cluster, (name) => this.judge.onOwnerDeletes(name));
    this.controller = new Controller(this.cluster, (instance) => this.judge.onTerminate(instance));
  }

  /** Runs the command through the mishaps, then ends them and runs it again. */
  run() {
    const { cluster, scenario, judge } = this;
    this.#strike(({ when }) => when['atMs'] === 0);
    for (const mishap of this.#pending.filter(({ when }) => 'atMs' in when)) {
      cluster.clock.after(mishap.when['atMs'], () => this.#strike((one) => one === mishap));
    }
    this.#tick();
    return cluster.clock.runUntil(
      (async () => {
        const first = await this.#start(
          'first run',
          scenario.names,
          TROUBLED_TIMEOUT_MS * (scenario.pool ? scenario.outgoing.length : 1),
          true,
        );
        this.#pending = [];
        await Promise.all(this.#rivals.map(({ done }) => done));
        for (const end of this.#endings) end();
        this.conditions.lostReplies = 0;
        const isOver =
          first !== 'killed' && !first.stopped && first.blindSpots.length === 0 && this.#rivals.length === 0;
        const didNothing = this.#writes === 0 && this.#rivals.length === 0;
        let last = first;
        if (!isOver && !didNothing) {
          await cluster.clock.sleep(5 * TICK_MS);
          for (const { names } of this.#rivals) await this.#start('rival again', names, CALM_TIMEOUT_MS);
          // Once the pool's record is off, the work is done, and the same command would be a new request.
          const isEnded =
            this.pool.created.length > 0 && !this.pool.owner.metadata.annotations?.['kubectl-machine/pool'];
          const [name, names] = isEnded ? ['plain delete', scenario.outgoing] : ['rerun', scenario.names];
          last = await this.#start(name, names, CALM_TIMEOUT_MS);
          // A pod that was moved onto a later Machine of the batch is in the next plan, if it has to be deleted again.
          for (let left = scenario.outgoing.length; left > 1 && says(last, 'was not in the plan'); left--) {
            last = await this.#start(name, names, CALM_TIMEOUT_MS);
          }
        }
        if (isOver || !didNothing) this.#checkEnd(last as Raw);
        judge.atTheEnd();
        return {
          broken: judge.broken,
          trace: cluster.trace,
          outcome: first === 'killed' ? first : (first.stopped ?? 'done'),
        };
      })(),
    );
  }

  /** Somebody deletes the same Machine, or another member of the control plane. */
  startRival(choice: number) {
    const { names, command } = this.scenario;
    if (command !== 'delete' || this.scenario.pool || this.#rivals.length > 0) return;
    const own = this.victim.options.role && choice % 3 ? ['cp-2'] : names;
    this.#rivals.push({ names: own, done: this.#start('rival', own, TROUBLED_TIMEOUT_MS) });
  }

  /** The next write is held up for long enough that a guard is taken off, and somebody else gets a deletion in. */
  suspend(choice: number) {
    MISHAPS['guard taken off'](this);
    this.startRival(1 + 3 * choice);
    this.#suspension = this.cluster.clock.sleep(1000 * (choice % 6));
  }

  #tick() {
    const { cluster, controller } = this;
    cluster.clock.after(TICK_MS, () => {
      cluster.tick();
      controller.tick();
      this.pool.tick();
      for (const machine of cluster.management.all(machineKindOf(cluster))) {
        if (cluster.time() < Date.parse(machine.metadata.deletionTimestamp ?? '2100') + HOOK_MS) continue;
        for (const when of ['preDrain', 'preTerminate'] as const) {
          if (hooksOf(machine, when).includes('backup')) liftHook(cluster, machine, when, 'backup');
        }
      }
      this.#tick();
    });
  }

  #strike(isTime: (mishap: Mishap) => boolean) {
    const due = this.#pending.filter(isTime);
    this.#pending = this.#pending.filter((mishap) => !due.includes(mishap));
    for (const { what, choice, forMs } of due) {
      this.cluster.log(`mishap: ${what}`);
      const undo = MISHAPS[what](this, choice);
      if (!undo) continue;
      const end = () => this.#endings.delete(end) && (this.cluster.log(`over: ${what}`), undo());
      this.#endings.add(end);
      if (forMs < Infinity) this.cluster.clock.after(forMs, end);
    }
  }

  async #start(name: string, names: string[], timeoutMs: number, isTroubled = false): Promise<Raw | 'killed'> {
    const { scenario, cluster } = this;
    const process = new Process(name, cluster, this.conditions, {
      beforeWrite: () => {
        if (!isTroubled) return;
        const nth = ++this.#writes;
        this.#strike(({ when }) => when['before'] === nth);
        return this.#suspension;
      },
      onWrite: (...write) => this.judge.onWrite(...write),
      afterWrite: () => isTroubled && this.#strike(({ when }) => when['after'] <= this.#writes),
    });
    if (isTroubled) this.process = process;
    const request = requestFor({ names, allNamespaces: false, ignoreNotFound: !isTroubled, stuckAfterMs: 30_000 });
    const setting = process.setting(request, scenario.asksCloud);
    const options = {
      dryRun: false,
      timeoutMs,
      allow: scenario.allow.map(parseAllowance),
      instancesGone: [],
      maxDisruptions: 5,
      waitForApps: true,
      pool: name === 'plain delete' ? undefined : scenario.pool,
      ...scenario.options,
    } as never;
    const running =
      scenario.command === 'repair'
        ? repair(setting, options)
        : removeMachines(setting, scenario.command as 'delete', options);
    const ended = await Promise.race([
      process.killed,
      running.catch((error) => {
        if (!(error instanceof OperatorError || error instanceof Stopped)) throw error;
        return { stopped: 'could not run', notes: [{ text: error.message }], blindSpots: [] };
      }),
    ]);
    const stops = ended['preflights']?.flatMap(({ items }) => items).filter(({ verdict }) => verdict === 'stop') ?? [];
    const why = [...stops, ...(ended['notes'] ?? [])].map(({ text }) => text).join(' ');
    cluster.log(`${name}: ${ended === 'killed' ? ended : `${ended.stopped ?? 'done'}. ${why}`}`);
    return ended;
  }

  /** Once all is calm, the command finishes, or its preflight says why not. */
  #checkEnd(report: Raw) {
    const { stopped, preflights = [], results = [] } = report;
    const { cluster, scenario, judge } = this;
    const isRefusedAtOnce =
      stopped === 'refused' &&
      preflights.some(({ passed }) => !passed) &&
      results.every(({ outcome, action }) => outcome === 'skipped' || action === 'release-guard');
    const wasMoved = cluster.management.all(machineKindOf(cluster)).length === 0;
    // A volume that is still attached keeps its Node, until the operator allows that too. Whether it may be there is
    // for the invariant `data` to say.
    const keepsVolume = (name: string) => cluster.attachmentsOn(cluster.instances.get(name).nodeName).length > 0;
    const needsFlag = says(report, '--allow delete-node') && scenario.outgoing.some(keepsVolume);
    judge.require('rerun', !stopped || isRefusedAtOnce || needsFlag || wasMoved, `the rerun ended with "${stopped}"`);
    if (scenario.command !== 'delete' || wasMoved) return;
    if (scenario.pool && !stopped) judge.checkPool(this.pool);
    for (const name of scenario.outgoing) {
      const machine = cluster.management.get(machineKindOf(cluster), name);
      const isLeft = machine ?? cluster.workload.get('Node', cluster.instances.get(name).nodeName);
      judge.require('rerun', stopped || !isLeft, `it reported success, and ${isLeft?.kind} ${name} is left`);
    }
  }
}

const says = (report: Raw | 'killed', words: string) => report['notes']?.some(({ text }) => text.includes(words));

function clusterFor({ api, command, pool, outgoing: names, hooks, apps }: Scenario) {
  const member = {
    role: 'control-plane',
    ...(api.startsWith('v1beta') && { preTerminateHooks: { 'kcp-cleanup': '' } }),
  } as const;
  const machines: Raw = { 'w-0': {}, 'w-1': {}, 'w-2': command === 'repair' ? { node: { ready: 'Unknown' } } : {} };
  if (names[0] === 'cp-1') Object.assign(machines, { 'cp-1': member, 'cp-2': member });
  const first = machines[names[0] ?? 'w-0'];
  machines[names[0] ?? 'w-0'] = {
    ...first,
    ...hooks,
    preTerminateHooks: { ...first.preTerminateHooks, ...hooks.preTerminateHooks },
  };
  const { namespace } = MACHINE_APIS[api];
  const owner = pool && scalable(api, poolKindOf(api), 3, { namespace });
  const set = owner?.kind === 'MachineDeployment' ? scalable(api, 'MachineSet', 3, { namespace, owner }) : owner;
  if (set) for (const options of Object.values<Raw>(machines)) options.owner = set;
  const cluster = new Cluster(api, machines, (fleet) => {
    if (command === 'repair') fleet.orphan('orphan');
    if (set) fleet.manage(...new Set([owner, set]));
  });

  const home = command === 'repair' ? 'w-2-node' : `${names[0]}-node`;
  cluster.addApp({ name: 'web', replicas: 3, minAvailable: 2 }, [
    command === 'repair' ? 'w-0-node' : home,
    apps.includes('second web') && command !== 'repair' ? home : 'w-1-node',
    'w-1-node',
  ]);
  if (apps.includes('db') || command === 'repair') cluster.addApp({ name: 'db', replicas: 1, hasVolume: true }, [home]);
  if (apps.includes('ledger')) cluster.addApp({ name: 'ledger', replicas: 1, minAvailable: 1 }, [home]);
  if (apps.includes('local')) cluster.addApp({ name: 'local', replicas: 1, home }, [home], { local: true });
  for (let pass = 0; pass < 3; pass++) cluster.tick();
  cluster.landedAt.clear();
  // The dead host is off in one half of the cases, and only cut off in the other.
  if (command === 'repair') cluster.instances.get('w-2').running = apps.includes('db');
  return cluster;
}

export const simulate = (scenario: Scenario) => new Simulation(scenario).run();

/** Drops whatever the failure does not need, and describes what is left. */
export async function explain(seed: number, scenario: Scenario) {
  const [{ invariant }] = (await simulate(scenario)).broken;
  let smallest = scenario;
  for (const field of ['mishaps', 'apps', 'allow'] as const) {
    for (const item of scenario[field]) {
      const smaller = { ...smallest, [field]: (smallest[field] as unknown[]).filter((other) => other !== item) };
      if ((await simulate(smaller)).broken.some((one) => one.invariant === invariant)) smallest = smaller;
    }
  }
  return [
    `Seed ${seed} breaks the invariant "${invariant}".`,
    JSON.stringify(smallest),
    ...(await simulate(smallest)).trace,
  ].join('\n');
}
