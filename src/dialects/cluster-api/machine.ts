import { present } from '../../model/collections.ts';
import type { Dependent, Failure, Finalizer, Machine, Pause } from '../../model/machine.ts';
import { found, isAbsent } from '../../model/named-reads.ts';
import { type Condition, conditionOf, refTo } from '../../model/object.ts';
import type { Observation } from '../../model/observation.ts';
import { mapRead, type Read } from '../../model/read.ts';
import { latest, parseTime } from '../../model/time.ts';
import { faultsIn, recentWarnings } from '../shared/complaints.ts';
import type { HealthCheck } from '../shared/health-checks.ts';
import { deletingSince, hasAnnotation, plainMachine } from '../shared/machine.ts';
import { removeAnnotation, unsetPaused } from '../shared/unpause.ts';
import { isMirror, readinessOf } from './components.ts';
import { deletionOf } from './deletion.ts';
import { missingDependencies } from './dependencies.ts';
import { faultsOf, updateOf } from './health.ts';
import { hooksIn } from './hooks.ts';
import { failedUpdateOf } from './hypershift.ts';
import { KEYS } from './keys.ts';
import {
  allConditionsOf,
  type CapiCluster,
  type CapiMachine,
  failureOf,
  type ProviderObject,
  type Reference,
} from './objects.ts';
import { type Follow, refOf } from './references.ts';
import type { Related } from './related.ts';
import { remediationOf } from './remediation.ts';

export interface Surroundings {
  readonly cluster: Read<CapiCluster | undefined>;
  readonly controlPlane: ProviderObject | undefined;
  readonly healthChecks: readonly HealthCheck[];
  readonly related: Related;
}

export function toMachine(object: CapiMachine, surroundings: Surroundings): Machine {
  const { spec, status } = object;
  const { related } = surroundings;
  const plain = plainMachine(object, related.log.of(object), holderOf);
  const infrastructure = related.infrastructure.follow(object, spec?.infrastructureRef);
  const since = deletingSince(object);
  const conditions = allConditionsOf(object);
  const provisionedAt = provisionedAtOf(object, conditions, plain.createdAt);
  const lostInfrastructure = since === undefined && provisionedAt !== undefined && isAbsent(infrastructure);
  const upToDate = conditionOf(conditions, 'UpToDate')?.status;
  const nodeHealth = conditionOf(conditions, 'NodeHealthy');
  const machine: Machine = {
    ...plain,
    ...roleOf(object),
    phase: since === undefined ? (status?.phase ?? 'Pending') : 'Deleting',
    providerId: plain.providerId ?? (found(infrastructure)?.spec?.providerID || undefined),
    nodeTroubleSince: nodeHealth?.status === 'False' ? parseTime(nodeHealth.lastTransitionTime) : undefined,
    version: spec?.version || undefined,
    isUpToDate: upToDate === 'True' || upToDate === 'False' ? upToDate === 'True' : undefined,
    provisionedAt,
    bootstrappedAt: trueSince(conditions, 'BootstrapConfigReady') ?? trueSince(conditions, 'BootstrapReady'),
    complaints: [
      ...(found(infrastructure) || plain.joined ? [] : faultsIn(plain.ref, conditions.filter(isMirrored))),
      ...recentWarnings(plain.ref, plain.events, since),
    ],
    faults: faultsOf(object),
    update: updateOf(object) ?? failedUpdateOf(plain, related),
    reconfiguredAt: trueSince(conditions, 'Reconciled'),
    failure: terminalFailure(object, found(infrastructure), lostInfrastructure),
    pause: pauseOf(object, found(surroundings.cluster)),
    hooks: hooksIn(plain.annotations, plain.labels, plain.owner?.kind),
    dependents: present([
      dependent('infrastructure', object, spec?.infrastructureRef, related.infrastructure.follow, related),
      dependent('bootstrap', object, spec?.bootstrap?.configRef, related.bootstrap, related),
    ]),
    missingDependencies: missingDependencies(object, undefined, surroundings.cluster, related),
    skipsDrain: hasAnnotation(object, KEYS.skipDrain),
    skipsDetach: hasAnnotation(object, KEYS.skipDetach),
    remediation: remediationOf(object, plain, surroundings.healthChecks, surroundings.controlPlane),
  };
  if (since === undefined) return machine;
  const deletion = deletionOf(object, machine, since);
  return {
    ...machine,
    deletion,
    missingDependencies: missingDependencies(object, deletion.step, surroundings.cluster, related),
  };
}

