import { removeMachines } from '../../../src/reconcile/operations/remove/remove.ts';
import { undo } from '../../../src/reconcile/operations/undo.ts';
import type { Raw } from '../../builders/object.ts';
import { Process } from '../../simulator/process.ts';
import { World, type WorldSpec } from '../../simulator/world/world.ts';
import { requestFor } from './offline.ts';

const DEFAULTS = {
  timeoutMs: 600_000,
  allow: [],
  instancesGone: [],
  maxDisruptions: 5,
  waitForApps: true,
  parallel: 1,
};

/** The simulator's cluster without its adversary, for a test that runs commands in an order of its own. */
export function simulated(spec: Omit<WorldSpec, 'apps'> & Partial<WorldSpec>) {
  const world = new World({ apps: [], ...spec });
  const { cluster } = world;
  const controllers: (() => void)[] = [];
  world.start(() => controllers.forEach((tick) => tick()));

  /** `stopWhen` is the moment of a Ctrl-C. */
  async function start(command: 'drain' | 'delete' | 'undo', names: string[], { stopWhen, ...options }: Raw = {}) {
    const conditions = { forbidden: new Set(), lagMs: 0, skewMs: 0, lostReplies: 0 } as never;
    const process = new Process(command, world, conditions, { beforeWrite() {}, onWrite() {}, afterWrite() {} });
    if (stopWhen) controllers.push(() => stopWhen() && process.interrupt.abort());
    const setting = process.setting(requestFor({ names, allNamespaces: false }), false) as Raw;
    const progress: string[] = [];
    setting.operator.progress = ({ text, items = [] }) => progress.push(...[text ?? [], items].flat());
    const all = { ...DEFAULTS, ...options } as never;
    const report = await (command === 'undo'
      ? undo(setting as never, all)
      : removeMachines(setting as never, command, all));
    const items = report.preflights.flatMap((one) => one.items).map(({ verdict, text }) => `${verdict}: ${text}`);
    return {
      ...report,
      said: [...items, ...report.notes.map(({ text }) => text)].join('\n'),
      progress: progress.join('\n'),
    };
  }

  return {
    cluster,
    /** Each makes a pass in every tick. */
    controllers,
    start,
    run: (...args: Parameters<typeof start>) => cluster.clock.runUntil(start(...args)),
    pass: (ms: number) => cluster.clock.runUntil(cluster.clock.sleep(ms)),
    node: (name: string) => cluster.workload.get('Node', `${name}-node`),
  };
}
