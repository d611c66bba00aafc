import { ALL, type ApiName } from '../builders/fleet.ts';
import { isClusterApi, POOL, poolKindOf } from '../builders/pool.ts';
import { MISHAPS } from './adversary.ts';
import { appsFor } from './app-mix.ts';
import { Dice } from './dice.ts';
import type { App } from './world/apps.ts';
import { hasHooks } from './world/controller.ts';
import type { Api, MachineSpec } from './world/machines.ts';
import type { PoolSpec } from './world/pool.ts';
import type { WorldSpec } from './world/world.ts';

export interface Mishap {
  what: keyof typeof MISHAPS;
  /** Just before or after the plugin's nth write, or at a time. */
  when: { before: number } | { after: number } | { atMs: number };
  /** Picks the victim and the size of the damage. */
  choice: number;
  forMs: number;
}

/** One simulation, as plain data: the same scenario always runs the same way. */
export interface Scenario extends WorldSpec {
  command: 'delete' | 'drain' | 'repair';
  /** As typed, and the Machines that this means. */
  names: string[];
  outgoing: string[];
  allow: string[];
  /** Those that differ from the defaults. */
  options: {
    pool?: 'replace' | 'replace without surge' | 'shrink';
    parallel?: number;
    waitForApps?: boolean;
    deleteLocalData?: boolean;
    deleteEmptyDirData?: boolean;
    force?: boolean;
    restartSinglePods?: boolean;
  };
  asksCloud?: boolean;
  /** Without a Machine API, how long a drained host is away. */
  rebootMs?: number;
  mishaps: Mishap[];
  /** What the operator does about a run that stopped short, if not simply to run it again. */
  afterwards?: 'undo' | 'replace a successor';
  /** Each picks one of the kinds that the command reads, for another run in which that kind is forbidden. */
  forbids: number[];
}

export const WORKERS = ['w-0', 'w-1', 'w-2'];

export function scenarioOf(seed: number): Scenario {
  const dice = new Dice(seed);
  const api = dice.pick<ApiName>([...ALL, 'karpenter']);
  const change =
    api !== 'karpenter' && dice.chance(0.2)
      ? dice.pick(['replace', 'replace', 'replace without surge', 'shrink'] as const)
      : undefined;
  const [command, ...names] = change
    ? ['delete' as const, ...dice.pick([['w-0'], ['w-0'], ['w-0', 'w-1']])]
    : dice.pick([
        ['delete', 'w-0'],
        ['delete', 'w-0'],
        ['delete', 'w-0', 'w-1'],
        ['delete', hasHooks({ apiName: api }) ? 'cp-1' : 'w-0'],
        ['drain', 'w-0'],
        ['drain', 'w-0', 'w-1'],
        ['repair'],
      ] as const);
  const isRepair = command === 'repair';
  const isWholePool = change && change !== 'shrink' && dice.chance(0.2);
  const outgoing = isWholePool ? WORKERS : names;
  const home = isRepair ? 'w-2' : names[0];
  const apps = appsFor(dice, home);
  const options = optionsFor(dice, apps, change);
  const allowances = {
    'delete-pod': 0.3,
    'out-of-service': 0.1,
    'skip-detach': 0.05,
    'skip-drain': 0.05,
    'remove-hook=backup': 0.1,
  };
  // Two runs can be compared only if nothing else sets them apart.
  const isCalm = dice.chance(0.2);
  const writes = change ? 14 * outgoing.length : isRepair ? 2 : 6 + 4 * outgoing.length;
  return {
    api,
    command,
    names: isWholePool ? [`${poolKindOf(api).toLowerCase()}/${POOL}`] : names,
    outgoing,
    allow: isRepair ? [] : dice.some(allowances),
    options,
    asksCloud: dice.maybe(isRepair ? 0.5 : 0.1, true),
    machines: machinesFor(dice, api, command, home, change !== undefined),
    apps,
    pool: change && poolFor(dice, api),
    managerOn: api !== 'gardener' && !isRepair ? dice.maybe(0.07, dice.pick(['w-0', 'w-0', 'w-1'])) : undefined,
    removesEmptyNodes: api === 'karpenter' ? dice.maybe(0.35, true) : undefined,
    ...(isRepair && { hasOrphan: true, deadHostRuns: dice.chance(0.5) }),
    mishaps: isCalm ? [] : Array.from({ length: 1 + dice.below(4) }, () => mishapFor(dice, writes, change)),
    afterwards: isRepair
      ? undefined
      : (dice.maybe(change ? 0.3 : 0.1, 'undo') ?? (change && dice.maybe(0.2, 'replace a successor'))),
    forbids: isCalm ? [dice.below(1000), dice.below(1000), dice.below(1000)] : [],
  };
}

