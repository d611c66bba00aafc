import type { App } from '../../model/builtin-objects.ts';
import { present } from '../../model/collections.ts';
import { found } from '../../model/named-reads.ts';
import { refTo } from '../../model/object.ts';
import { listOf } from '../../model/words.ts';
import { stateOfApp } from '../../policy/apps.ts';
import { apiFor } from '../execute/executor.ts';
import type { Run } from '../execute/run.ts';
import { readAgain } from '../execute/written.ts';
import type { Member } from '../selection.ts';
import type { Target } from './target.ts';

/** Safety rule 7: says what was left cordoned, and that the same command finishes the job. */
export function noteHowToGoOn(
  run: Run,
  intent: 'drain' | 'delete',
  { cluster, machine }: Member,
  target: Target,
): void {
  const own = run.results.filter(({ subject }) => subject.uid === machine.ref.uid);
  const deletion = own.find(({ action, outcome }) => action === 'delete-machine' && outcome !== 'skipped');
  const waiting = run.lastWait(machine.ref);
  if (waiting) run.note(`It was waiting for: ${waiting}`);
  if (machine.deletion || deletion) {
    const state = machine.deletion || deletion?.outcome === 'applied' ? 'is being deleted' : 'may be being deleted';
    return run.note(`${machine.name} ${state}. Run the same command again to see it through.`);
  }
  run.note(
    `${machine.name} was not ${intent === 'drain' ? 'drained' : 'deleted'}. Run the same command again to go on.`,
  );
  if (target.node && (own.some(({ action }) => action === 'cordon') || cluster.links.of(machine)?.node.cordoned)) {
    run.note(
      `Node ${target.node.name} is left cordoned. To undo that:`,
      run.commands.workload(cluster, 'uncordon', target.node.name),
    );
  }
}

export async function noteUnready(run: Run, { cluster }: Member, apps: readonly App[]): Promise<void> {
  const api = apps.length > 0 ? await apiFor(run, cluster, 'workload') : undefined;
  if (!api?.read) return;
  const current = await run.deadline.within(() =>
    Promise.all(apps.map((app) => readAgain<App>(api.value, refTo(app)))),
  );
  const unready = present(current.map(found))
    .map(stateOfApp)
    .filter(({ ready, desired }) => ready < desired);
  if (unready.length === 0) return;
  run.note(
    `Not Ready again yet: ${listOf(
      unready.map(({ namespace, name, ready, desired }) => `${namespace}/${name} ${ready}/${desired}`),
      10,
    )}.`,
  );
}
