import { kubectlTarget } from '../../model/command-line.ts';
import type { NodeMaintenance } from '../../model/drainer-objects.ts';
import { hasTaint, NODE_KEYS, type Node } from '../../model/node.ts';
import { refTo } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { HOUR, parseTime } from '../../model/time.ts';
import { quote } from '../../model/words.ts';
import type { Drainer, Stall } from './drainer.ts';
import { cordonedAt, isCordonedWith, reopen } from './marks.ts';

/** The Node Maintenance Operator of medik8s keeps a Node drained for as long as a NodeMaintenance names it. */

const TAINT = 'medik8s.io/drain';
/** Its field manager is the name of its binary. */
const OPERATOR = /^(manager$|node-maintenance)/;

function stallOf(maintenance: NodeMaintenance, node: Node, since: number): Stall | undefined {
  const { metadata, status: { phase, lastError } = {} } = maintenance;
  const title = `NodeMaintenance ${metadata.name}`;
  const common = {
    advice: 'Check that the Node Maintenance Operator runs, and read its log.',
    kubectl: ['describe', ...kubectlTarget(refTo(maintenance))],
  };
  const deletedAt = parseTime(metadata.deletionTimestamp);
  if (deletedAt !== undefined) {
    const summary = `${title} is being deleted, and its operator has not released Node ${node.name}.`;
    return { ...common, reason: 'MaintenanceNotEnding', since: deletedAt, summary };
  }
  if (phase === 'Succeeded') return undefined;
  const outcome = phase === 'Failed' ? 'has failed to drain' : 'has not finished draining';
  return {
    ...common,
    reason: 'MaintenanceNotDrained',
    since,
    allowedMs: phase === 'Failed' ? 0 : HOUR,
    summary: `${title} ${outcome} Node ${node.name}${lastError ? `: ${quote(lastError)}` : ''}.`,
  };
}

function taintLeft(node: Node, since: number): Stall {
  const uncordons = node.cordoned && isCordonedWith(node, OPERATOR);
  return {
    isAbandoned: true,
    reason: 'MaintenanceTaintLeft',
    since,
    summary: `Node ${node.name} still has the taint ${TAINT}, so it takes no pods, and no NodeMaintenance names it.`,
    advice: 'Remove the taint and uncordon the Node, once the work on it is done.',
    kubectl: ['taint', `node/${node.name}`, `${TAINT}-`],
    lift:
      node.ready === 'True'
        ? reopen(node, [TAINT, ...(uncordons ? [NODE_KEYS.unschedulable] : [])], uncordons)
        : undefined,
  };
}

export const nodeMaintenance: Drainer = {
  name: 'node maintenance',
  needs: (node) => (node.cordoned || hasTaint(node, TAINT)) && 'maintenances',
  drainOf(node, traces) {
    const { maintenances } = traces.drainers;
    const maintenance = whatWasRead(maintenances).find(({ spec }) => spec?.nodeName === node.name);
    if (!maintenance) {
      if (!hasTaint(node, TAINT)) return undefined;
      // The taint has no time. Once the Node is uncordoned by hand, only its last start is known.
      const since = cordonedAt(node, traces) ?? node.readySince;
      const stall = maintenances.read ? taintLeft(node, since) : undefined;
      return { who: 'the Node Maintenance Operator', since, stage: 'cordoned', stall };
    }
    const { metadata, spec, status: { phase, lastError } = {} } = maintenance;
    const since = parseTime(metadata.creationTimestamp) ?? traces.now;
    const isOver = phase === 'Failed' || metadata.deletionTimestamp !== undefined;
    return {
      who: `NodeMaintenance ${metadata.name}${spec?.reason ? ` (${quote(spec.reason)})` : ''}`,
      since,
      stage: isOver ? 'working' : phase === 'Succeeded' ? 'kept' : 'evicting',
      limit: 'It keeps trying until the NodeMaintenance is deleted, and never forces.',
      objects: [refTo(maintenance)],
      reported: lastError,
      stall: stallOf(maintenance, node, since),
    };
  },
};
