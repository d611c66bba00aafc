import { standaloneNodesOf } from '../../analysis/standalone.ts';
import { SCALE_DOWN_TAINT as SCALE_DOWN } from '../../analysis/stopped-nodes.ts';
import type { Taint } from '../../model/builtin-objects.ts';
import { nodeOf } from '../../model/cluster.ts';
import { machineIn } from '../../model/drainable.ts';
import { latest, MINUTE, parseTime, SECOND } from '../../model/time.ts';
import type { Candidate, Check } from './check.ts';
import { logCommand, readTheLog } from './controller-log.ts';

/** It gives the pods ten minutes to leave, and retries evictions for two more. */
const AUTOSCALER_DRAIN_MS = 15 * MINUTE;

export const taintStuck: Check = {
  explanation: {
    name: 'taint-stuck',
    title: 'A taint that should have gone keeps pods off a Node',
    when: `Nothing is deleting a Node or its Machine, and it still has the autoscaler's \`${SCALE_DOWN}\`, or the taint that the machine controller lifts from a new Node.`,
    notWhen: 'The Node is new, or the scale-down is under way.',
    causes: [
      'cluster-autoscaler restarted or failed between tainting the Node and lowering the size.',
      'The machine controller cannot write to the Node.',
    ],
    repair: "Read the log of the taint's owner. Remove the autoscaler's taint by hand only once it has given up.",
    actions: [],
  },
  explainedBy: ['node-not-ready', 'orphan-node', 'ccm-uninitialized'],
  holdsNothingUp: true,
  logs: ['controller'],
  find: (cluster, commands) =>
    [...cluster.machines, ...standaloneNodesOf(cluster).map(({ node }) => node)].flatMap(
      (drainable): Candidate | [] => {
        const machine = machineIn(drainable);
        const isSettled = machine ? machine.joined && !machine.deletion && !machine.pause : true;
        const node = isSettled ? nodeOf(cluster, drainable) : undefined;
        const { startupTaint } = cluster.dialect.traits;
        const taint = node?.taints.find(({ key }) => key === SCALE_DOWN || key === startupTaint);
        if (!node || !taint) return [];
        const isScaleDown = taint.key === SCALE_DOWN;
        return {
          severity: 'warning',
          since: latest(node.createdAt, isScaleDown ? addedAt(taint) : machine?.provisionedAt),
          patience: 'stuck-after',
          notBefore: isScaleDown ? latest(0, addedAt(taint)) + AUTOSCALER_DRAIN_MS : undefined,
          subject: drainable.ref,
          related: machine ? [node.ref] : [],
          reason: isScaleDown ? 'ScaleDownTaint' : 'StartupTaint',
          mergesAlike: true,
          state: 'tainted',
          summary: `${machine ? 'Its ' : ''}Node ${node.name} still has the taint ${taint.key}, so it takes no pods${isScaleDown ? ', and nothing is deleting it' : ''}.`,
          actor: 'platform',
          onceRead: isScaleDown
            ? undefined
            : { controller: 'The controller lifts the taint once it has labelled the Node.' },
          advice: isScaleDown
            ? 'Remove the taint, once you know that cluster-autoscaler has given up this scale-down.'
            : `Read ${readTheLog(cluster)}: it lifts the taint once it has labelled the Node.`,
          command: isScaleDown
            ? commands.workload(cluster, 'taint', `node/${node.name}`, `${SCALE_DOWN}-`)
            : logCommand(cluster, commands),
        };
      },
    ),
};

/** The autoscaler writes the time into the value. */
function addedAt({ value = '', timeAdded }: Taint): number | undefined {
  return /^\d+$/.test(value) ? Number(value) * SECOND : parseTime(timeAdded);
}
