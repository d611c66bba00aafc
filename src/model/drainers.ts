import type { EventObject, Pod } from './builtin-objects.ts';
import type { ConfigPool, DaemonSet, NodeMaintenance, UpgradePlan } from './drainer-objects.ts';
import type { Read } from './read.ts';

/** What tells of other people's drains, beside the marks on the Nodes. Each is read only where a Node hints at it. */
export interface DrainerObjects {
  /** Only the named Nodes were read, so nothing is known of their groups. */
  readonly isPartial: boolean;
  readonly configPools: Read<readonly ConfigPool[]>;
  readonly maintenances: Read<readonly NodeMaintenance[]>;
  readonly plans: Read<readonly UpgradePlan[]>;
  /** A reboot daemon keeps its lock on its own DaemonSet. */
  readonly daemonSets: Read<readonly DaemonSet[]>;
  /** The resources among these that the role does not grant. */
  readonly forbidden: readonly string[];
  /** About Nodes and Plans. */
  readonly events: readonly EventObject[];
  /** A cordon may be what they wait for. */
  readonly unscheduledPods: readonly Pod[];
}
