import { present } from '../../model/collections.ts';
import type { Owner, Rollout, Sizer } from '../../model/graph.ts';
import { found } from '../../model/named-reads.ts';
import { type Condition, conditionOf, type KubeObject, type ObjectRef, refTo } from '../../model/object.ts';
import { fromCondition, fromStatus } from '../../model/observation.ts';
import { firstUnread } from '../../model/read.ts';
import { parseTime, SECOND } from '../../model/time.ts';
import { discardedBy } from '../shared/discarded.ts';
import { hasAnnotation } from '../shared/machine.ts';
import { byOwner, neverReconciled, plainOwner } from '../shared/owners.ts';
import { unsetPaused } from '../shared/unpause.ts';
import { pauseOf, readinessOf, statementsOf, toComponent } from './components.ts';
import { holdOn, isUpgrading } from './holds.ts';
import { NODE_POOL_KEY } from './hypershift.ts';
import { GROUP, KEYS } from './keys.ts';
import {
  allConditionsOf,
  type CapiCluster,
  type CapiMachine,
  type CapiScalable,
  kindOfReference,
  type MachinePool,
  type ProviderObject,
  type Reference,
  templatesOf,
} from './objects.ts';
import { absentOf, refOf } from './references.ts';
import { otherOwnerOf, type Related } from './related.ts';
import { deleteOrderOf } from './scale-down.ts';

const SIZED_ELSEWHERE = `${GROUP}/replicas-managed-by`;
const CREATES_NO_MACHINES = `${GROUP}/disable-machine-create`;

/** One cluster's objects. */
export interface Family {
  readonly cluster: CapiCluster | undefined;
  readonly machines: readonly CapiMachine[];
  readonly deployments: readonly CapiScalable[];
  readonly sets: readonly CapiScalable[];
  readonly pools: readonly MachinePool[];
}

/** The roles in deploy/ grant these groups. A provider that has a group of its own is not checked. */
const isOfClusterApi = (reference: Reference) => kindOfReference(reference).group.endsWith(`.${GROUP}`);

const hasJoined = ({ status }: CapiMachine) => status?.nodeRef !== undefined;

