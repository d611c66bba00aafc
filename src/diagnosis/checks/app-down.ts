import { troubleIn } from '../../analysis/applications.ts';
import { standaloneNodesOf } from '../../analysis/standalone.ts';
import { applicationKey, type Displacement, type Readiness } from '../../model/application.ts';
import { type Cluster, nodeOf, workloadOf } from '../../model/cluster.ts';
import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import type { CommandLine } from '../../model/command-line.ts';
import { keyOf, qualifiedName, refTo } from '../../model/object.ts';
import { agree, listOf } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';

type Down = Displacement & { readonly readiness: Readiness };

export const appDown: Check = {
  explanation: {
    name: 'app-down',
    title: 'An application has no Ready pod since this plugin drained a Node',
    when: 'It had a Ready pod when the drain began, and has none now. The record is on the Machine, or on a Node that has none. Once that is gone it is on an Event, which lasts an hour by default.',
    notWhen: 'The application was scaled to zero or deleted, its pods run to completion, or the drain was undone.',
    causes: [
      'No other Node has room for its pods, or they are tied to the drained Node by a local volume or a selector.',
      'Its new pods cannot start: the image cannot be pulled, or a volume does not attach.',
    ],
    repair:
      'While the Machine is there, `kubectl machine undo` lets the pods come back. Otherwise make room for them, or mend what keeps them from starting.',
    actions: [],
  },
  explainedBy: ['volume-detach-stuck', 'drain-blocked'],
  holdsNothingUp: true,
  find(cluster, commands) {
    const down = (workloadOf(cluster)?.displacements ?? []).flatMap((one): Down | [] => {
      if (!one.now.read || one.before.isTask || one.before.ready === 0) return [];
      const { ready, unready, desired = unready.length } = one.now.value;
      return ready.length === 0 && desired > 0 ? { ...one, readiness: one.now.value } : [];
    });
    const earliest = uniqueBy(
      down.toSorted((a, b) => a.at - b.at),
      ({ before }) => applicationKey(before),
    );
    return [...groupBy(earliest, ({ from }) => keyOf(from)).values()].flatMap((own) => found(cluster, commands, own));
  },
};

function found(cluster: Cluster, commands: CommandLine, down: readonly Down[]): Candidate | [] {
  const [first] = down;
  if (!first) return [];
  const machine = cluster.machines.find(({ ref }) => ref.uid !== undefined && ref.uid === first.from.uid);
  const drained = machine ?? standaloneNodesOf(cluster).find(({ node }) => node.ref === first.from)?.node;
  const isUndoable = drained && !machine?.deletion && nodeOf(cluster, drained)?.cordoned;
  const pods = down.flatMap(({ readiness }) => readiness.unready.slice(0, 1));
  const troubles = present(down.map(({ readiness }) => troubleIn(readiness)));
  const names = listOf(down.map(({ before }) => qualifiedName(before)));
  const look = pods[0] ? ['describe', `pod/${pods[0].metadata.name}`] : ['get', 'events'];
  return {
    severity: 'error',
    since: first.at,
    // A pod that is only starting gets the time that a move takes.
    patience: pods.some((pod) => !pod.spec?.nodeName) && troubles.length > 0 ? 'none' : 'brief',
    subject: first.from,
    related: pods.map(refTo),
    state: 'drained',
    summary: `${names} ${agree(down.length, 'has', 'have')} no Ready pod since ${isUndoable ? (machine ? 'its Node' : 'this Node') : 'a Node'} was drained.`,
    evidence: troubles,
    actor: isUndoable ? 'operator' : 'app owner',
    advice: isUndoable
      ? 'Get the pods running elsewhere, or undo the drain so that they can come back.'
      : 'Get the pods running on another Node.',
    command: isUndoable
      ? commands.plugin('undo', cluster, drained.ref)
      : commands.workload(cluster, '-n', pods[0]?.metadata.namespace ?? first.before.namespace, ...look),
    appsDown: down.map(({ before: { kind, namespace, name, ready }, readiness }) => ({
      kind: kind.replace(/\..*/, ''),
      namespace,
      name,
      ready: 0,
      desired: readiness.desired ?? ready,
    })),
  };
}
