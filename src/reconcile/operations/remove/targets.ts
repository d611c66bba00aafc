import type { ClusterNode } from '../../../analysis/cluster-node.ts';
import { nodeNamed } from '../../../analysis/placement.ts';
import { isInstanceGoing, leavesDrainToController } from '../../../analysis/progress.ts';
import { workloadOf } from '../../../model/cluster.ts';
import { present, uniqueBy } from '../../../model/collections.ts';
import { roleOf } from '../../../model/drainable.ts';
import { OperatorError } from '../../../model/errors.ts';
import { typedName } from '../../../model/object.ts';
import type { DeleteOptions, Selection } from '../../../model/request.ts';
import { listOf } from '../../../model/words.ts';
import { mayLeaveUndrained } from '../../../plan/preflight/item.ts';
import type { Removal, Target } from '../../../plan/steps/goal.ts';
import { rememberTarget } from '../../../plan/steps/memory.ts';
import { isLeftOfInstance } from '../../../plan/steps/without-machine.ts';
import { findSubject, hostOf, isNodeRef, stepSubjectOf, type World } from '../../../plan/steps/world.ts';
import { Stopped } from '../../deadline.ts';
import { type Named, parseName } from '../../names.ts';
import { namesNodes, nodesToActOn, requireDrainable, type Survey } from '../../survey.ts';
import type { Runner, Setting } from '../run/runner.ts';
import { dryRunEvictions } from './dry-run-evictions.ts';
import { findDeleted, nodesLeftByOutgoing } from './earlier-run.ts';
import { withPools } from './pools.ts';

/** What an earlier `delete` has left of a Machine that is gone comes first, then the workers, then the control plane. */
export async function findTargets(
  runner: Runner,
  { source, request: { selection } }: Setting,
  { type, options: { pool } }: Pick<Removal, 'type' | 'options'>,
): Promise<{ seen: Survey; targets: Target[] }> {
  const seen = await runner.survey({ ...selection, ignoreNotFound: true });
  const takesOwners = pool !== undefined && pool !== 'shrink';
  const isTaken = (one: Named) => one.machine || (one.owner && takesOwners) || namesNodes(seen, one);
  const unseen = selection.names.filter(
    (name) => !seen.named.some((one) => isTaken(one) && one.ref.name === parseName(name).name),
  );
  const everything =
    type === 'delete' && unseen.length > 0 && seen.machinesRead
      ? await runner.survey({ ...selection, names: [], labels: undefined })
      : undefined;
  const gone = [...unseen.map((name) => parseName(name).name), ...(takesOwners ? nodesLeftByOutgoing(seen) : [])];
  const deleted = await runner.deadline.within(() =>
    Promise.all(gone.map((name, index) => findDeleted(source, index < unseen.length ? everything : seen, name))),
  );
  const unknown = unseen.filter((_, index) => !deleted[index]);
  if (unknown.length > 0) explainUnknown(await runner.survey({ ...selection, names: unknown }), selection);
  const nodes = type === 'delete' ? nodesToDelete(runner, seen) : nodesToActOn(seen);
  if (takesOwners && nodes[0]) {
    throw new OperatorError(`Node ${nodes[0].node.name} has no Machine, so nothing here can replace it.`, {
      hint: 'kubectl machine delete empties it, and prints the command that replaces its instance.',
    });
  }

  const live = [
    ...seen.members.map(({ cluster, machine }) => ({ cluster, subject: machine })),
    ...nodes.map(({ cluster, node }) => ({ cluster, subject: node })),
  ]
    .toSorted((a, b) => Number(roleOf(a.subject) !== 'worker') - Number(roleOf(b.subject) !== 'worker'))
    .map(({ cluster, subject }): Target => {
      const memory = rememberTarget(stepSubjectOf(cluster, subject), undefined, false);
      return { cluster, subject: subject.ref, shown: undefined, memory, dryRunItems: [] };
    });
  return { seen, targets: [...uniqueBy(present(deleted), ({ subject }) => subject.uid ?? subject), ...live] };
}

/** Once a delete has finished, its selector matches no Machine. Running it again must not go on to other Nodes. */
function nodesToDelete(runner: Runner, seen: Survey): readonly ClusterNode[] {
  const nodes = nodesToActOn(seen);
  const hasMachineApi = seen.isFallback || seen.fleet.clusters.some(({ dialect }) => !dialect.traits.hasNoMachines);
  if (nodes.length === 0 || seen.named.length > 0 || !hasMachineApi) return nodes;
  const names = listOf(nodes.map(({ node }) => node.name));
  runner.note(`No Machine matches the selector. Nodes without a Machine are deleted only by name or group: ${names}.`);
  return [];
}

/** A Node that is gone still has a name in the findings about what it has left, such as a volume's attachment. */
function explainUnknown(seen: Survey, { ignoreNotFound }: Selection): void {
  const isGone = ({ cluster, ref }: Named) => isNodeRef(ref) && !nodeNamed(workloadOf(cluster)?.nodes ?? [], ref.name);
  const gone = seen.named.find(isGone);
  if (gone && !ignoreNotFound) {
    throw new OperatorError(`Node ${gone.ref.name} no longer exists.`, {
      hint: `kubectl machine doctor ${typedName(gone.ref)} shows what it has left behind.`,
    });
  }
  requireDrainable({ ...seen, named: seen.named.filter((one) => !isGone(one)) });
}

/** Takes the look that the plan is made from, and fixes each target as it is in that look. */
export async function settleGoal(
  runner: Runner,
  { source, request }: Setting,
  draft: Removal,
): Promise<{ goal: Removal; world: World }> {
  const world = await lookPatiently(runner, draft);
  const targets = await runner.deadline.within(() =>
    Promise.all(
      draft.targets.map(async (target) => {
        const about = findSubject(world, target.subject);
        if (typeof about === 'string') return target;
        const host = hostOf(about);
        const dryRunItems =
          host && evictsHere(draft.type, host, draft.options) ? await dryRunEvictions(source, host) : [];
        return { ...target, shown: { ...about, host }, dryRunItems };
      }),
    ),
  );
  const goal = { ...draft, targets };
  return { goal: draft.options.pool ? withPools(goal, world, request) : goal, world };
}

function evictsHere(intent: Removal['type'], host: ClusterNode, options: DeleteOptions): boolean {
  const [{ cluster, machine }, { allow }] = [host, options];
  return (
    !isLeftOfInstance(host, { type: intent, options }) &&
    !isInstanceGoing(machine) &&
    (intent === 'drain' || !leavesDrainToController(machine)) &&
    !mayLeaveUndrained(cluster, machine, { intent, allow })
  );
}

const MOST_LOOKS = 5;

async function lookPatiently(runner: Runner, goal: Removal): Promise<World> {
  for (let looks = 1; ; looks++) {
    const world = await runner.look(goal, true, 'pods');
    if (world.machinesRead) return world;
    if (looks === MOST_LOOKS) {
      throw new Stopped('failed', `The Machines cannot be read: ${world.blindSpots[0]?.reason}`);
    }
    await runner.deadline.sleep(100 * looks);
  }
}
