import { expect, test } from 'vitest';
import { SEED } from '../seed.ts';
import { explain } from '../simulator/explain.ts';
import { nodeScenarioOf } from '../simulator/node-scenarios.ts';
import { type Mishap, type Scenario, scenarioOf } from '../simulator/scenarios.ts';
import { simulate } from '../simulator/simulate.ts';
import { Simulation } from '../simulator/simulation.ts';
import { type App, nodeNameOf } from '../simulator/world/apps.ts';

const SEEDS_A_SERIES = 80;
const FIRST_SEED = (SEED - 1) * 3 * SEEDS_A_SERIES + 1;

test.each([
  ['with Machines, first series', scenarioOf, 0],
  ['with Machines, second series', scenarioOf, 1],
  ['with Machines, third series', scenarioOf, 2],
  ['without a Machine API', nodeScenarioOf, 0],
])('the simulator breaks no invariant %s', { timeout: 180_000 }, async (_, scenarioFor, series) => {
  const outcomes = new Set();
  for (let index = 0; index < SEEDS_A_SERIES; index++) {
    const seed = FIRST_SEED + series * SEEDS_A_SERIES + index;
    const { broken, outcome } = await simulate(scenarioFor(seed));
    expect(broken, broken.length > 0 ? await explain(seed, scenarioFor(seed)) : undefined).toEqual([]);
    outcomes.add(outcome);
  }
  // A simulation in which everything is refused would break nothing either.
  expect([...outcomes]).toEqual(expect.arrayContaining(['done', 'refused']));
});

/** A `delete` of these Machines, among three workers. */
function deleting(names: string[], { machines, ...rest }: Partial<Scenario>): Scenario {
  const all = { 'cp-0': { role: 'control-plane' }, 'w-0': {}, 'w-1': {}, 'w-2': {}, ...machines } as const;
  const plain = { allow: [], options: {}, apps: [], mishaps: [], forbids: [] };
  return { api: 'v1beta2', command: 'delete', names, outgoing: names, machines: all, ...plain, ...rest };
}

/** The same cluster without a Machine API. The first two workers are a node group. */
function withoutMachines(command: Scenario['command'], outgoing: string[], rest: Partial<Scenario>): Scenario {
  const machines = { 'w-0': { group: 'blue' }, 'w-1': { group: 'blue' } };
  return deleting(outgoing, { api: 'none', command, names: outgoing.map(nodeNameOf), machines, ...rest });
}

const single: App = { name: 'solo', kind: 'Deployment', on: ['w-0'] };
const failing: App = { name: 'api', kind: 'Deployment', on: ['w-0', 'w-1', 'w-2'], starts: 'never' };
const withHook = { preDrainHooks: { backup: '' } };
const after = (write: number, what: Mishap['what']) => ({ what, when: { after: write }, choice: 0, forMs: Infinity });

