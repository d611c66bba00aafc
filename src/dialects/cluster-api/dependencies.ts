import { present } from '../../model/collections.ts';
import { found, isAbsent } from '../../model/named-reads.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Read } from '../../model/read.ts';
import { type CapiCluster, type CapiMachine, clusterNameOf, type Reference } from './objects.ts';
import { type Follow, ownerOfKind, type Related } from './related.ts';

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
  const owner = ownerOfKind(object, 'MachineSet');
  const machineSet = found(related.machineSet(object, owner));
  // Before v1.12 a deletion goes on without its owner. Serving v1beta2 is the nearest sign of a later version.
  const needsOwner = apiVersion.endsWith('/v1beta2') || step === 'unreported';
  const isProvisioning = !metadata.deletionTimestamp && !status?.nodeRef && !spec?.providerID;
  return present([
    needsOwner && missing(related.machineSet, object, owner),
    needsOwner &&
      machineSet &&
      missing(related.machineDeployment, machineSet, ownerOfKind(machineSet, 'MachineDeployment')),
    (step === 'infrastructure' || isProvisioning) &&
      !isAbsent(related.infrastructure.follow(object, spec?.infrastructureRef)) &&
      missing(related.clusterParts, found(cluster), found(cluster)?.spec?.infrastructureRef),
    isProvisioning && missing(related.infrastructure.follow, object, spec?.infrastructureRef),
    isProvisioning &&
      !spec?.bootstrap?.dataSecretName &&
      missing(related.bootstrap, object, spec?.bootstrap?.configRef),
  ]);
}
