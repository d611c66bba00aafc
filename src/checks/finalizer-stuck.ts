import { type Cluster, workloadOf } from '../model/cluster.ts';
import { uniqueBy } from '../model/collections.ts';
import { keyOf, type ObjectRef } from '../model/object.ts';
import { count, listOf } from '../model/words.ts';
import { type Holder, removeFinalizer } from '../policy/actions/finalizer.ts';
import { isForeign } from '../policy/claims.ts';
import { stepStartedAt } from '../policy/progress.ts';
import { type Candidate, type Check, deletingAt } from './check.ts';

export const finalizerStuck: Check = {
  explanation: {
    name: 'finalizer-stuck',
    title: "Only another party's finalizer holds a Machine or Node",
    when: 'The machine controller is done with a deleting Machine, or a Node is deleting, and a finalizer remains.',
    notWhen: "The machine controller's own finalizer is still there.",
    causes: ['The controller that owns the finalizer is down, was uninstalled, or cannot finish its cleanup.'],
    repair: "The finalizer's owner finishes. One finalizer can be removed by name, unless it guards etcd.",
    actions: ['remove-finalizer'],
  },
  find: (cluster) => uniqueBy([...heldMachines(cluster), ...heldNodes(cluster)], ({ subject }) => keyOf(subject)),
};

function heldMachines(cluster: Cluster): Candidate[] {
  return deletingAt(cluster, 'finalizers').flatMap((machine) => {
    const finalizers = machine.finalizers.map(({ name }) => name);
    const instance = (name: string) =>
      machine.finalizers.some((finalizer) => finalizer.name === name && finalizer.holder === 'provider')
        ? (machine.providerId ?? machine.name)
        : undefined;
    const holder = { target: machine.ref, side: 'management', finalizers } as const;
    return held(machine.ref, holder, stepStartedAt(machine, 'finalizers'), instance);
  });
}

function heldNodes(cluster: Cluster): Candidate[] {
  return (workloadOf(cluster)?.nodes ?? []).flatMap((node) => {
    if (node.deletingSince === undefined || isForeign(cluster, node)) return [];
    const machine = cluster.links.machineOf(node);
    // The controller drops its own finalizer when it gets that far with the Machine.
    if (machine && node.finalizers.some((name) => cluster.dialect.nodeFinalizers.includes(name))) return [];
    const holder = { target: node.ref, side: 'workload', finalizers: node.finalizers } as const;
    return held(machine?.ref ?? node.ref, holder, node.deletingSince, () => undefined);
  });
}

function held(
  subject: ObjectRef,
  holder: Holder,
  since: number,
  instanceOf: (name: string) => string | undefined,
): Candidate[] {
  const { target, finalizers } = holder;
  if (finalizers.length === 0) return [];
  const what = finalizers.length > 1 ? count(finalizers.length, 'finalizer') : 'the finalizer';
  return [
    {
      severity: 'warning',
      since,
      patience: 'stuck-after',
      subject,
      related: subject === target ? [] : [target],
      state: 'deleting',
      summary: `${target.kind} ${target.name} is held only by ${what} ${listOf(finalizers, 5)}.`,
      actor: 'finalizer owner',
      advice: 'Have its controller finish the cleanup.',
      actions: finalizers.map((name) => removeFinalizer(holder, name, instanceOf(name))),
    },
  ];
}
