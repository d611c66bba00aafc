import type { Check } from './check.ts';

export const leakedInstance: Check = {
  explanation: {
    name: 'leaked-instance',
    title: 'An instance of the cluster has neither a Machine nor a Node',
    when: "With `orphans --check-instances`: it has the same cluster tag as the instances of the cluster's Ready Nodes, and nothing in the management cluster or among the Nodes refers to it.",
    notWhen:
      'It was launched less than `--stuck-after` ago, is a bastion, or belongs to a group that the cloud scales. Nor while the cluster is paused or deleting.',
    causes: [
      "A provider's finalizer was removed by hand.",
      'The provider launched it, and failed before recording its ID.',
      'A restore of the management cluster lost its Machine.',
    ],
    repair:
      'Check that nobody uses it, then run the command that the finding prints. This plugin never changes anything in a cloud.',
    actions: [],
  },
  find: (cluster) =>
    (cluster.instances?.leaked ?? []).map(({ name, tag, createdAt, deleteCommand, ...instance }) => ({
      severity: 'warning',
      since: createdAt ?? cluster.now,
      patience: createdAt === undefined ? 'none' : 'stuck-after',
      subject: { apiVersion: '', kind: 'Instance', name: instance.providerId.replace(/.*\//, '') },
      instance,
      state: 'age',
      summary: `${name ? `Instance ${name}` : 'It'} has the cluster's tag ${tag}, but ${cluster.dialect.traits.hasNoMachines ? 'no' : `neither a ${cluster.dialect.machineKind.kind} nor a`} Node. It may still be billed.`,
      actor: 'provider',
      advice:
        'Check that nobody uses it, and that it does not belong to another cluster of the same name. Then delete it.',
      command: deleteCommand,
    })),
};
