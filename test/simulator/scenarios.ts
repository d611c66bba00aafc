import { ALL, type ApiName } from '../builders/fleet.ts';
import type { MachineOptions } from '../builders/machine-api.ts';
import { POOL, poolKindOf } from '../builders/pool.ts';
import { seeded } from '../random.ts';
import { MISHAPS } from './adversary.ts';

export interface Mishap {
  what: keyof typeof MISHAPS;
  /** Just before or after the plugin's nth write, or at a time. */
  when: { before: number } | { after: number } | { atMs: number };
  /** Picks the victim and the size of the damage. */
  choice: number;
  forMs: number;
}

/** One simulation, as plain data: the same scenario always runs the same way. */
export interface Scenario {
  api: ApiName;
  command: 'delete' | 'drain' | 'repair';
  /** With `delete`, as in its options. */
  pool?: 'replace' | 'replace without surge' | 'shrink';
  /** As typed, and the Machines that this means. */
  names: string[];
  outgoing: string[];
  allow: string[];
  options: Record<string, unknown>;
  asksCloud: boolean;
  /** Those of the first Machine that is named. */
  hooks: Pick<MachineOptions, 'preDrainHooks' | 'preTerminateHooks'>;
  /** What runs on it, besides a pod of `web`. */
  apps: ('db' | 'ledger' | 'local' | 'second web')[];
  mishaps: Mishap[];
}

const POOL_GOALS = ['replace', 'replace', 'replace without surge', 'shrink'] as const;

export function scenarioOf(seed: number): Scenario {
  const random = seeded(seed);
  const chance = (probability: number) => random() < probability;
  const pick = <T>(items: readonly T[]) => items[Math.floor(random() * items.length)];
  const some = <T extends string>(odds: Record<T, number>) =>
    (Object.keys(odds) as T[]).filter((key) => chance(odds[key]));

  const api = pick<ApiName>([...ALL, 'karpenter']);
  const hasHooks = ['v1beta1', 'v1beta2', 'openshift'].includes(api);
  const pool = api !== 'karpenter' && chance(0.15) ? pick(POOL_GOALS) : undefined;
  const [command, ...names] = pool
    ? ['delete' as const, ...pick([['w-0'], ['w-0'], ['w-0', 'w-1']])]
    : pick([
        ['delete', 'w-0'],
        ['delete', 'w-0'],
        ['delete', 'w-0', 'w-1'],
        ['delete', hasHooks ? 'cp-1' : 'w-0'],
        ['drain', 'w-0'],
        ['repair'],
      ] as const);
  const isRepair = command === 'repair';
  const allow = isRepair
    ? []
    : some({
        'delete-pod': 0.35,
        'out-of-service': 0.1,
        'skip-detach': 0.05,
        'skip-drain': 0.05,
        'remove-hook=backup': 0.1,
      });
  const isWholePool = pool && pool !== 'shrink' && chance(0.25);
  const outgoing = isWholePool ? ['w-0', 'w-1', 'w-2'] : names;
  const writes = pool ? 14 * outgoing.length : 10;
  const mishap = (): Mishap => ({
    what: pick(Object.keys(MISHAPS) as Mishap['what'][]),
    when: pick([
      { before: 1 + Math.floor(random() * (isRepair ? 2 : writes)) },
      { after: 1 + Math.floor(random() * writes) },
      { atMs: pick([0, Math.floor(random() * 12_000)]) },
    ]),
    choice: Math.floor(random() * 60),
    forMs: pick([500, 4000, 20_000, Infinity]),
  });
  return {
    api,
    command,
    pool,
    names: isWholePool ? [`${poolKindOf(api).toLowerCase()}/${POOL}`] : names,
    outgoing,
    allow,
    options: { deleteLocalData: chance(0.3), parallel: pick([1, 2]), restartSinglePods: chance(0.1) },
    asksCloud: chance(isRepair ? 0.5 : 0.1),
    hooks:
      hasHooks && command === 'delete'
        ? pick([{}, {}, { preTerminateHooks: { backup: '' } }, { preDrainHooks: { backup: '' } }])
        : {},
    apps: some({ db: 0.6, ledger: 0.15, local: 0.12, 'second web': 0.4 }),
    mishaps: Array.from({ length: 1 + Math.floor(random() * 4) }, mishap),
  };
}
