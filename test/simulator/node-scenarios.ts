import { MISHAPS } from './adversary.ts';
import { appsFor } from './app-mix.ts';
import { Dice } from './dice.ts';
import { type Mishap, machinesFor, mishapFor, optionsFor, type Scenario, WORKERS } from './scenarios.ts';
import { nodeNameOf } from './world/apps.ts';
import { NODE_GROUP } from './world/machines.ts';

const ABOUT_MACHINES: Mishap['what'][] = [
  'wrong cluster',
  'controller leaves the Node',
  'guard taken off',
  'move',
  'successors do not join',
  'another Machine annotated',
];
const ABOUT_NODES = Object.keys(MISHAPS).filter((what) => !ABOUT_MACHINES.includes(what as never));

/** A cluster without a Machine API: two workers in one node group and one in another, and etcd in static pods. */
export function nodeScenarioOf(seed: number): Scenario {
  const dice = new Dice(seed);
  const command = dice.pick(['drain', 'drain', 'drain', 'delete', 'delete', 'delete', 'delete', 'repair'] as const);
  const isRepair = command === 'repair';
  const batches = [
    ['w-0'],
    ['w-0'],
    ['w-0', 'w-1'],
    ['w-0', 'w-1'],
    ['cp-1'],
    ['cp-1'],
    ['cp-1', 'cp-0'],
    ['w-0', 'cp-1'],
  ];
  const outgoing = isRepair ? [] : dice.pick(batches);
  const home = outgoing[0] ?? 'w-2';
  const hasMembers = outgoing.includes('cp-1');
  const machines = machinesFor(dice, 'none', command, hasMembers ? 'cp-1' : home, false);
  for (const name of WORKERS) machines[name].group = name === 'w-2' ? 'green' : NODE_GROUP;
  if (hasMembers && dice.chance(outgoing.includes('cp-0') ? 0.7 : 0.2)) {
    for (const name of ['cp-3', 'cp-4']) machines[name] = { role: 'control-plane' };
  }
  if (hasMembers && dice.chance(0.15)) {
    machines[dice.pick(['cp-1', 'cp-2'])].quirk = dice.pick(['etcd crashes', 'dead']);
  }
  // No drain heeds Cluster API's label here.
  const apps = appsFor(dice, home).map(({ isSkipped: _, ...app }) => app);
  const isCalm = dice.chance(0.2);
  const writes = isRepair ? 2 : 2 + 4 * outgoing.length;
  return {
    api: 'none',
    command,
    names: outgoing.includes('w-1') && dice.chance(0.5) ? [`nodegroup/${NODE_GROUP}`] : outgoing.map(nodeNameOf),
    outgoing,
    allow: isRepair ? [] : dice.some({ 'delete-pod': 0.3, 'out-of-service': 0.1, 'skip-detach': 0.05 }),
    options: optionsFor(dice, apps),
    asksCloud: dice.maybe(isRepair ? 0.7 : 0.2, true),
    rebootMs: dice.pick([20_000, 70_000]),
    machines,
    apps,
    ...(isRepair && { hasOrphan: true, deadHostRuns: dice.chance(0.5) }),
    mishaps: isCalm
      ? []
      : Array.from({ length: 1 + dice.below(4) }, () => mishapFor(dice, writes, undefined, ABOUT_NODES)),
    afterwards: isRepair ? undefined : dice.maybe(0.1, 'undo'),
    forbids: isCalm ? [dice.below(1000), dice.below(1000), dice.below(1000)] : [],
  };
}
