import { blockersOfProvisioning } from '../../analysis/blockers.ts';
import { complaintsOf, isSlowByNature, likenessOf } from '../../analysis/complaints.ts';
import { titleOf } from '../../analysis/replacement.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import { infrastructureOf, type Machine } from '../../model/machine.ts';
import { describeObservation, mentions, type Observation } from '../../model/observation.ts';
import { latest } from '../../model/time.ts';
import type { Candidate, Check } from './check.ts';
import { logCommand } from './controller-log.ts';

export const provisioningStuck: Check = {
  explanation: {
    name: 'provisioning-stuck',
    title: 'A Machine has no instance',
    when: "It is older than `--stuck-after`, and no instance has come up. The finding quotes what the bootstrap and infrastructure providers report. Where a provider finds no bare metal host, this check also looks at the free ones, without applying the Machine's host selector.",
    notWhen:
      'The Machine is young or deleting, or waits for something that has a finding. A host that is being inspected or written gets six times as long.',
    causes: [
      'The bootstrap data is not ready, often because the control plane is not.',
      'An IP address claim gets no address.',
      'The cloud refuses: quota, capacity, credentials, a missing image.',
      'The instance runs and has a Node, but the provider never reports it ready.',
    ],
    repair: 'Fix what is reported. A replacement would fail the same way.',
    actions: [],
  },
  explainedBy: ['controller-down', 'dependency-missing', 'machine-failed'],
  logs: ['controller', 'console'],
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine): Candidate | [] => {
      const { deletion, provisionedAt, joined, pause, dependents, isIncomplete } = machine;
      if (deletion || provisionedAt !== undefined || joined || pause?.moving || isIncomplete) return [];
      const [node, infrastructure] = [nodeOf(cluster, machine), infrastructureOf(machine)];
      if (node && !infrastructure) return [];
      const complaints = complaintsOf(machine);
      const [deepest] = complaints;
      const first = pause?.reason ?? (deepest && describeObservation(deepest, machine.ref));
      const credentials = cluster.object?.credentials;
      const common = {
        severity: 'error',
        since: latest(machine.createdAt, machine.bootstrappedAt ?? cluster.object?.startedAt, node?.createdAt),
        patience: isSlowByNature(machine) && !node ? 'slow' : 'stuck-after',
        subject: machine.ref,
        related: [...new Set([...dependents.map(({ ref }) => ref), ...complaints.flatMap(({ path }) => path)])],
        below: deepest?.path,
        waitsFor: blockersOfProvisioning(cluster, machine),
        actor: 'provider',
        // What is reported is to be fixed. Where nothing is, only the log can tell.
        command:
          first && !node
            ? commands.management('describe', ...kubectlTarget(deepest?.path.at(-1) ?? (dependents[0] ?? machine).ref))
            : logCommand(cluster, commands, infrastructure?.ref),
      } as const;
      if (node && infrastructure) {
        return {
          ...common,
          related: [node.ref, ...common.related],
          reason: 'InfrastructureNotReady',
          state: 'not linked',
          summary: `Node ${node.name} has registered, but ${titleOf(infrastructure.ref)} never reported ready, so the two are not linked.`,
          evidence: [pause?.reason, ...complaints],
          onceRead: { controller: "Keep the Node: it runs on this Machine's instance." },
          advice:
            "Keep the Node: it runs on this Machine's instance. Read the provider's log to see what it still waits for.",
        };
      }
      return {
        ...common,
        reason: 'NoInstance',
        variant: deepest ? likenessOf(deepest, machine.name, machine.providerId) : machine.owner?.name,
        quotes: pause ? undefined : deepest,
        mergesAlike: true,
        state: 'no instance',
        summary: `No instance has come up${first ? `: ${first}` : ', and no condition or Event reports an error'}.`,
        evidence: [
          ...complaints,
          credentials &&
            mentions(deepest, /auth|credential|40[13]|token/i) &&
            `The provider's credentials are in ${credentials}.`,
        ],
        onceRead: first ? undefined : { controller: 'Until the cause is gone, a replacement would fail the same way.' },
        advice:
          deepest?.advice ??
          initLockAdvice(cluster, machine, deepest) ??
          (first
            ? `Fix that first, since a replacement would fail the same way. If the provider then does not try again, delete the ${machine.ref.kind}.`
            : `Check that the provider's controller runs, and read its log. ${silentCauseOf(cluster, machine)}`.trim()),
      };
    }),
};

/** The kinds of the providers that take their hosts from an inventory. */
const BARE_METAL = /Metal|Tinkerbell|Byo|Maas|Inventory|^Agent/;

function silentCauseOf({ dialect }: Cluster, machine: Machine): string {
  return BARE_METAL.test(infrastructureOf(machine)?.ref.kind ?? '')
    ? 'On bare metal, the usual cause is that no free host matches its selector or class.'
    : (dialect.traits.silentCause ?? '');
}

/** The first Machine of a control plane has no API server to wait for. */
function initLockAdvice(
  { lifecycle, name }: Cluster,
  { role }: Machine,
  complaint: Observation | undefined,
): string | undefined {
  return lifecycle === 'creating' &&
    role === 'control-plane' &&
    mentions(complaint, /WaitingForControlPlane|initialized/i)
    ? `Its bootstrap provider waits for another Machine to initialize the cluster. If the ConfigMap ${name}-lock names one that is gone, delete that ConfigMap.`
    : undefined;
}
