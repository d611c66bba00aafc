import { isCordonedByPlugin } from '../../analysis/maintenance.ts';
import { ownerNamed } from '../../analysis/owners.ts';
import { titleOf } from '../../analysis/replacement.ts';
import { present, uniqueBy } from '../../model/collections.ts';
import type { CommandLine } from '../../model/command-line.ts';
import { typedName } from '../../model/object.ts';
import type { Note, Report } from '../../model/report.ts';
import type { WriteOptions } from '../../model/request.ts';
import { count, listOf } from '../../model/words.ts';
import { describeRest, planUndo } from '../../plan/pools/undo.ts';
import type { Undo } from '../../plan/steps/goal.ts';
import { hasStopped } from '../../plan/steps/journal.ts';
import { changeLeftFor, isPastReturn } from '../../plan/steps/undo.ts';
import { type DrainSubject, findCluster, findSubject, hostOf, type World } from '../../plan/steps/world.ts';
import { reportOf } from '../report/report.ts';
import { commandLineOf, nodesToActOn, requireDrainable } from '../survey.ts';
import { previewOf } from './run/results.ts';
import { Runner, type Setting } from './run/runner.ts';

/** Takes back what this plugin wrote to the named Machines and their Nodes, Nodes and owners, and nothing else. */
export async function undo(setting: Setting, options: WriteOptions): Promise<Report> {
  const { source, request } = setting;
  const runner = new Runner(setting, options.timeoutMs);
  try {
    const seen = await runner.survey(request.selection);
    requireDrainable({ ...seen, named: seen.named.filter(({ owner }) => !owner) });
    const pools = uniqueBy(
      seen.named.flatMap(({ cluster, owner }) => (owner ? { cluster, owner } : [])),
      ({ owner }) => owner,
    );
    const targets = [
      ...seen.members.map(({ cluster, machine }) => ({ cluster, subject: machine.ref })),
      ...nodesToActOn(seen).map(({ cluster, node }) => ({ cluster, subject: node.ref })),
    ];
    const draft: Undo = { type: 'undo', targets, pools };
    const world = await runner.look(draft, true, 'machines');
    const subjects = targets
      .map(({ subject }) => findSubject(world, subject))
      .filter((about) => typeof about === 'object');
    const changes = poolsIn(world, draft);
    // The pool's own steps annotate these, and take them away.
    const leaving = changes.flatMap((pool) => (pool.undo.type === 'restore' ? pool.undo.victims : []));
    const goal = {
      ...draft,
      targets: targets.filter(({ subject }) => !leaving.some(({ ref }) => ref.uid === subject.uid)),
    };
    const steps = runner.plan(goal, world);
    const writes = steps.filter(({ action }) => action);

    const isPreview = options.dryRun || writes.length === 0;
    const stopped = isPreview
      ? undefined
      : await runner.stopOf(async () => {
          await runner.confirm(steps, `Make ${count(writes.length, 'change')}?`);
          await runner.pursue(goal);
        });
    const commands = commandLineOf(source, request);
    const stops = isPreview
      ? steps
          .filter(({ state }) => state === 'refused')
          .map((step) => ({ step, reason: step.reason, outcome: 'skipped' }))
      : runner.recorder.attempts.filter(hasStopped);
    const waiting = stopped && runner.steps.find(({ state, reason }) => state === 'waiting' && reason);
    // What a control plane still finishes shows only once it has been stopped.
    const { lastWorld = world } = runner.recorder;
    const remaining = changes.flatMap((pool) =>
      pool.owner.role === 'control-plane' ? poolsIn(lastWorld, { ...goal, pools: [pool] }) : pool,
    );
    const left = [
      // One that has an action is among the results.
      ...present(stops.map(({ step, reason }) => !step.action && reason)).map((text) => ({ text })),
      ...(waiting ? [{ text: `It got no further than this: ${waiting.reason}.` }] : []),
      ...subjects.flatMap((about) => whatStays(about, goal, commands)),
      ...remaining.flatMap((pool) => whatStaysOfPool(pool, commands)),
    ];
    const isEmpty = writes.length === 0 && left.length === 0;
    const notes = [
      ...(isEmpty ? [{ text: 'This plugin has left nothing there that it can take back.' }] : []),
      ...whatOthersDid(subjects, changes),
      ...left,
    ];
    const hasFailed = stops.some(({ outcome }) => outcome === 'failed');
    return reportOf(
      source,
      { ...seen, named: [], findings: [], waits: [] },
      {
        results: isPreview ? previewOf(steps, source) : runner.results(),
        notes: [...runner.notes, ...notes],
        preflights: [],
        stopped: stopped ?? (hasFailed ? 'failed' : stops.length + left.length > 0 ? 'refused' : undefined),
      },
    );
  } finally {
    runner.close();
  }
}

