import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import type { Machine } from '../../model/machine.ts';
import { isClosed } from '../../policy/pods.ts';
import type { Candidate, Check } from '../check.ts';

export const controllerSilent: Check = {
  explanation: {
    name: 'controller-silent',
    title: 'Karpenter does not act on a NodeClaim',
    when: 'A NodeClaim or its Node is deleting, and Karpenter has not passed that on to the other, which takes it a second. This shows an outage also where its pod and its Lease cannot be seen.',
    notWhen: 'Its Lease or its Deployment shows that it is down, which is `controller-down`.',
    causes: [
      'It runs out of sight, as in EKS Auto Mode and AKS node auto-provisioning, and has stopped.',
      "It hangs, or the NodeClaim's class belongs to another provider's Karpenter, which is not running.",
    ],
    repair: 'Get Karpenter running. Removing its finalizer would leak the instance, or end it undrained.',
    actions: [],
  },
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine): Candidate | [] => {
      const overdue = cluster.provisioners && overdueOn(cluster, machine);
      if (!overdue) return [];
      const isVisible = cluster.controller.leases.length + cluster.controller.deployments.length > 0;
      return {
        ...overdue,
        severity: 'error',
        patience: 'stuck-after',
        subject: machine.ref,
        state: 'ignored',
        evidence: [!isVisible && 'Neither its Lease nor its Deployment can be seen, so it may be run by the cloud.'],
        actor: 'platform',
        advice: isVisible
          ? 'Its controller seems to be running. Read its log, and restart it.'
          : "Restart the controller if you run it. If the cloud runs it, ask the cloud's support.",
        command: commands.management('describe', ...kubectlTarget(machine.ref)),
      };
    }),
};

function overdueOn(cluster: Cluster, machine: Machine): Pick<Candidate, 'since' | 'summary' | 'related'> | undefined {
  const [node, { title }] = [nodeOf(cluster, machine), cluster.dialect];
  if (!node) return undefined;
  const related = [node.ref];
  if (
    machine.deletion?.step === 'unreported' &&
    node.deletingSince === undefined &&
    !isClosed(cluster, { ...node, cordoned: false })
  ) {
    return {
      since: machine.deletion.since,
      related,
      summary: `It is deleting, but ${title} has not begun on Node ${node.name}.`,
    };
  }
  const isHeld = node.finalizers.some((name) => cluster.dialect.nodeFinalizers.includes(name));
  if (machine.deletion || node.deletingSince === undefined || !isHeld) return undefined;
  return {
    since: node.deletingSince,
    related,
    summary: `Its Node ${node.name} is deleting, but ${title} has not begun on it.`,
  };
}
