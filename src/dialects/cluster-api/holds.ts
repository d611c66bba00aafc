import { present } from '../../model/collections.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import type { Hold, Owner } from '../../model/graph.ts';
import { controllerOf, type KubeObject, refTo } from '../../model/object.ts';
import { fromCondition } from '../../model/observation.ts';
import { quote } from '../../model/words.ts';
import { KEYS } from './keys.ts';
import { allConditionsOf, type CapiCluster, type CapiScalable, conditionsOf, type ProviderObject } from './objects.ts';

const ABOUT_THE_CONTROL_PLANE = /ControlPlaneIsStable|VersionSkew/;

/** What the owner reports. Preflight checks report only once a Machine is missing, so before that they are foreseen. */
export function holdOn(
  owner: CapiScalable | ProviderObject,
  controlPlane?: ProviderObject,
  cluster?: CapiCluster,
): Owner['hold'] {
  const reported = allConditionsOf(owner).find(
    ({ type, status, reason, message = '' }) =>
      (type.startsWith('Scaling') && /(is|would be) blocked because/.test(message)) ||
      (status === 'False' &&
        /PreflightCheckFailed|CloningFailed|MachineCreationFailed|GenerationFailed/.test(reason ?? '')),
  );
  if (reported) {
    const message = reported.message || reported.reason || '';
    const suffix = controlPlane && isUpgrading(controlPlane, 'exactly') && !isUpgrading(controlPlane, 'loosely');
    const isOnItsMembers = owner.kind.endsWith('ControlPlane') && reported.type.startsWith('Scaling');
    const aside = suffix
      ? `. The control plane only looks as if it were upgrading: its status.version ${controlPlane.status?.version} sorts below its spec.version ${controlPlane.spec?.version}`
      : '';
    return {
      reason: quote(message) + aside,
      reported: fromCondition(refTo(owner), reported),
      isOnControlPlane: ABOUT_THE_CONTROL_PLANE.test(message) || isOnItsMembers,
      remedy: controlPlane && remedyFor(owner, controlPlane, message),
    };
  }
  if (owner.kind !== 'MachineSet' || !controlPlane) return undefined;
  const [foreseen] = failingPreflights(owner, controlPlane, cluster);
  return foreseen
    ? { reason: foreseen, isOnControlPlane: true, remedy: remedyFor(owner, controlPlane, foreseen) }
    : undefined;
}

/** A skew is the workers' to mend, and a control plane that is not stable its own. `failed` names the check. */
function remedyFor(owner: KubeObject, controlPlane: ProviderObject, failed: string): Hold['remedy'] {
  if (!ABOUT_THE_CONTROL_PLANE.test(failed)) return undefined;
  const [title, target] = [`${controlPlane.kind} ${controlPlane.metadata.name}`, kubectlTarget(refTo(controlPlane))];
  if (!failed.includes('ControlPlaneIsStable')) {
    const parent = controllerOf(owner);
    const holder = parent?.kind === 'MachineDeployment' ? { ...refTo(owner), ...parent } : refTo(owner);
    const advice = `Bring the version of ${holder.kind} ${holder.name} in line with the control plane's.`;
    return { advice, kubectl: ['edit', ...kubectlTarget(holder)] };
  }
  if (isUpgrading(controlPlane, 'loosely') || !isUpgrading(controlPlane, 'exactly')) {
    return { advice: `Find out why ${title} has not settled.`, kubectl: ['describe', ...target] };
  }
  const advice = `Make the versions of ${title} agree: give spec.version the suffix that it reports, or update its provider.`;
  return { advice, kubectl: ['edit', ...target] };
}

function failingPreflights(
  set: CapiScalable,
  controlPlane: ProviderObject,
  cluster: CapiCluster | undefined,
): string[] {
  const skipped = (set.metadata.annotations?.[KEYS.skipPreflight] ?? '').split(',').map((name) => name.trim());
  const wanted = controlPlane.spec?.version;
  // The checks are on from v1.9, which is also the first to write these conditions.
  if (conditionsOf(set).current.length === 0 || skipped.includes('All') || !wanted) return [];
  const { version, bootstrap } = set.spec?.template?.spec ?? {};
  const [ours, theirs] = [numbersOf(version)[1], numbersOf(wanted)[1]];
  const gap = ours === undefined || theirs === undefined ? 0 : theirs - ours;
  const skew = `its version ${version} is not that of the control plane, ${wanted}`;
  const checks = {
    ControlPlaneIsStable: isUpgrading(controlPlane, 'exactly') && `the control plane is upgrading to ${wanted}`,
    KubernetesVersionSkew: (gap < 0 || gap > 3) && skew,
    KubeadmVersionSkew: bootstrap?.configRef?.kind === 'KubeadmConfigTemplate' && gap !== 0 && skew,
    ControlPlaneVersionSkew: cluster?.spec?.topology && version && version !== wanted && skew,
  };
  return present(
    Object.entries(checks).map(([name, why]) => why && !skipped.includes(name) && `${why} (preflight check ${name})`),
  );
}

function numbersOf(version: string | undefined): number[] {
  return (
    /^v?(\d+(?:\.\d+){0,2})/
      .exec(version ?? '')?.[1]
      ?.split('.')
      .map(Number) ?? []
  );
}

/** `exactly` is semantic versioning, as the controller has it, where `v1.33.1-k0s.0` comes before `v1.33.1`. */
export function isUpgrading({ spec, status }: ProviderObject, how: 'exactly' | 'loosely'): boolean {
  const [has, wants] = [numbersOf(status?.version), numbersOf(spec?.version)];
  const [difference] = has.map((part, index) => part - (wants[index] ?? part)).filter(Boolean);
  if (difference !== undefined || how === 'loosely' || wants.length === 0) return (difference ?? 0) < 0;
  const isPrerelease = (version = '') => /^v?[\d.]+-/.test(version);
  return isPrerelease(status?.version) && !isPrerelease(spec?.version);
}
