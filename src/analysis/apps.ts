import type { App, Pod } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { groupByEach, once, present } from '../model/collections.ts';
import type { AppState } from '../model/finding.ts';
import { groupOf, type KubeObject, type OwnerReference } from '../model/object.ts';
import { controllerAbove, objectOf } from './applications.ts';

/** A StatefulSet's claims are named after the template, itself and the replica's number, for which `*` stands here. */
const byClaim = once((apps: readonly App[]) =>
  groupByEach(apps, ({ metadata: { namespace, name }, spec }) =>
    present([
      ...(spec?.template?.spec?.volumes ?? []).map((volume) => volume.persistentVolumeClaim?.claimName),
      ...(spec?.volumeClaimTemplates ?? []).map((template) => `${template.metadata?.name}-${name}-*`),
    ]).map((claim) => `${namespace}/${claim}`),
  ),
);

/** The Deployment, StatefulSet or bare ReplicaSet that the pod belongs to, where that was read. */
export function appOf(workload: Workload, pod: Pod): App | undefined {
  const app = controllerAbove(workload, pod);
  return app && objectOf(workload, app);
}

/** The custom resource that the object belongs to, whose operator undoes edits of it. Kubernetes' own groups are left out. */
export function customOwnerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ apiVersion }) => groupOf(apiVersion).includes('.'));
}

/** As kubectl takes it: `deploy/web`. */
export function appName({ kind, metadata }: App): string {
  return `${{ Deployment: 'deploy', StatefulSet: 'sts' }[kind] ?? kind.toLowerCase()}/${metadata.name}`;
}

export function stateOfApp({ kind, metadata, spec, status }: App): AppState {
  const { namespace = '', name } = metadata;
  return { kind, namespace, name, ready: status?.readyReplicas ?? 0, desired: spec?.replicas ?? 1 };
}

export function appsOf(workload: Workload, pods: readonly Pod[]): App[] {
  return [...new Set(present(pods.map((pod) => appOf(workload, pod))))];
}

export function appsDown(apps: readonly App[]): AppState[] {
  return [...new Set(apps)].map(stateOfApp).filter(({ ready, desired }) => ready === 0 && desired > 0);
}

/** `claim` is `namespace/name`. This finds an application even while its pod is between two Nodes. */
export function appsUsing({ apps }: Workload, claim: string): App[] {
  return [...new Set([claim, claim.replace(/-\d+$/, '-*')])].flatMap((key) => byClaim(apps).get(key) ?? []);
}
