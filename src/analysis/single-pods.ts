import type { App, Pod } from '../model/builtin-objects.ts';
import { whatWasRead } from '../model/read.ts';
import { appOf } from './apps.ts';
import type { ClusterNode } from './cluster-node.ts';
import { ignoresCordon } from './drain-obstacles.ts';
import { pinOf } from './placement.ts';
import { claimsOf, isReady } from './pods.ts';
import { claimOf } from './volumes.ts';

/**
 * The Deployment of one replica that `--restart-single-pods` moves by a rolling restart instead of an eviction. A pod that
 * is not Ready has no service to keep up, and its rollout might never end.
 */
export function singlePodApp({ workload }: ClusterNode, pod: Pod): App | undefined {
  const app = isReady(pod) ? appOf(workload, pod) : undefined;
  return app?.kind === 'Deployment' && (app.spec?.replicas ?? 1) === 1 ? app : undefined;
}

/** Why a restart would not bring the new pod up before it takes the old one down. */
export function whyNoRestart(host: ClusterNode, { spec }: App, pod: Pod): string | undefined {
  const { workload } = host;
  const { maxSurge = '25%', maxUnavailable = '25%' } = spec?.strategy?.rollingUpdate ?? {};
  // Of one replica, a percentage rounds up for the surge, and down for the unavailable.
  const isAtLeastOne = (amount: number | string, percent: number) =>
    Number.parseInt(String(amount), 10) >= (String(amount).endsWith('%') ? percent : 1);
  if (spec?.paused) return 'it is paused';
  if (spec?.strategy?.type === 'Recreate') return 'its strategy is Recreate';
  if (!isAtLeastOne(maxSurge, 1) || isAtLeastOne(maxUnavailable, 100)) {
    return 'its strategy stops the old pod without waiting for the new one';
  }
  const pin = pinOf(pod, spec?.template?.spec);
  if (pin) return `its ${pin} keeps it on this Node`;
  if (ignoresCordon(host, pod)) return 'its pods tolerate the cordon, so the new one may be put on this Node too';
  const isShared = (claim: string) =>
    whatWasRead(workload.volumes)
      .find((volume) => claimOf(volume) === claim)
      ?.spec?.accessModes?.some((mode) => mode.endsWith('Many'));
  const named = new Set(
    pod.spec?.volumes?.map((volume) => `${pod.metadata.namespace}/${volume.persistentVolumeClaim?.claimName}`),
  );
  const exclusive = claimsOf(pod).find((claim) => named.has(claim) && !isShared(claim));
  return exclusive && `its claim ${exclusive} can be attached to only one Node at a time`;
}
