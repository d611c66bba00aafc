import { holdRecordOf, holdsOn, isCordonedByPlugin, maintenanceOn } from '../../analysis/maintenance.ts';
import { calledOffOn, recordOn } from '../../analysis/pool-change.ts';
import { standaloneNodesOf } from '../../analysis/standalone.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import type { CommandLine } from '../../model/command-line.ts';
import { type Drainable, isMachine } from '../../model/drainable.ts';
import type { ObjectRef } from '../../model/object.ts';
import { readRecord } from '../../model/records.ts';
import { formatTime, HOUR, parseTime } from '../../model/time.ts';
import { listOf, quote } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';

export const leftBehind: Check = {
  explanation: {
    name: 'left-behind',
    title: 'This plugin has left a cordon or an unfinished change behind',
    when: 'A Node that this plugin cordoned is still cordoned, a drain still holds off a health check or an autoscaler, or an owner still has the record of a replace or a shrink. That is information after --stuck-after, and a warning after a day or once the time of `drain --for` is over.',
    notWhen:
      'The time of `drain --for` has yet to pass, somebody else has cordoned the Node since, or its Machine is being deleted.',
    causes: [
      'A drain was never followed by a delete or an undo.',
      'A drained Node was uncordoned by hand, which lifts none of the holds.',
      'A replace stopped, and was neither run again nor undone.',
    ],
    repair: 'Finish the work with the command that began it, or take it back with `kubectl machine undo`.',
    actions: [],
  },
  holdsNothingUp: true,
  find: (cluster, commands) => [
    ...cluster.machines.flatMap((machine) => (machine.deletion ? [] : leftByDrain(cluster, commands, machine))),
    ...standaloneNodesOf(cluster).flatMap(({ node }) => leftByDrain(cluster, commands, node)),
    ...(cluster.owners ?? []).flatMap((owner) => {
      const calledOff = owner.parent ? undefined : calledOffOn(owner);
      if (calledOff) {
        return leftOn(cluster, commands, owner.ref, calledOff.at, {
          state: 'unfinished',
          summary: `A replace of its Machines was called off${calledOff.size && `: it is at ${owner.desired} replicas, and had ${calledOff.size}`}.`,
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

function leftByDrain(cluster: Cluster, commands: CommandLine, drained: Drainable): Candidate | [] {
  const node = nodeOf(cluster, drained);
  const title = `${isMachine(drained) ? 'its ' : ''}Node ${node?.name}`;
  const holds = holdsOn(cluster, drained);
  const held = listOf(holds.map(({ title }) => title));
  const { reason, until } = maintenanceOn(node) ?? {};
  const evidence = [reason && `The reason given was ${quote(reason)}.`, held && `It holds off ${held} meanwhile.`];
  const at = holds[0] && holdRecordOf(holds[0])?.at;
  if (node && until !== undefined) {
    const isOver = until <= cluster.now;
    const left = leftOn(cluster, commands, drained.ref, readRecord('cordoned', node.annotations)?.at ?? at, {
      reason: 'MaintenanceOver',
      state: isOver ? 'maintenance overdue' : 'in maintenance',
      summary: `The maintenance of ${title}${reason ? `, ${quote(reason)},` : ''} ${isOver ? 'was to end' : 'ends'} at ${formatTime(until)}${isOver ? ', and it is still cordoned' : ''}.`,
      evidence: evidence.slice(1),
      advice: 'Undo the drain once the work is done. To give it more time, drain it again with --for.',
    });
    return { ...left, severity: isOver ? 'warning' : 'info', patience: 'none', notBefore: until };
  }
  if (node && isCordonedByPlugin(node)) {
    return leftOn(cluster, commands, drained.ref, readRecord('cordoned', node.annotations)?.at, {
      reason: 'NodeCordoned',
      state: 'cordoned',
      summary: `This plugin cordoned ${title}, which takes no pods while that lasts.`,
      evidence,
      advice: `Delete the ${isMachine(drained) ? 'Machine' : 'Node'}, or undo the drain.`,
    });
  }
  if (!held) return [];
  return leftOn(cluster, commands, drained.ref, at, {
    reason: 'HoldLeft',
    state: 'held',
    summary: `Since a drain, this plugin holds off ${held} for it.`,
    evidence: evidence.slice(0, 1),
    advice: 'Undo the drain, unless the work is still going on.',
  });
}

function leftOn(
  cluster: Cluster,
  commands: CommandLine,
  subject: ObjectRef,
  at: string | undefined,
  words: Pick<Candidate, 'reason' | 'state' | 'summary' | 'evidence' | 'advice'>,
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