test.each<[string, Scenario, string]>([
  [
    'a second operator who is refused leaves the guard of a deletion that has begun meanwhile',
    deleting(['w-0', 'w-1'], {
      api: 'openshift',
      apps: [{ name: 'db', kind: 'Deployment', on: ['w-0'], storage: 'volume' }],
      mishaps: [{ what: 'second operator', when: { before: 6 }, choice: 20, forMs: 20_000 }],
    }),
    'done',
  ],
  [
    "a Ready pod on a Node that is only cordoned lets an application's other pod go",
    deleting(['w-0'], {
      machines: { 'w-1': { quirk: 'cordoned' } },
      apps: [
        { name: 'api', kind: 'Deployment', on: ['w-1', 'w-0'] },
        { name: 'web', kind: 'Deployment', on: ['w-0', 'w-1', 'w-1'] },
      ],
    }),
    'done',
  ],
  [
    'a parallel replace lowers the size only once the owner has made up for the plain deletions',
    deleting(['w-0', 'w-1', 'w-2'], {
      api: 'gardener',
      names: ['machinedeployment/pool'],
      options: { pool: 'replace', parallel: 2 },
      pool: { policy: 'Newest', ties: 'in reverse' },
      apps: [{ name: 'db', kind: 'StatefulSet', on: ['w-0'], storage: 'volume' }],
    }),
    'done',
  ],
  [
    'a drain that is skipped names the pods whose volumes stay attached',
    deleting(['w-0'], {
      allow: ['skip-drain'],
      apps: [{ name: 'tool', on: ['w-0'], storage: 'volume', isSkipped: true }],
    }),
    'done',
  ],
  [
    'Machines that share an application take turns where a controller drains one of them',
    deleting(['w-0', 'w-1'], {
      machines: { 'w-0': withHook, 'w-1': withHook },
      options: { parallel: 2 },
      apps: [{ name: 'api', kind: 'Deployment', on: ['w-0', 'w-1'], starts: 'never' }],
    }),
    'timeout',
  ],
  [
    'a pod that lands between the last look and the cordon is not evicted without room',
    deleting(['w-0', 'w-1'], {
      machines: { 'w-2': { quirk: 'cordoned' } },
      options: { parallel: 2 },
      apps: [{ name: 'db', kind: 'Database', on: ['w-0'] }],
      mishaps: [{ what: 'Node object deleted', when: { atMs: 0 }, choice: 11, forMs: 20_000 }],
    }),
    'refused',
  ],
  [
    'a rerun after an uncordon waits for the webhook whose pod the first run evicted',
    deleting(['w-0'], {
      api: 'kubermatic',
      command: 'drain',
      managerOn: 'w-0',
      mishaps: [{ what: 'uncordon', when: { before: 4 }, choice: 47, forMs: Infinity }],
    }),
    'refused',
  ],
  [
    'Ctrl-C while a decrease is on its way leaves the annotation that names its Machine',
    deleting(['w-0', 'w-1'], {
      api: 'openshift',
      options: { pool: 'shrink' },
      pool: { policy: 'Oldest', ties: 'in reverse' },
      mishaps: [
        { what: 'Ctrl-C', when: { before: 9 }, choice: 39, forMs: 20_000 },
        { what: 'suspension', when: { atMs: 4437 }, choice: 46, forMs: Infinity },
      ],
    }),
    'interrupted',
  ],
  [
    '--allow skip-drain still waits for the volumes of a Machine whose Node is gone',
    deleting(['w-0'], {
      api: 'gardener',
      allow: ['skip-drain'],
      apps: [{ ...single, storage: 'volume' }],
      mishaps: [{ what: 'Node object deleted', when: { atMs: 0 }, choice: 3, forMs: 20_000 }],
    }),
    'timeout',
  ],
  [
    'a write that had to wait for a webhook is not taken for one that somebody undoes',
    deleting(['w-0'], { api: 'openshift', managerOn: 'w-0' }),
    'done',
  ],
  [
    'the plan warns of an outage where --allow delete-pod goes past the budget that would prevent it',
    deleting(['w-0'], { allow: ['delete-pod'], apps: [{ ...single, minAvailable: 1 }] }),
    'done',
  ],
  [
    "--restart-single-pods is refused where the controller's own drain would evict the pod first",
    deleting(['w-0'], { machines: { 'w-0': withHook }, options: { restartSinglePods: true }, apps: [single] }),
    'refused',
  ],
  [
    '--restart-single-pods moves that pod if a budget holds the controller back',
    deleting(['w-0'], {
      machines: { 'w-0': withHook },
      options: { restartSinglePods: true },
      apps: [{ ...single, minAvailable: 1 }],
    }),
    'done',
  ],
  [
    'a rerun waits for the applications of a Machine that Karpenter has removed for being empty',
    deleting(['w-0', 'w-1'], {
      api: 'karpenter',
      removesEmptyNodes: true,
      apps: [failing],
      mishaps: [{ what: 'kill', when: { atMs: 8000 }, choice: 0, forMs: 0 }],
    }),
    'killed',
  ],
  [
    'a rerun waits for the applications of a Node that somebody has uncordoned meanwhile',
    deleting(['w-0', 'w-1'], { apps: [failing], mishaps: [after(3, 'uncordon')] }),
    'refused',
  ],
  [
    'a rerun waits for the applications of a Node that somebody has deleted meanwhile',
    deleting(['w-0', 'w-1'], { apps: [failing], mishaps: [after(3, 'Node object deleted')] }),
    'timeout',
  ],
  [
    '--allow delete-pod leaves a budget alone that was forecast to stall, once its pods have found room after all',
    deleting(['w-0', 'w-1'], {
      allow: ['delete-pod'],
      apps: [{ name: 'web', kind: 'Deployment', on: ['w-0', 'w-1', 'w-1'], minAvailable: 2 }],
      mishaps: [{ what: 'another Node cordoned', when: { atMs: 0 }, choice: 0, forMs: 500 }],
    }),
    'done',
  ],
  [
    '--allow delete-pod goes past a budget whose pods really have no room',
    deleting(['w-0'], {
      allow: ['delete-pod'],
      machines: { 'w-1': { quirk: 'tainted' }, 'w-2': { quirk: 'tainted' } },
      apps: [{ name: 'web', kind: 'Deployment', on: ['w-0', 'w-0'], minAvailable: 1 }],
    }),
    'done',
  ],
  [
    'a budget is refused whose pods have to be near a pod that exists nowhere, although Karpenter would add a Node',
    deleting(['w-0'], {
      api: 'karpenter',
      apps: [{ name: 'api', kind: 'Deployment', on: ['w-0', 'w-0'], placement: 'beside web', minAvailable: 1 }],
    }),
    'refused',
  ],
  [
    'a replace that has to wait six minutes for a forced detach finishes afterwards',
    deleting(['w-0', 'w-1', 'w-2'], {
      api: 'kubermatic',
      names: ['machinedeployment/pool'],
      options: { pool: 'replace' },
      pool: { policy: 'Newest', ties: 'by name' },
      apps: [{ name: 'db', kind: 'Database', on: ['w-0'], storage: 'volume', detachesSlowly: true, starts: 'slowly' }],
      mishaps: [{ what: 'Node object deleted', when: { atMs: 7811 }, choice: 0, forMs: Infinity }],
    }),
    'timeout',
  ],
  [
    'a batch does not hand over a Node that somebody has uncordoned since it was drained',
    withoutMachines('drain', ['w-0', 'w-1'], {
      mishaps: [{ what: 'late pod with a busy volume', when: { before: 4 }, choice: 0, forMs: 500 }],
    }),
    'refused',
  ],
  [
    'a batch does not hand over a Node that has been deleted since it was drained',
    withoutMachines('drain', ['w-0', 'w-1'], {
      mishaps: [{ what: 'Node object deleted', when: { before: 5 }, choice: 0, forMs: 500 }],
    }),
    'refused',
  ],
  [
    'a batch does not call a Machine drained whose Node somebody has uncordoned since',
    deleting(['w-0', 'w-1'], {
      command: 'drain',
      machines: { 'w-1': { quirk: 'tainted' } },
      apps: [{ name: 'api', kind: 'Deployment', on: ['w-0', 'w-2'], starts: 'slowly' }],
      mishaps: [{ what: 'uncordon', when: { atMs: 10_000 }, choice: 0, forMs: 500 }],
    }),
    'refused',
  ],
  [
    'a rerun waits for the applications of a Node that is gone with its record',
    withoutMachines('delete', ['w-0', 'w-1'], {
      names: ['nodegroup/blue'],
      apps: [
        { name: 'web', kind: 'Deployment', on: ['w-1', 'w-2'] },
        { name: 'api', kind: 'Deployment', on: ['w-0', 'w-2'], starts: 'never' },
      ],
      mishaps: [
        { what: 'kill', when: { atMs: 5000 }, choice: 0, forMs: 500 },
        { what: 'Node object deleted', when: { atMs: 5000 }, choice: 0, forMs: 500 },
      ],
    }),
    'killed',
  ],
  [
    'a Ready Node that somebody deletes is not reported as deleted, and a rerun takes it for gone despite its attachment',
    withoutMachines('delete', ['w-0'], {
      apps: [{ name: 'db', kind: 'StatefulSet', on: ['w-0'], storage: 'volume' }],
      mishaps: [{ what: 'Node object deleted', when: { before: 2 }, choice: 0, forMs: 500 }],
    }),
    'refused',
  ],
  [
    'the forecast leaves room for a pod whose Node is gone, and that has yet to be collected',
    deleting(['w-0', 'w-1'], {
      command: 'drain',
      apps: [{ name: 'api', kind: 'ReplicaSet', on: ['w-0', 'w-1'], cpu: 3 }],
      api: 'v1beta1',
      mishaps: [{ what: 'Node object deleted', when: { atMs: 0 }, choice: 0, forMs: Infinity }],
    }),
    'done',
  ],
  [
    'a pod that asks for nothing moves to a Node that is overcommitted',
    deleting(['w-0'], {
      machines: { 'w-1': { quirk: 'small' }, 'w-2': { quirk: 'tainted' } },
      apps: [
        { name: 'web', kind: 'Deployment', on: ['w-0', 'w-1'] },
        { name: 'api', kind: 'Database', on: ['w-1'], cpu: 3 },
      ],
    }),
    'done',
  ],
  ...(['replace without surge', undefined] as const).map((change): [string, Scenario, string] => [
    `a ${change ?? 'plain delete'} is refused where the old set of an OnDelete deployment might take an unhealthy Machine too`,
    deleting(['w-0'], {
      api: 'v1beta1',
      options: { pool: change },
      machines: { 'w-2': { quirk: 'disk pressure' } },
      pool: { policy: 'Oldest', ties: 'in reverse', isOutdated: true },
    }),
    'refused',
  ]),
  [
    'a rerun that times out before its first write says what it waited for',
    withoutMachines('delete', ['w-0', 'w-1'], {
      names: ['nodegroup/blue'],
      apps: [{ name: 'api', kind: 'Deployment', on: ['w-0', 'w-1'], starts: 'never' }],
      mishaps: [after(3, 'Node object deleted')],
    }),
    'refused',
  ],
  [
    '--allow delete-pod goes past a budget that stalls on another pod than the one forecast to lack room',
    deleting(['w-0'], {
      allow: ['delete-pod'],
      machines: { 'w-1': { quirk: 'cordoned' } },
      apps: [{ name: 'api', kind: 'Deployment', on: ['w-0', 'w-0'], placement: 'spread', minAvailable: 1 }],
    }),
    'done',
  ],
  [
    'the forecast is made again before the cordon, if a write since had to be repeated',
    deleting(['w-0', 'w-1'], {
      api: 'karpenter',
      command: 'drain',
      apps: [{ name: 'db', kind: 'StatefulSet', on: ['w-0'] }],
      mishaps: [
        { what: 'plugin cut off', when: { before: 7 }, choice: 0, forMs: 500 },
        after(6, 'another Node cordoned'),
      ],
    }),
    'refused',
  ],
])('%s', async (_, scenario, expected) => {
  const { broken, outcome, trace } = await simulate(scenario);
  expect({ broken, outcome }, trace.join('\n')).toEqual({ broken: [], outcome: expected });
});

test("--allow skip-drain writes nothing while the pods, the machine controller's among them, cannot be read", async () => {
  const pool = { policy: 'Random', ties: 'by name' } as const;
  const scenario = deleting(['w-0'], { allow: ['skip-drain'], options: { pool: 'replace' }, pool, managerOn: 'w-0' });
  const simulation = new Simulation(scenario);
  await simulation.runWithout('Pod');
  expect(simulation.process.writes).toEqual([]);
});

test.each([
  [true, 0],
  [false, 2],
])('a batch that cannot read its Nodes, with waitForApps %s, deletes %i Machines', async (waitForApps, deleted) => {
  const allow = ['skip-drain', 'skip-detach'];
  const simulation = new Simulation(deleting(['w-0', 'w-1'], { api: 'openshift', allow, options: { waitForApps } }));
  await simulation.runWithout('Node');
  expect(simulation.process.writes.filter((write) => write.startsWith('delete-machine'))).toHaveLength(deleted);
});