/** The named owners that have a record of a change. */
function poolsIn(world: World, { pools }: Undo) {
  return pools.flatMap((pool) => {
    const cluster = findCluster(world, pool.cluster);
    const owner = cluster && ownerNamed(cluster, pool.owner.ref);
    const plan = cluster && owner && planUndo(cluster, owner);
    return cluster && owner && plan ? { cluster, owner, undo: plan } : [];
  });
}

type NamedPool = ReturnType<typeof poolsIn>[number];

/** What this plugin has done to the Machine, and does not take back. */
function whatStays(about: DrainSubject, goal: Undo, commands: CommandLine): Note[] {
  const { cluster, machine } = about;
  if (!machine) return [];
  if (isPastReturn(cluster, machine)) {
    const text = `${machine.name} is being deleted, which cannot be undone. To see that through:`;
    return [{ text, command: commands.plugin('delete', cluster, machine.ref) }];
  }
  const owner = changeLeftFor(about, goal);
  if (!owner || goal.pools.some((pool) => pool.owner.ref.uid === owner.ref.uid)) return [];
  const text = `${machine.name} is still to go in an unfinished change to ${titleOf(owner.ref)}. To call that off:`;
  return [{ text, command: commands.plugin('undo', cluster, owner.ref) }];
}

function whatStaysOfPool({ cluster, owner, undo }: NamedPool, commands: CommandLine): Note[] {
  if (undo.type === 'goes-on') return [{ text: undo.why }];
  if (undo.type === 'stop-rollout' && undo.rest) return [{ text: describeRest(owner, undo.rest) }];
  if (undo.type !== 'call-off') return [];
  const text = `${titleOf(owner.ref)} stays at ${owner.desired} replicas, and had ${undo.record.size}. ${undo.why}`;
  const [first, ...others] = undo.extra;
  if (!first) return [{ text: `${text} Then run this again.` }];
  const command = commands.plugin('delete', cluster, first.ref, ...others.map(({ ref }) => typedName(ref)), '--shrink');
  return [{ text: `${text} To drain and remove what is extra:`, command }];
}

/** What looks like this plugin's work, and is somebody else's. */
function whatOthersDid(subjects: readonly DrainSubject[], pools: readonly NamedPool[]): Note[] {
  const cordons = subjects.map((about) => {
    const node = isPastReturn(about.cluster, about.machine) ? undefined : hostOf(about)?.node;
    const by = listOf(node?.cordonedBy ?? []) || 'somebody else';
    return (
      node?.cordoned &&
      !isCordonedByPlugin(node) &&
      `Node ${node.name} stays cordoned: ${by} did that, not this plugin.`
    );
  });
  const sizes = pools.map(
    ({ owner, undo: { record } }) =>
      record.size &&
      ![record.size, record.replicas].includes(String(owner.desired)) &&
      `${titleOf(owner.ref)} stays at ${owner.desired} replicas: somebody else has set that.`,
  );
  return present([...cordons, ...sizes]).map((text) => ({ text }));
}