export function optionsFor(dice: Dice, apps: App[], pool?: Scenario['options']['pool']): Scenario['options'] {
  const has = (name: string) => apps.some((app) => app.name === name);
  const options = {
    pool,
    parallel: dice.maybe(0.3, 2),
    waitForApps: dice.maybe(0.1, false),
    deleteLocalData: dice.maybe(has('store') ? 0.8 : 0.3, true),
    deleteEmptyDirData: dice.maybe(0.6, true),
    force: dice.maybe(0.6, true),
    restartSinglePods: dice.maybe(has('solo') ? 0.6 : 0.05, true),
  };
  return JSON.parse(JSON.stringify(options));
}

export function machinesFor(dice: Dice, api: Api, command: Scenario['command'], home: string, isPool: boolean) {
  const machines: Record<string, MachineSpec> = { 'cp-0': { role: 'control-plane' }, 'w-0': {}, 'w-1': {}, 'w-2': {} };
  if (home === 'cp-1') {
    for (const name of ['cp-1', 'cp-2']) {
      machines[name] = {
        role: 'control-plane',
        ...(api !== 'none' && isClusterApi(api) && { preTerminateHooks: { 'kcp-cleanup': '' } }),
      };
    }
  }
  for (const name of ['w-1', 'w-2']) {
    const quirk = dice.maybe(0.12, dice.pick(['small', 'slow disks', 'tainted', 'cordoned', 'no CSI driver'] as const));
    if (quirk) machines[name].quirk = quirk;
  }
  if (isPool && dice.chance(0.25)) {
    machines['w-2'].quirk = dice.pick(['disk pressure', 'disk pressure', 'over a year old']);
  }
  if (command === 'repair') machines['w-2'].quirk = 'dead';
  if (command === 'delete' && hasHooks({ apiName: api }) && dice.chance(0.4)) {
    const step = dice.pick(['preTerminateHooks', 'preDrainHooks']);
    machines[home][step] = { ...machines[home][step], backup: '' };
  }
  return machines;
}

function poolFor(dice: Dice, api: ApiName): PoolSpec {
  return {
    policy: dice.pick(['Random', 'Newest', 'Oldest']),
    ties: dice.pick(['by name', 'in reverse']),
    isOutdated: isClusterApi(api) ? dice.maybe(0.15, true) : undefined,
    successors: dice.maybe(0.15, dice.pick(['tainted', 'tainted', 'small', 'no CSI driver'])),
  };
}

/** A change to a pool has the most to leave half done, so it is cut short more often. */
export function mishapFor(dice: Dice, writes: number, change?: string, among = Object.keys(MISHAPS)): Mishap {
  const isCutShort = dice.chance(change ? 0.2 : 0.05);
  const what = isCutShort ? dice.pick(['kill', 'Ctrl-C']) : dice.pick(among);
  return {
    what: what as Mishap['what'],
    when: dice.pick([
      { before: 1 + dice.below(writes) },
      { after: 1 + dice.below(writes) },
      { atMs: dice.pick([0, dice.below(12_000)]) },
    ]),
    choice: dice.below(60),
    forMs: dice.pick([500, 4000, 20_000, Infinity]),
  };
}
