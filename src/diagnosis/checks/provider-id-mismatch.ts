import { latest } from '../../model/time.ts';
import type { Check } from './check.ts';

export const providerIdMismatch: Check = {
  explanation: {
    name: 'provider-id-mismatch',
    title: 'A Machine and its Node spell one provider ID differently',
    when: 'They are plainly one instance, but the IDs differ in case or form, and the controller links only equal ones.',
    notWhen: 'The controller has linked them, or matches IDs loosely.',
    causes: [
      "The provider and the cloud controller manager disagree: Azure's resource group case, an AWS zone, vSphere's byte order.",
      'The distribution made up an ID, such as `k3s://NAME`, since no cloud provider is set.',
    ],
    repair: "Make both write the same ID. A Node's cannot be changed, so replace the Machine afterwards.",
    actions: [],
  },
  find: (cluster) =>
    cluster.machines.flatMap((machine) => {
      const link = cluster.links.of(machine);
      if (link?.relation !== 'misspelled' || machine.deletion) return [];
      const { node } = link;
      const isCaseOnly = machine.providerId?.toLowerCase() === node.providerId?.toLowerCase();
      return {
        severity: 'error',
        since: latest(node.createdAt, machine.provisionedAt),
        patience: 'brief',
        subject: machine.ref,
        related: [node.ref],
        state: 'no Node',
        summary: `Node ${node.name} is its instance, but their provider IDs differ in ${isCaseOnly ? 'case only' : 'form'}.`,
        evidence: [
          `${machine.ref.kind} ${machine.providerId}`,
          `${'Node'.padEnd(machine.ref.kind.length)} ${node.providerId}`,
        ],
        actor: 'platform',
        advice:
          'Make the provider and the cloud controller manager spell it alike; a replacement would fail the same way.',
      };
    }),
};
