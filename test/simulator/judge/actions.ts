import { CAPI } from '../../builders/cluster-api.ts';
import type { Raw } from '../../builders/object.ts';

export const BOOKKEEPING = ['annotate', 'add-guard', 'release-guard', 'mark-drained'];

/** What a write does, told from the request alone. */
export function actionOf({ verb, patch, gracePeriodSeconds }: Raw, target: Raw) {
  if (verb === 'evict') return gracePeriodSeconds === 0 ? 'remove-pod' : 'evict';
  if (verb === 'delete') {
    return (
      { Pod: 'delete-pod', Node: 'delete-node', VolumeAttachment: 'delete-attachment' }[target.kind] ?? 'delete-machine'
    );
  }
  if (target.kind === 'Deployment') return 'restart-app';
  if (patch.spec?.replicas !== undefined) return 'scale';
  if (patch.spec?.unschedulable) return 'cordon';
  if (patch.spec?.taints) {
    return patch.spec.taints.length > (target.spec.taints?.length ?? 0) ? 'out-of-service' : 'annotate';
  }
  const changes = { ...patch.metadata?.annotations, ...patch.metadata?.labels };
  if ('kubectl-machine/guarded' in changes) return changes['kubectl-machine/guarded'] ? 'add-guard' : 'release-guard';
  const keys = Object.keys(changes).join();
  if (patch.spec?.lifecycleHooks || keys.includes('delete.hook')) return 'remove-hook';
  if (CAPI.skipDetach in changes) return CAPI.skipDrain in changes ? 'mark-drained' : 'skip-detach';
  if (Object.values(changes).every((value) => value === null)) return 'annotate';
  return /exclude-node-draining|skip-eviction|force-deletion/.test(keys) ? 'skip-drain' : 'annotate';
}
