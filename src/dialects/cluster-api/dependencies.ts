import { present } from '../../model/collections.ts';
import { found, isAbsent } from '../../model/named-reads.ts';
import { type KubeObject, qualifiedName } from '../../model/object.ts';
import type { Read } from '../../model/read.ts';
import { ownerName } from '../shared/owners.ts';
import { type CapiCluster, type CapiMachine, clusterNameOf, type Reference } from './objects.ts';
import type { Follow } from './references.ts';
import { deploymentOf, type Related } from './related.ts';

/** What the controller needs for this Machine's next step, and is confirmed gone. */
export function missingDependencies(
  object: CapiMachine,
  step: string | undefined,
  cluster: Read<CapiCluster | undefined>,
  related: Related,
) {
  const { spec, status, metadata, apiVersion } = object;
  if (isAbsent(cluster)) return [`Cluster ${metadata.namespace}/${clusterNameOf(object)}`];
  const missing = (follow: Follow, from: KubeObject | undefined, reference: Reference | undefined) =>
    from && isAbsent(follow(from, reference)) && `${reference?.kind} ${metadata.namespace}/${reference?.name}`;
  // Before v1.12 a deletion goes on without its owner. Serving v1beta2 is the nearest sign of a later version.
  const needsOwner = apiVersion.endsWith('/v1beta2') || step === 'unreported';
  const isProvisioning = !metadata.deletionTimestamp && !status?.nodeRef && !spec?.providerID;
  return present([
    needsOwner && missingOwner(object, related),
    (step === 'infrastructure' || isProvisioning) &&
      !isAbsent(related.infrastructure.follow(object, spec?.infrastructureRef)) &&
      missing(related.clusterParts, found(cluster), found(cluster)?.spec?.infrastructureRef),
    isProvisioning && missing(related.infrastructure.follow, object, spec?.infrastructureRef),
    isProvisioning &&
      !spec?.bootstrap?.dataSecretName &&
      missing(related.bootstrap, object, spec?.bootstrap?.configRef),
  ]);
}

function missingOwner(object: CapiMachine, { hierarchy }: Related): string | undefined {
  const setName = ownerName(object, 'MachineSet');
  if (!setName) return undefined;
  const set = hierarchy.setNamed(setName);
  // The garbage collector deletes what has lost an owner, so a running Machine like that only shows an incomplete dump.
  const isRunning = !object.metadata.deletionTimestamp && object.status?.nodeRef !== undefined;
  if (isAbsent(set)) return isRunning ? undefined : `MachineSet ${qualifiedName(setName)}`;
  const machineSet = found(set);
  if (!machineSet || (isRunning && ownerName(machineSet, 'MachineDeployment'))) return undefined;
  const name = deploymentOf(machineSet);
  return name && isAbsent(hierarchy.deploymentNamed(name)) ? `MachineDeployment ${qualifiedName(name)}` : undefined;
}
