import type { Dice } from './dice.ts';
import type { App } from './world/apps.ts';

type Recipe = (dice: Dice, home: string) => Omit<App, 'name'>;

const peersOf = (home: string) => ['w-0', 'w-1', 'w-2'].filter((name) => name !== home);

/** By name: how often it runs in a cluster, and its variations. Each has a pod on `home`, which the command is about. */
const APPS: Record<string, [probability: number, Recipe]> = {
  web: [0.55, (dice, home) => ({ kind: 'Deployment', on: [home, dice.pick([home, 'w-1']), 'w-1'], minAvailable: 2 })],
  db: [
    0.55,
    (dice, home) => ({
      kind: dice.pick(['Deployment', 'StatefulSet', 'Database']),
      on: [home],
      storage: 'volume',
      detachesSlowly: dice.maybe(0.3, true),
      hasBackup: dice.maybe(0.2, true),
      starts: dice.maybe(0.1, dice.pick(['slowly', 'never'])),
    }),
  ],
  api: [
    0.5,
    (dice, home) => {
      const placement = dice.maybe(0.4, dice.pick(['apart', 'apart', 'spread', 'beside web', 'fast disks']));
      const [second, third] = peersOf(home);
      const together = placement === 'apart' ? second : home;
      const on = dice.pick([
        [home, second],
        [home, second],
        [home, together],
        [home, second, third],
      ]);
      return {
        kind: dice.pick(['Deployment', 'Deployment', 'ReplicaSet', 'StatefulSet', 'Rollout', 'Database']),
        on,
        placement,
        minAvailable: dice.maybe(0.3, on.length - 1),
        cpu: dice.maybe(0.3, on[1] === home ? 2 : dice.pick([2, 3])),
        starts: dice.maybe(0.35, dice.pick(['slowly', 'never'])),
      };
    },
  ],
  store: [
    0.1,
    (dice, home) => ({
      kind: dice.pick(['StatefulSet', 'Database']),
      on: [home, ...peersOf(home)].slice(0, dice.pick([1, 2, 3, 3])),
      storage: dice.pick(['local', 'local, rebuilt']),
      starts: dice.maybe(0.5, 'slowly'),
    }),
  ],
  ledger: [0.1, (_, home) => ({ kind: 'Deployment', on: [home], minAvailable: 1 })],
  solo: [
    0.12,
    (dice, home) => ({
      kind: 'Deployment',
      on: [home],
      placement: dice.maybe(0.4, dice.pick(['sticky', 'pinned'])),
      cpu: dice.maybe(0.3, 1),
      starts: dice.maybe(0.4, dice.pick(['slowly', 'never', 'broken'])),
    }),
  ],
  report: [0.08, (dice, home) => ({ kind: 'Job', on: [home], storage: dice.maybe(0.3, 'emptyDir') })],
  agent: [0.05, (_, home) => ({ kind: 'DaemonSet', on: [home, ...peersOf(home)] })],
  tool: [
    0.08,
    (dice, home) => ({
      kind: dice.maybe(0.3, 'ReplicaSet'),
      on: [home],
      storage: dice.maybe(0.6, dice.pick(['volume', 'emptyDir'])),
      isSkipped: dice.maybe(0.6, true),
    }),
  ],
};

export function appsFor(dice: Dice, home: string): App[] {
  const apps = Object.entries(APPS).flatMap(([name, [probability, recipe]]) =>
    dice.chance(probability) ? { name, ...recipe(dice, home) } : [],
  );
  return JSON.parse(JSON.stringify(apps));
}
