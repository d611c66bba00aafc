import { resyncOnce } from '../../actions/machine.ts';
import { stepStartedAt } from '../../analysis/progress.ts';
import { present } from '../../model/collections.ts';
import { type DeletingMachine, isGone, stateOf } from '../../model/machine.ts';
import { agree, listOf } from '../../model/words.ts';
import { type Check, CONTROLLER_STOPPED, deletingAt } from './check.ts';
import { logCommand } from './controller-log.ts';

export const lostWatch: Check = {
  explanation: {
    name: 'lost-watch',
    title: 'The controller has not noticed that what it waits for is gone',
    when: "A Machine is deleting, the infrastructure or bootstrap object that it waits for is confirmed gone, and the controller's finalizer remains.",
    notWhen: 'The Machine is paused, a dependency is missing, or the Machine API has no such objects.',
    causes: [
      'Cluster API before v1.6.2 does not watch these objects for a Machine that was already deleting when it started, and idles for up to 10 minutes.',
    ],
    repair: 'Any change to the Machine makes the controller look again. One resync is sent for each wait.',
    actions: ['resync'],
  },
  unless: [...CONTROLLER_STOPPED, 'drain-repeated'],
  logs: ['controller'],
  find: (cluster, commands) =>
    deletingAt(cluster, 'infrastructure', 'bootstrap')
      .filter(waitsForNothing)
      .map((machine) => {
        const gone = machine.dependents.filter(isGone);
        const names = gone.map(({ ref }) => `${ref.kind} ${ref.name}`);
        const resync = resyncOnce(cluster, machine, gone.map(({ step }) => step).join('+'));
        return {
          severity: 'error',
          since: stepStartedAt(machine, machine.deletion.step),
          patience: 'brief',
          subject: machine.ref,
          related: gone.map(({ ref }) => ref),
          state: 'deleting',
          summary: `The controller still waits for ${listOf(names)}, which ${agree(gone.length, 'is', 'are')} gone.`,
          evidence: [!resync && 'A resync has been sent for this wait already.'],
          actor: resync ? 'operator' : 'platform',
          onceRead: resync ? undefined : { controller: 'Restart the controller.' },
          advice: resync
            ? present(['Make the controller look again.', cluster.dialect.traits.keepsWatches]).join(' ')
            : `Read the log of ${cluster.dialect.traits.controllerName}, and restart it.`,
          command: resync ? undefined : logCommand(cluster, commands),
          actions: [resync],
        };
      }),
};

/** A bootstrap object that is not deleting yet is the controller's next job, not something that it waits for. One that was not read may be either. */
function waitsForNothing({ dependents, finalizers, deletion }: DeletingMachine): boolean {
  const awaited = dependents.filter(
    (dependent) =>
      dependent.step === 'infrastructure' ||
      deletion.step === 'bootstrap' ||
      !dependent.state.read ||
      stateOf(dependent)?.deletingSince,
  );
  return awaited.length > 0 && awaited.every(isGone) && finalizers.some(({ holder }) => holder === 'controller');
}
