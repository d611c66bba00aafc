import { resyncOnce } from '../../actions/machine.ts';
import { controlPlaneOf } from '../../analysis/owners.ts';
import { verdictsOf } from '../../analysis/stalls.ts';
import { failingPodsOf, outdatedReportOn } from '../../analysis/static-pods.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { CommandLine } from '../../model/command-line.ts';
import { infrastructureOf, type Machine, stateOf } from '../../model/machine.ts';
import { conditionOf } from '../../model/object.ts';
import { describeObservation, fromCondition, fromStatus, type Observation } from '../../model/observation.ts';
import { formatTime, latest } from '../../model/time.ts';
import type { Candidate, Check } from './check.ts';
import { logCommand } from './controller-log.ts';
import { replaceAdvice } from './remedy.ts';

export const machineUnhealthy: Check = {
  explanation: {
    name: 'machine-unhealthy',
    title: 'A Machine has a Node, but something on it fails',
    when: 'A condition about its etcd member, a control-plane pod, its instance or a readiness gate has been False for `--stuck-after`, or a kubeadm static pod has not been Ready for that long. Or the member has recovered, and its control plane still reports it. A control plane neither scales nor upgrades meanwhile.',
    notWhen: 'Its Node is not Ready or is gone, or the provider only reports a rate limit.',
    causes: [
      'A static pod crashes, often on a flag that the new version has dropped.',
      'kubeadm timed out while joining etcd, so the Node is Ready and has no member.',
      'The provider finds the instance stopped, or cannot look it up.',
      'KubeadmControlPlane has not looked at the member since it recovered.',
    ],
    repair:
      'Fix the component, or replace this Machine before any other of its control plane. `resync` refreshes a report that is out of date.',
    actions: ['resync'],
  },
  explainedBy: ['machine-failed', 'node-missing', 'node-not-ready', 'update-stuck', 'stale-node'],
  logs: ['control plane', 'controller'],
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine): Candidate | [] => {
      const hasRun = machine.expectsNode ? machine.joined : machine.provisionedAt !== undefined;
      if (!hasRun || machine.deletion || machine.pause) return [];
      const outdated = outdatedReportOn(cluster, machine);
      if (outdated) return reportOutdated(cluster, commands, machine, outdated);
      const faults = faultsOf(cluster, machine);
      const [first] = faults;
      if (!first) return [];
      const node = nodeOf(cluster, machine);
      const failing = new Set(faults.map(({ falseCondition }) => falseCondition));
      const reports = cluster.etcd?.controlPlaneMembers.get(machine.name)?.podReports ?? [];
      const pod = (failingPodsOf(cluster, machine)[0] ?? reports.find(({ isFailure }) => isFailure))?.component;
      const isMember = machine.role !== 'worker';
      const infrastructure = failing.has('InfrastructureReady') ? infrastructureOf(machine) : undefined;
      return {
        severity: isMember ? 'error' : 'warning',
        since: latest(Math.min(...faults.map(({ since }) => since ?? 0)), node?.createdAt, machine.createdAt),
        patience: 'stuck-after',
        subject: machine.ref,
        related: present([node?.ref, infrastructure?.ref]),
        state: 'unhealthy',
        summary: `${pod ? `Its ${pod} pod fails` : 'It is not healthy'}: ${describeObservation(first, machine.ref)}.`,
        quotes: first,
        evidence: [...faults, ...(stateOf(infrastructure)?.complaints ?? [])],
        actor: infrastructure ? 'provider' : 'platform',
        advice: `Fix that, or ${replaceAdvice(machine, cluster)}.${isMember ? ' Delete no other Machine of the control plane first.' : ''}`,
        onceRead: {
          'control plane': `If the pod does not recover, ${replaceAdvice(machine, cluster)}. Delete no other Machine of the control plane first.`,
        },
        command:
          pod && node
            ? commands.workload(cluster, '-n', 'kube-system', 'logs', `${pod}-${node.name}`)
            : commands.plugin('delete', cluster, machine.ref),
      };
    }),
};

function reportOutdated(
  cluster: Cluster,
  commands: CommandLine,
  machine: Machine,
  { text, since }: { text: string; since: number },
): Candidate {
  const action = resyncOnce(cluster, machine, `report-outdated@${formatTime(since)}`);
  return {
    severity: 'warning',
    since,
    patience: 'brief',
    subject: machine.ref,
    reason: 'ReportOutdated',
    state: 'recovered',
    summary: `Its Node and its control-plane pods are Ready again, but the control plane's report is out of date: ${text}. Until that is refreshed, no other member may go.`,
    actor: action ? 'operator' : 'platform',
    advice: action
      ? 'Make the control plane look again.'
      : "A resync has not helped. Read the log of the control plane's controller.",
    onceRead: action ? undefined : { controller: 'A resync has not helped.' },
    command: action
      ? commands.repair(cluster, machine.ref, action)
      : logCommand(cluster, commands, controlPlaneOf(cluster)?.ref ?? machine.ref),
    actions: [action],
  };
}

function faultsOf(cluster: Cluster, machine: Machine): Observation[] {
  const node = nodeOf(cluster, machine);
  const { own = [], ofNode = [] } = machine.faults ?? {};
  const isUnderPressure = node?.conditions.some(({ type, status }) => status === 'True' && type.endsWith('Pressure'));
  const reported = [...own, ...(machine.expectsNode && (!cluster.workload.read || isUnderPressure) ? ofNode : [])];
  if (machine.role === 'worker') return reported;
  // The pods of a Node that is not Ready are marked unready with it, which says nothing about them.
  const pods = node?.ready === 'True' ? failingPodsOf(cluster, machine) : [];
  const seen = pods.map(({ text, since }) => ({ ...fromStatus(machine.ref, { meaning: text }), since }));
  if (seen.length + reported.length > 0) return [...seen, ...reported];

  // Some control planes report on a member in their own conditions, or on its Node.
  const blame = cluster.etcd?.controlPlaneMembers.get(machine.name)?.fault;
  const controlPlane = controlPlaneOf(cluster);
  const vote = conditionOf(node?.conditions, 'EtcdIsVoter');
  return present([
    blame && {
      ...fromStatus(machine.ref, { meaning: `its etcd member fails: ${blame}` }),
      since: controlPlane && verdictsOf(controlPlane)[0]?.since,
    },
    node && vote?.status === 'False' && { ...fromCondition(node.ref, vote), meaning: 'its etcd member does not vote' },
  ]);
}
