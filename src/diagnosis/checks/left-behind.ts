import { isCordonedByPlugin } from '../../actions/undo.ts';
import { calledOffOn, recordOn } from '../../analysis/pool-change.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import type { CommandLine } from '../../model/command-line.ts';
import type { ObjectRef } from '../../model/object.ts';
import { readRecord } from '../../model/records.ts';
import { HOUR, parseTime } from '../../model/time.ts';
import type { Candidate, Check } from './check.ts';

export const leftBehind: Check = {
  explanation: {
    name: 'left-behind',
    title: 'This plugin has left a cordon or an unfinished change behind',
    when: 'A Node that this plugin cordoned is still cordoned, or an owner still has the record of a replace or a shrink. That is information after --stuck-after, and a warning after a day.',
    notWhen: 'Somebody else has cordoned the Node since, or its Machine is being deleted.',
    causes: [
      'A drain was never followed by a delete or an undo.',
      'A replace stopped, and was neither run again nor undone.',
    ],
    repair: 'Finish the work with the command that began it, or take it back with `kubectl machine undo`.',
    actions: [],
  },
  holdsNothingUp: true,
  find: (cluster, commands) => [
    ...cluster.machines.flatMap((machine) => {
      const node = machine.deletion ? undefined : nodeOf(cluster, machine);
      if (!node || !isCordonedByPlugin(node)) return [];
      return leftOn(cluster, commands, machine.ref, readRecord('cordoned', node.annotations)?.at, {
        reason: 'NodeCordoned',
        state: 'cordoned',
        summary: `This plugin cordoned its Node ${node.name}, which takes no pods while that lasts.`,
        advice: 'Delete the Machine, or undo the drain.',
      });
    }),
    ...(cluster.owners ?? []).flatMap((owner) => {
      const calledOff = owner.parent ? undefined : calledOffOn(owner);
      if (calledOff) {
        return leftOn(cluster, commands, owner.ref, calledOff.at, {
          state: 'unfinished',
          summary: `A replace of its Machines was called off: it is at ${owner.desired} replicas, and had ${calledOff.size}.`,
          advice: 'Run undo again. It finishes what it can, and prints the delete --shrink for an extra Machine.',
        });
      }
      const record = owner.parent ? undefined : recordOn(owner);
      if (!record) return [];
      const size = record.size && `: it is at ${owner.desired} replicas, and should end at ${record.size}`;
      const command = record.method === 'shrink' ? 'delete --shrink' : 'replace';
      return leftOn(cluster, commands, owner.ref, record.at, {
        reason: 'ChangeUnfinished',
        state: 'unfinished',
        summary: `A ${command} of its Machines has not finished${size}.`,
        advice: `Unless it is still running, run the same ${command} again, or call it off.`,
      });
    }),
  ],
};

function leftOn(
  cluster: Cluster,
  commands: CommandLine,
  subject: ObjectRef,
  at: string | undefined,
  words: Pick<Candidate, 'reason' | 'state' | 'summary' | 'advice'>,
): Candidate {
  const since = parseTime(at) ?? cluster.now;
  return {
    ...words,
    severity: cluster.now - since < 24 * HOUR ? 'info' : 'warning',
    since,
    patience: 'stuck-after',
    subject,
    actor: 'operator',
    command: commands.plugin('undo', cluster, subject),
  };
}
