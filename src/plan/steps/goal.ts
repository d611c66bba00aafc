import type { Permission } from '../../actions/permission.ts';
import type { ClusterNode } from '../../analysis/cluster-node.ts';
import type { CheckName } from '../../model/finding.ts';
import type { ObjectRef } from '../../model/object.ts';
import type { PreflightItem } from '../../model/report.ts';
import type { DeleteOptions, Selection } from '../../model/request.ts';
import type { Silence } from '../../model/silence.ts';
import type { PoolChange } from '../pools/change.ts';
import type { TargetMemory } from './memory.ts';
import type { ClusterKey, DrainSubject } from './world.ts';

/** What a command is to bring about. It stays the same for the whole run. */
export type Goal = Removal | Withdrawal | Repair | Resync | Undo | Silencing;

/** The very Machine, or Node without one, that the operator named. One that takes its name later is not it. */
export interface Target {
  readonly cluster: ClusterKey;
  readonly subject: ObjectRef;
  /** As it was when the plan was shown. Undefined when an earlier run has deleted it. */
  readonly shown: (DrainSubject & { readonly host: ClusterNode | undefined }) | undefined;
  readonly memory: TargetMemory;
  /** What the server answered to dry-run evictions. */
  readonly dryRunItems: readonly PreflightItem[];
}

export interface Removal {
  readonly type: 'drain' | 'delete';
  /** In the order in which they go. */
  readonly targets: readonly Target[];
  readonly options: DeleteOptions;
  /** For `replace` and `delete --shrink`, what happens to the owner of each target. */
  readonly pools: readonly PoolChange[];
}

/** Takes back what would mislead a controller after a deletion has stopped short. */
export interface Withdrawal {
  readonly type: 'withdraw';
  readonly pools: readonly PoolChange[];
  readonly targets: readonly WithdrawnTarget[];
}

export interface WithdrawnTarget extends Target {
  /** If not, it only has a guard that an earlier run left. */
  readonly wasWorkedOn: boolean;
  /** A decrease of its pool was sent and has had no reply, so it can still land after any look. */
  readonly isScalingUnanswered: boolean;
}

export interface Repair {
  readonly type: 'repair';
  readonly selection: Selection;
  readonly permission: Permission;
  /** The ids of the findings at the start. */
  readonly known: ReadonlySet<string>;
  /** The uids of the objects that were named. A silence does not keep these from being repaired. */
  readonly named?: ReadonlySet<string | undefined>;
  /** `watch` makes these repairs and no others. It comes to what they uncover on its next pass. */
  readonly only?: ReadonlySet<string>;
}

export interface Undo {
  readonly type: 'undo';
  readonly targets: readonly Pick<Target, 'cluster' | 'subject'>[];
  readonly pools: readonly Pick<PoolChange, 'cluster' | 'owner'>[];
}

export interface Resync {
  readonly type: 'resync';
  readonly targets: readonly Pick<Target, 'cluster' | 'subject'>[];
}

export interface Silencing {
  readonly type: 'silence';
  readonly selection: Selection;
  readonly subjects: readonly { readonly cluster: ClusterKey; readonly subject: ObjectRef }[];
  /** Undefined for every check. */
  readonly check: CheckName | undefined;
  /** Undefined to lift it. */
  readonly silence: Silence | undefined;
}
