import { present } from '../../model/collections.ts';
import type { ClusterObject, Component, ComponentPause } from '../../model/graph.ts';
import { found } from '../../model/named-reads.ts';
import { type Condition, conditionOf, type KubeObject, refTo } from '../../model/object.ts';
import { latest, parseTime } from '../../model/time.ts';
import { toFault } from '../shared/complaints.ts';
import { plainComponent, type Statements } from '../shared/components.ts';
import { hasAnnotation } from '../shared/machine.ts';
import { removeAnnotation, unsetPaused } from '../shared/unpause.ts';
import { KEYS } from './keys.ts';
import { allConditionsOf, type CapiCluster, failureOf, type ProviderObject, type WithStatus } from './objects.ts';
import { absentOf } from './references.ts';
import type { Related } from './related.ts';

export function statementsOf(object: WithStatus, { log }: Related): Statements {
  return {
    conditions: allConditionsOf(object),
    observedGeneration: object.status?.observedGeneration,
    failure: failureOf(object),
    events: log.of(object),
  };
}

/** OpenShift keeps a paused copy of each object of its own Machine API. */
export function isMirror(object: KubeObject): boolean {
  return hasAnnotation(object, KEYS.paused) && Boolean(object.metadata.finalizers?.includes(KEYS.mirrorFinalizer));
}

export function pauseOf(object: KubeObject): ComponentPause | undefined {
  const moving = hasAnnotation(object, KEYS.deleteForMove) || isMirror(object);
  if (!moving && !hasAnnotation(object, KEYS.paused)) return undefined;
  return {
    reason: `it has the annotation ${KEYS.paused}`,
    stops: 'everything',
    moving,
    unpause: removeAnnotation(object, KEYS.paused),
  };
}

export function readinessOf({ status }: ProviderObject): boolean | undefined {
  const { provisioned, dataSecretCreated, controlPlaneInitialized } = status?.initialization ?? {};
  return status?.ready ?? provisioned ?? dataSecretCreated ?? controlPlaneInitialized;
}

export function toComponent(object: ProviderObject, related: Related): Component {
  return {
    ...plainComponent(object, statementsOf(object, related)),
    pause: pauseOf(object),
    isReady: readinessOf(object),
  };
}

export function toClusterObject(cluster: CapiCluster, related: Related, isCreating: boolean): ClusterObject {
  const { metadata, spec, status } = cluster;
  const conditions = allConditionsOf(cluster);
  const infrastructure = found(related.clusterParts(cluster, spec?.infrastructureRef));
  const isProvisioned = status?.infrastructureReady ?? status?.initialization?.infrastructureProvisioned;
  const identity = infrastructure?.spec?.identityRef ?? infrastructure?.spec?.credentialsRef;
  const topology = conditionOf(conditions, 'TopologyReconciled');
  const probe = conditionOf(conditions, 'RemoteConnectionProbe');
  const annotations = Object.keys(metadata.annotations ?? {});
  const isHeld = topology?.status === 'False' || metadata.deletionTimestamp !== undefined;
  return {
    ...plainComponent(cluster, statementsOf(cluster, related)),
    pause: spec?.paused
      ? {
          reason: 'it has spec.paused',
          stops: 'everything',
          moving: hasAnnotation(cluster, KEYS.deleteForMove),
          unpause: unsetPaused(cluster),
        }
      : pauseOf(cluster),
    // Each part goes in the course of the Cluster's deletion.
    missing: metadata.deletionTimestamp
      ? []
      : absentOf(related.clusterParts, cluster, [spec?.infrastructureRef, spec?.controlPlaneRef]),
    madeFrom: related.classOf(cluster),
    isReady: spec?.controlPlaneRef || spec?.topology ? !isCreating : undefined,
    infrastructure: infrastructure && {
      ...toComponent(infrastructure, related),
      // A false `ready` is usually left out.
      isReady: readinessOf(infrastructure) ?? isProvisioned ?? (isCreating ? false : undefined),
    },
    startedAt: latest(
      0,
      ...conditions.filter(isMilestone).map(({ lastTransitionTime }) => parseTime(lastTransitionTime)),
    ),
    credentials: identity?.name && `${identity.kind ?? 'Secret'} ${identity.name}`,
    topology:
      topology?.status === 'False' && topology.reason !== 'Paused'
        ? {
            ...toFault(refTo(cluster), topology),
            isProgress: /Pending$|Blocking$|Upgrading$|Creating$/.test(topology.reason ?? ''),
            isOnPurpose: /Deferred/.test(topology.reason ?? ''),
          }
        : undefined,
    hooks: present([
      ...annotations.filter((key) => isHeld && key.startsWith(KEYS.upgradeHook)).map((key) => `annotation ${key}`),
      conditionOf(conditions, 'Deleting')?.reason === 'WaitingForBeforeDeleteHook' && 'BeforeClusterDelete',
      isHeld && HOOK_NAME.exec(topology?.message ?? '')?.[0],
    ]),
    disconnection: probe?.status === 'False' ? toFault(refTo(cluster), probe) : undefined,
  };
}

const HOOK_NAME = /\b(Before|After)(Cluster|ControlPlane|Workers)[A-Z]\w+/;

const isMilestone = ({ type, status }: Condition) =>
  status === 'True' && (type === 'InfrastructureReady' || type === 'ControlPlaneInitialized');