export function ownersIn({ cluster, machines, deployments, sets, pools }: Family, related: Related): Owner[] {
  const controlPlane = cluster && found(related.clusterParts(cluster, cluster.spec?.controlPlaneRef));
  const others = new Set(present(machines.map((one) => found(related.otherOwners(one, otherOwnerOf(one))))));
  const machinesOf = byOwner(machines);

  const toOwner = (object: CapiScalable | ProviderObject, role: Owner['role']): Owner => {
    const { spec, status } = object;
    const conditions = allConditionsOf(object);
    const plain = plainOwner(object, role, statementsOf(object, related));
    const own = machinesOf(object);
    const templates = present(templatesOf(object));
    const references = [...templates, own[0]?.spec?.bootstrap?.configRef];
    return {
      ...plain,
      pause: pauseOf(object),
      missing: absentOf(related.templates, object, templates),
      unreadNeed: firstUnread(
        ...templates.filter(isOfClusterApi).map((template) => related.templates(object, template)),
        cluster?.spec?.controlPlaneRef &&
          isOfClusterApi(cluster.spec.controlPlaneRef) &&
          related.clusterParts(cluster, cluster.spec.controlPlaneRef),
      ),
      desired: spec?.replicas,
      reported:
        status && Object.keys(status).length > 0
          ? {
              replicas: status.replicas ?? 0,
              ready: status.readyReplicas ?? status.deprecated?.v1beta1?.readyReplicas,
              upToDate: status.upToDateReplicas ?? status.v1beta2?.upToDateReplicas ?? status.updatedReplicas,
            }
          : neverReconciled(object, own),
      activity: activityIn(refTo(object), conditions),
      madeFrom: related.nodePoolOf(object),
      sizer: sizerOf(object, cluster, own) ?? plain.sizer,
      needs: present(references).map((reference) => ({
        apiVersion: refOf(object, reference).apiVersion,
        kind: (reference.kind ?? '').replace(/Template$/, ''),
      })),
      discarded: retriesOf(own) ?? discardedBy(object, own, (one) => hasJoined(one) || !expectsNode(one), related.log),
    };
  };

  const toControlPlane = (object: ProviderObject): Owner => {
    const owner = toOwner(object, 'control-plane');
    const hasNoMachines = machinesOf(object).length === 0 && templatesOf(object).every((template) => !template);
    const [from, to] = [object.status?.version, object.spec?.version];
    const upgrade = isUpgrading(object, 'loosely') && from && to ? { from, to } : undefined;
    const upgrading = upgrade && fromStatus(owner.ref, { meaning: `upgrading from ${from} to ${to}` });
    return {
      ...owner,
      isReady: readinessOf(object),
      hasNoMachines,
      activity: { ...owner.activity, rollout: owner.activity.rollout ?? upgrading },
      version: to,
      upgrade,
      hold: holdOn(object),
      rollout: rolloutOf(object, cluster),
    };
  };

  const toScalable = (object: CapiScalable, role: 'deployment' | 'set'): Owner => {
    const { spec } = object;
    const owner = toOwner(object, role);
    const paused = spec?.paused
      ? ({ reason: 'it has spec.paused', stops: 'rollouts', moving: false, unpause: unsetPaused(object) } as const)
      : undefined;
    return {
      ...owner,
      pause: owner.pause ?? paused,
      // Their Ready and Available only repeat what the Machines say.
      faults: owner.faults.map((fault) => ({ ...fault, isVerdict: false })),
      version: spec?.template?.spec?.version,
      replacesOnDelete: (spec?.rollout?.strategy ?? spec?.strategy)?.type === 'OnDelete',
      // Older versions go by the key alone, and newer ones write "false" on the current set.
      isOutdated: (owner.annotations[CREATES_NO_MACHINES] ?? 'false') !== 'false',
      deleteOrder: deleteOrderOf(object, machinesOf(object)),
      minReadyMs: (spec?.template?.spec?.minReadySeconds ?? spec?.minReadySeconds ?? 0) * SECOND,
      hold: holdOn(object, controlPlane, cluster),
    };
  };

  const toPool = (pool: MachinePool): Owner => {
    const owner = toOwner(pool, 'pool');
    const parts = present(templatesOf(pool).map((reference) => found(related.templates(pool, reference))));
    const { reported } = owner;
    const outdated = parts
      .flatMap((part) => allConditionsOf(part).map((condition) => fromCondition(refTo(part), condition)))
      .find((said) => /(Updated|UpToDate)$/.test(said.falseCondition ?? ''));
    return {
      ...owner,
      // Where the cloud sets the size, spec.replicas only follows it.
      desired: (hasAnnotation(pool, SIZED_ELSEWHERE) && pool.status?.replicas) || owner.desired,
      hasNoMachines: machinesOf(pool).length === 0,
      // A status that holds nothing but Nodes is no count.
      reported:
        reported && (pool.status?.phase || pool.status?.replicas !== undefined)
          ? { ...reported, ready: reported.ready ?? pool.status?.nodeRefs?.length ?? 0 }
          : undefined,
      activity: { ...owner.activity, rollout: outdated },
      parts: parts.map((part) => ({ ...toComponent(part, related), leaving: leavingFrom(part, related) })),
    };
  };

  return [
    ...present([controlPlane, ...others]).map(toControlPlane),
    ...deployments.map((deployment) => toScalable(deployment, 'deployment')),
    ...sets.map((set) => toScalable(set, 'set')),
    ...pools.map(toPool),
  ];
}

function rolloutOf({ spec }: ProviderObject, cluster: CapiCluster | undefined): Rollout {
  const maxSurge = (spec?.rollout?.strategy ?? spec?.rolloutStrategy)?.rollingUpdate?.maxSurge;
  const isInTopology = cluster?.spec?.topology?.controlPlane?.rollout?.after;
  return {
    after: parseTime(spec?.rollout?.after ?? spec?.rolloutAfter),
    setIn: isInTopology ? `spec.topology.controlPlane.rollout.after of Cluster ${cluster?.metadata.name}` : undefined,
    removesFirst: String(maxSurge) === '0',
  };
}

