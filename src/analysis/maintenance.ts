import { type Cluster, nodeOf } from '../model/cluster.ts';
import type { HoldSwitch } from '../model/dialect.ts';
import { type Drainable, machineIn, roleOf } from '../model/drainable.ts';
import type { Node } from '../model/node.ts';
import { PLUGIN_NAME, readRecord } from '../model/records.ts';
import { parseTime } from '../model/time.ts';

/** A drained Node looks unused, and a rebooting one unhealthy. A drain holds off whatever would remove it for that. */

/** The same on every Machine API, and harmless where no autoscaler runs. */
const SCALE_DOWN: HoldSwitch = {
  against: 'scale-down',
  title: "the cluster autoscaler's scale-down",
  on: 'node',
  key: 'cluster-autoscaler.kubernetes.io/scale-down-disabled',
  value: 'true',
};

/** One switch, on the object that carries it. */
export interface Holdable extends HoldSwitch {
  readonly object: Drainable;
}

export function switchesOf(cluster: Cluster, drainable: Drainable): Holdable[] {
  const machine = machineIn(drainable);
  const own = (machine && cluster.dialect.patches.holds) ?? [];
  // A controller that consolidates is the autoscaler of its Nodes.
  const isAutoscaled = roleOf(drainable) === 'worker' && own.every(({ against }) => against !== 'consolidation');
  const objects = { machine, node: nodeOf(cluster, drainable) };
  return [...own, ...(isAutoscaled ? [SCALE_DOWN] : [])].flatMap((toggle) => {
    const object = objects[toggle.on];
    return object ? { ...toggle, object } : [];
  });
}

export function isSet({ object, key, value, holdsWith }: Holdable): boolean {
  const current = object.annotations[key];
  return current !== undefined && (current === value || Boolean(holdsWith?.test(current)));
}

export const holdRecordOf = ({ object, against }: Holdable) => readRecord(`held-${against}`, object.annotations);

/** The switches that this plugin has set, and that are still as it set them. */
export function holdsOn(cluster: Cluster, drainable: Drainable): Holdable[] {
  return switchesOf(cluster, drainable).filter(
    (one) => holdRecordOf(one) && one.object.annotations[one.key] === one.value,
  );
}

/** The record outlasts an uncordon. Whoever cordons the Node after that becomes the manager of the field. */
export function isCordonedByPlugin({ cordoned, cordonedBy, annotations }: Node): boolean {
  const hasRecord = readRecord('cordoned', annotations) !== undefined;
  return cordoned && hasRecord && cordonedBy.every((manager) => manager === PLUGIN_NAME);
}

/** This plugin has begun to drain it, and nobody has taken that back. Somebody else may have cordoned it first. */
export function isDrainedByPlugin(cluster: Cluster, drainable: Drainable): boolean {
  const node = nodeOf(cluster, drainable);
  if (!node?.cordoned || machineIn(drainable)?.deletion) return false;
  const isRecorded = readRecord('drained', drainable.annotations)?.nodeUid === node.ref.uid;
  return isCordonedByPlugin(node) || isRecorded || holdsOn(cluster, drainable).length > 0;
}

export interface Maintenance {
  readonly reason: string | undefined;
  readonly until: number | undefined;
}

/** What `drain --reason` and `--for` have recorded. An uncordon ends it. */
export function maintenanceOn(node: Node | undefined): Maintenance | undefined {
  const record = node?.cordoned ? readRecord('maintenance', node.annotations) : undefined;
  return record && { reason: record.reason || undefined, until: parseTime(record.until) };
}
