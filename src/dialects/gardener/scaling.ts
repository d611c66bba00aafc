import { kubectlTarget } from '../../model/command-line.ts';
import type { Hold } from '../../model/graph.ts';
import { refTo } from '../../model/object.ts';
import type { Scalable } from '../shared/owners.ts';

const DESIRED = 'deployment.kubernetes.io/desired-replicas';

/**
 * While a set's annotation differs from its deployment's size, each pass only scales (isScalingEvent, in
 * pkg/controller/deployment_sync.go). Older versions never correct it on a set that has the right size already.
 */
export function endlessScaling({ spec }: Scalable, sets: readonly Scalable[]): Hold | undefined {
  const [set, ...others] = sets.filter((one) => one.spec?.replicas);
  const recorded = set?.metadata.annotations?.[DESIRED];
  const size = spec?.replicas;
  if (!recorded || others.length > 0 || set.spec?.replicas !== size || Number(recorded) === size) return undefined;
  return {
    reason: `MachineSet ${set.metadata.name} has the annotation ${DESIRED}=${recorded}, so the controller takes each pass for a change of size, and starts no rollout`,
    isOnControlPlane: false,
    remedy: {
      advice: `Set that annotation to ${size}, or update machine-controller-manager.`,
      kubectl: ['annotate', ...kubectlTarget(refTo(set)), `${DESIRED}=${size}`, '--overwrite'],
    },
  };
}
