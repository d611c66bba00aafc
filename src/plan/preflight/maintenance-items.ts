import { type Holdable, switchesOf } from '../../analysis/maintenance.ts';
import { isChosenToGo, nodePoolOf } from '../../analysis/node-pools.ts';
import { ownersOf } from '../../analysis/owners.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { type Drainable, machineIn } from '../../model/drainable.ts';
import type { Machine } from '../../model/machine.ts';
import type { PreflightItem } from '../../model/report.ts';
import { type PreflightOptions, topic } from './item.ts';

const { note, warn } = topic('replacement');

/** A deletion only has to keep ahead of a controller that would end the instance as soon as its Node is empty. */
export function switchesFor(cluster: Cluster, subject: Drainable, intent: PreflightOptions['intent']): Holdable[] {
  const all = machineIn(subject)?.deletion || intent === 'forecast' ? [] : switchesOf(cluster, subject);
  return all.filter(({ against }) => intent === 'drain' || against === 'consolidation');
}

/** Whether a drained Machine is still there after its reboot. */
export function maintenanceItems(cluster: Cluster, machine: Machine, { intent }: PreflightOptions): PreflightItem[] {
  if (intent !== 'drain' || machine.deletion || !nodeOf(cluster, machine)) return [];
  const switches = switchesFor(cluster, machine, intent);
  const against = (what: Holdable['against']) => switches.find((one) => one.against === what);
  const heldOff = (toggle: Holdable | undefined, who = toggle?.title) =>
    toggle && note(`${who} is held off until "undo"${toggle.caveat ? `. ${toggle.caveat}` : ''}`);
  const isAutoscaled = ownersOf(cluster, machine).some(({ sizer }) => sizer?.addsNodes !== undefined);
  const isConsolidated = nodePoolOf(cluster, machine)?.removesEmptyNodes || machine.disruption !== undefined;
  const { remediation } = machine;
  const toggle = against('remediation');
  return present([
    remediation &&
      (!toggle
        ? warn(
            `${remediation.by} has no switch for one ${machine.ref.kind}, and replaces it if its Node stays unready`,
            remediation.pausedWith &&
              `Before a long reboot, pause the health check: annotate it with ${remediation.pausedWith}.`,
          )
        : remediation.unhealthySince === undefined
          ? heldOff(toggle, remediation.by)
          : warn(`${remediation.by} has marked it already, so its owner may replace it at any time`)),
    isConsolidated && !isChosenToGo(machine) && heldOff(against('consolidation')),
    isAutoscaled && heldOff(against('scale-down')),
  ]);
}