function holderOf(finalizer: string): Finalizer['holder'] {
  if (finalizer === KEYS.finalizer) return 'controller';
  return /\binfrastructure\.cluster\.x-k8s\.io\b/.test(finalizer) ? 'provider' : 'other';
}

function roleOf({ metadata: { labels = {} }, spec, status }: CapiMachine): Pick<Machine, 'role' | 'expectsNode'> {
  if (KEYS.externalEtcd in labels) return { role: 'etcd', expectsNode: false };
  if (labels[KEYS.rancherEtcd] === 'true' && !(KEYS.controlPlane in labels)) return { role: 'etcd', expectsNode: true };
  // A k0s controller runs a kubelet only when asked to.
  const expectsNode = spec?.bootstrap?.configRef?.kind !== 'K0sControllerConfig' || status?.nodeRef !== undefined;
  return { role: KEYS.controlPlane in labels ? 'control-plane' : 'worker', expectsNode };
}

function provisionedAtOf(object: CapiMachine, conditions: readonly Condition[], createdAt: number): number | undefined {
  const { infrastructureReady, initialization, nodeRef, phase } = object.status ?? {};
  const isProvisioned = infrastructureReady || initialization?.infrastructureProvisioned || phase === 'Provisioned';
  if (!isProvisioned && !nodeRef) return undefined;
  return latest(createdAt, trueSince(conditions, 'InfrastructureReady'));
}

function trueSince(conditions: readonly Condition[], type: string): number | undefined {
  const condition = conditionOf(conditions, type);
  return condition?.status === 'True' ? parseTime(condition.lastTransitionTime) : undefined;
}

/** These repeat what the providers' objects say, which helps where those were not read. */
function isMirrored({ type, message }: Condition): boolean {
  return /^(Infrastructure|Bootstrap(Config)?)Ready$/.test(type) && Boolean(message);
}

function terminalFailure(
  object: CapiMachine,
  infrastructure: ProviderObject | undefined,
  lostInfrastructure: boolean,
): Failure | undefined {
  const reference = object.spec?.infrastructureRef;
  const message =
    failureOf(object) ??
    (infrastructure && failureOf(infrastructure)) ??
    (lostInfrastructure ? `${reference?.kind} ${reference?.name} was deleted under the Machine` : undefined) ??
    (object.status?.phase === 'Failed' ? 'phase Failed' : undefined);
  return message ? { message, since: parseTime(object.status?.lastUpdated), preserved: false } : undefined;
}

export function isPaused(cluster: CapiCluster | undefined): boolean {
  return cluster?.spec?.paused === true;
}

function pauseOf(object: CapiMachine, cluster: CapiCluster | undefined): Pause | undefined {
  if (hasAnnotation(object, KEYS.deleteForMove) || hasAnnotation(cluster, KEYS.deleteForMove)) {
    return { reason: 'clusterctl is moving it to another management cluster', moving: true };
  }
  if (isMirror(object)) return { reason: "it only mirrors a Machine of OpenShift's own Machine API", moving: true };
  if (hasAnnotation(object, KEYS.paused)) {
    return {
      reason: `it has the annotation ${KEYS.paused}`,
      moving: false,
      unpause: removeAnnotation(object, KEYS.paused),
    };
  }
  return cluster && isPaused(cluster)
    ? { reason: 'its Cluster has spec.paused', moving: false, unpause: unsetPaused(cluster) }
    : undefined;
}

function dependent(
  step: Dependent['step'],
  machine: CapiMachine,
  reference: Reference | undefined,
  follow: Follow,
  related: Related,
): Dependent | undefined {
  if (!reference?.kind || !reference.name) return undefined;
  const state = mapRead(
    follow(machine, reference),
    (object) =>
      object && {
        ref: refTo(object),
        deletingSince: deletingSince(object),
        finalizers: object.metadata.finalizers ?? [],
        paused: hasAnnotation(object, KEYS.paused),
        complaints: complaintsOf(object, related),
        isReady: readinessOf(object),
        parts: step === 'infrastructure' ? related.below(object, machine) : [],
      },
  );
  return { step, ref: found(state)?.ref ?? refOf(machine, reference), state };
}

export function complaintsOf(object: ProviderObject, { log }: Related): Observation[] {
  const faults = faultsIn(refTo(object), allConditionsOf(object));
  const warnings = recentWarnings(refTo(object), log.of(object), deletingSince(object));
  return [
    ...faults.filter(({ isProgress }) => !isProgress),
    ...warnings,
    ...faults.filter(({ isProgress }) => isProgress),
  ];
}
