import { blockersOfOwner } from '../../analysis/blockers.ts';
import { gapOf, isAtWork, isHosted, isUnwell, machinesNamedBy, movedAt, verdictsOf } from '../../analysis/stalls.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import { latest } from '../../model/time.ts';
import type { Candidate, Check } from './check.ts';
import { controllerOf, reportsOf } from './stalled.ts';

export const controlPlaneUnhealthy: Check = {
  explanation: {
    name: 'control-plane-unhealthy',
    title: 'A control plane reports that it is not well',
    when: 'It is not ready, or a condition such as `EtcdClusterHealthy` has failed for `--stuck-after`. Most control planes then neither scale nor upgrade.',
    notWhen: 'A finding on one of its Machines explains it, or a managed control plane reports work under way.',
    causes: [
      'etcd has a member without a Machine, or an alarm.',
      'Its controller cannot reach the API server or etcd.',
      'The cloud refuses to create or update a managed control plane.',
    ],
    repair: "Fix what it reports. This plugin never changes etcd's members.",
    actions: [],
  },
  explainedBy: ['replacement-loop'],
  find: (cluster, commands) =>
    (cluster.partial || cluster.lifecycle === 'deleting' ? [] : (cluster.owners ?? [])).flatMap(
      (owner): Candidate | [] => {
        if (owner.role !== 'control-plane' || !isUnwell(owner) || owner.deletingSince !== undefined) return [];
        if (owner.pause || cluster.paused || gapOf(cluster, owner)) return [];
        const [first] = [...verdictsOf(owner), ...owner.faults];
        const isComingUp = cluster.lifecycle === 'creating';
        return {
          severity: 'error',
          since: latest(movedAt(cluster, owner), isComingUp ? undefined : first?.since),
          patience: isHosted(cluster, owner) && isAtWork(owner) ? 'slow' : 'stuck-after',
          subject: owner.ref,
          related: machinesNamedBy(cluster, owner).map(({ ref }) => ref),
          waitsFor: blockersOfOwner(cluster, owner, undefined),
          state: isComingUp ? 'not up' : 'unhealthy',
          summary: `The control plane ${isComingUp ? 'has not come up' : 'is not healthy'}${first ? `: ${first.text}` : ', and reports no error'}.`,
          evidence: reportsOf(owner).filter((text) => text !== first?.text),
          actor: 'platform',
          advice: `${first ? 'Fix what it reports, and read' : 'Read'} the log of ${controllerOf(cluster, owner)}.`,
          command: commands.management('describe', ...kubectlTarget(owner.ref)),
        };
      },
    ),
};
