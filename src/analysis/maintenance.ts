import { type Cluster, nodeOf } from '../model/cluster.ts';
import type { HoldSwitch } from '../model/dialect.ts';
import type { Machine } from '../model/machine.ts';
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
  readonly object: Machine | Node;
}

export function switchesOf(cluster: Cluster, machine: Machine): Holdable[] {
  const own = cluster.dialect.patches.holds ?? [];
  // A controller that consolidates is the autoscaler of its Nodes.
  const isAutoscaled = machine.role === 'worker' && own.every(({ against }) => against !== 'consolidation');
  const objects = { machine, node: nodeOf(cluster, machine) };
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
export function holdsOn(cluster: Cluster, machine: Machine): Holdable[] {
  return switchesOf(cluster, machine).filter(
    (one) => holdRecordOf(one) && one.object.annotations[one.key] === one.value,
  );
}

/** The record outlasts an uncordon. Whoever cordons the Node after that becomes the manager of the field. */
export function isCordonedByPlugin({ cordoned, cordonedBy, annotations }: Node): boolean {
  const hasRecord = readRecord('cordoned', annotations) !== undefined;
  return cordoned && hasRecord && cordonedBy.every((manager) => manager === PLUGIN_NAME);
}

/** This plugin has begun to drain it, and nobody has taken that back. Somebody else may have cordoned it first. */
export function isDrainedByPlugin(cluster: Cluster, machine: Machine): boolean {
  const node = nodeOf(cluster, machine);
  if (!node?.cordoned || machine.deletion) return false;
  const isRecorded = readRecord('drained', machine.annotations)?.nodeUid === node.ref.uid;
  return isCordonedByPlugin(node) || isRecorded || holdsOn(cluster, machine).length > 0;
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
