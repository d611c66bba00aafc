import { isCordonedByPlugin } from '../../actions/undo.ts';
import { ownerNamed } from '../../analysis/owners.ts';
import { clusterNodeOf } from '../../analysis/pods.ts';
import { recordOn, successorsIn } from '../../analysis/pool-change.ts';
import { titleOf } from '../../analysis/replacement.ts';
import { present, uniqueBy } from '../../model/collections.ts';
import type { CommandLine } from '../../model/command-line.ts';
import type { Note, Report } from '../../model/report.ts';
import type { WriteOptions } from '../../model/request.ts';
import { count, listOf } from '../../model/words.ts';
import type { Undo } from '../../plan/steps/goal.ts';
import { hasStopped } from '../../plan/steps/journal.ts';
import { changeLeftFor, isPastReturn, unusedSuccessors } from '../../plan/steps/undo.ts';
import { findCluster, findMachine, type MachineSubject, type World } from '../../plan/steps/world.ts';
import { reportOf } from '../report/report.ts';
import { commandLineOf, requireMachines } from '../survey.ts';
import { previewOf } from './run/results.ts';
import { Runner, type Setting } from './run/runner.ts';

/** Takes back what this plugin wrote to the named Machines, their Nodes and the named owners, and nothing else. */
export async function undo(setting: Setting, options: WriteOptions): Promise<Report> {
  const { source, request } = setting;
  const runner = new Runner(setting, options.timeoutMs);
  try {
    const seen = await runner.survey(request.selection);
    requireMachines({ ...seen, named: seen.named.filter(({ owner }) => !owner) });
    const pools = uniqueBy(
      seen.named.flatMap(({ cluster, owner }) => (owner ? { cluster, owner } : [])),
      ({ owner }) => owner,
    );
    const targets = seen.members.map(({ cluster, machine }) => ({ cluster, machine: machine.ref }));
    const draft: Undo = { type: 'undo', targets, pools };
    const world = await runner.look(draft, true, 'machines');
    const subjects = targets
      .map(({ machine }) => findMachine(world, machine))
      .filter((about) => typeof about === 'object');
    // The pool's own steps annotate these, and take them away.
    const leaving = new Set(
      poolsIn(world, draft).flatMap(({ cluster, owner, record }) => unusedSuccessors(cluster, owner, record) ?? []),
    );
    const goal = {
      ...draft,
      targets: targets.filter(({ machine }) => ![...leaving].some(({ ref }) => ref.uid === machine.uid)),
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
    const notes = [
      ...(writes.length === 0 ? [{ text: 'This plugin has left nothing there that it can take back.' }] : []),
      ...subjects.flatMap((about) => whatStays(about, goal, commands)),
      ...poolsIn(world, goal).flatMap((pool) => whatStaysOfPool(pool, commands)),
    ];
    const isPastAll = subjects.some(({ cluster, machine }) => isPastReturn(cluster, machine));
    return reportOf(
      source,
      { ...seen, named: [], findings: [], waits: [] },
      {
        results: isPreview ? previewOf(steps, source) : runner.results(),
        notes: [...runner.notes, ...notes],
        preflights: [],
        stopped: stopped ?? (runner.recorder.attempts.some(hasStopped) ? 'failed' : isPastAll ? 'refused' : undefined),
      },
    );
  } finally {
    runner.close();
  }
}

/** The named owners that have a change under way. */
function poolsIn(world: World, { pools }: Undo) {
  return pools.flatMap((pool) => {
    const cluster = findCluster(world, pool.cluster);
    const owner = cluster && ownerNamed(cluster, pool.owner.ref);
    const record = recordOn(owner);
    return cluster && owner && record ? { cluster, owner, record } : [];
  });
}

function whatStays(about: MachineSubject, goal: Undo, commands: CommandLine): Note[] {
  const { cluster, machine } = about;
  if (isPastReturn(cluster, machine)) {
    const text = `${machine.name} is being deleted, which cannot be undone. To see that through:`;
    return [{ text, command: commands.plugin('delete', cluster, machine.ref) }];
  }
  const node = clusterNodeOf(cluster, machine)?.node;
  const owner = changeLeftFor(about, goal);
  const by = listOf(node?.cordonedBy ?? []) || 'somebody else';
  return present([
    node?.cordoned &&
      !isCordonedByPlugin(node) && { text: `Node ${node.name} stays cordoned: ${by} did that, not this plugin.` },
    owner && {
      text: `${machine.name} is still to go in an unfinished change to ${titleOf(owner.ref)}. To call that off:`,
      command: commands.plugin('undo', cluster, owner.ref),
    },
  ]);
}

function whatStaysOfPool(
  { cluster, owner, record }: ReturnType<typeof poolsIn>[number],
  commands: CommandLine,
): Note[] {
  const title = titleOf(owner.ref);
  if (record.method === 'rollout') return [{ text: `${title} goes on with its rollout, which cannot be called off.` }];
  const isRaised = record.method === 'surge' && (owner.desired ?? 0) > Number(record.size);
  if (!isRaised || unusedSuccessors(cluster, owner, record)) return [];
  const extra = successorsIn(cluster, owner, record).all.at(-1);
  const text = `${title} stays at ${owner.desired} replicas, and had ${record.size}.`;
  if (!extra || owner.desired !== Number(record.replicas)) return [{ text }];
  return [
    {
      text: `${text} A new Node may have pods by now. To drain it and take it away:`,
      command: commands.plugin('delete', cluster, extra.ref, '--shrink'),
    },
  ];
}