function leavingFrom({ kind, metadata: pool }: ProviderObject, { infrastructure }: Related): ObjectRef[] {
  if (!pool.deletionTimestamp) return [];
  const isLeaving = ({ metadata: { namespace, deletionTimestamp, ownerReferences = [] } }: ProviderObject) =>
    namespace === pool.namespace &&
    deletionTimestamp !== undefined &&
    ownerReferences.some((owner) => owner.kind === kind && owner.name === pool.name);
  return infrastructure.all.filter(isLeaving).map(refTo);
}

const expectsNode = ({ metadata: { labels = {} }, spec }: CapiMachine) =>
  !(KEYS.externalEtcd in labels) && spec?.bootstrap?.configRef?.kind !== 'K0sControllerConfig';

function activityIn(owner: ObjectRef, conditions: readonly Condition[]): Owner['activity'] {
  const said = (...wanted: readonly (readonly [type: string, status: string])[]) => {
    const condition = wanted
      .map(([type, status]) => conditions.find((one) => one.type === type && one.status === status))
      .find(Boolean);
    return condition && fromCondition(owner, condition);
  };
  return {
    scaling: said(['ScalingUp', 'True'], ['ScalingDown', 'True'], ['Resized', 'False']),
    rollout: said(['RollingOut', 'True'], ['MachinesSpecUpToDate', 'False']),
  };
}

/** A control plane counts on each replacement how many came before it. */
function retriesOf(machines: readonly CapiMachine[]): Owner['discarded'] {
  const retry = machines.find((one) => !hasJoined(one) && one.metadata.annotations?.[KEYS.remediationFor]);
  const record = retry?.metadata.annotations?.[KEYS.remediationFor] ?? '';
  const count = Number(/"retryCount":\s*(\d+)/.exec(record)?.[1] ?? 0);
  const verdict = retry && conditionOf(allConditionsOf(retry), 'HealthCheckSucceeded');
  const since = parseTime(/"timestamp":\s*"([^"]+)"/.exec(record)?.[1]);
  const why = retry && verdict?.message ? fromCondition(refTo(retry), verdict) : undefined;
  return count > 0 && since ? { count: count + 1, since, why } : undefined;
}

function sizerOf(
  { kind, metadata: { labels = {}, annotations = {} } }: KubeObject,
  cluster: CapiCluster | undefined,
  machines: readonly CapiMachine[],
): Sizer | undefined {
  const topology = KEYS.topologyOwned in labels ? cluster?.spec?.topology : undefined;
  const isPool = kind === 'MachinePool';
  const entries = isPool ? topology?.workers?.machinePools : topology?.workers?.machineDeployments;
  const entryName = labels[`topology.${GROUP}/${isPool ? 'pool' : 'deployment'}-name`];
  const entry = entryName ? entries?.find(({ name }) => name === entryName) : topology?.controlPlane;
  if (entry?.replicas !== undefined) {
    const field = entryName ? `the entry ${entryName} of spec.topology.workers` : 'spec.topology.controlPlane';
    return { by: "the Cluster's topology", where: `${field} in Cluster ${cluster?.metadata.name}` };
  }
  const nodePool = annotations[NODE_POOL_KEY];
  if (nodePool) return { by: 'HyperShift', where: `NodePool ${nodePool}` };
  const rancherPool = labels[KEYS.rancherPool] ?? machines[0]?.metadata.labels?.[KEYS.rancherPool];
  if (rancherPool) {
    return { by: 'Rancher', where: `the quantity of machine pool ${rancherPool} in its provisioning Cluster` };
  }
  const manager = annotations[SIZED_ELSEWHERE];
  return manager === undefined ? undefined : { by: manager || 'an autoscaler', where: 'the cloud' };
}
