import type { App, Pod } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { AppState } from '../model/finding.ts';
import { controllerOf } from '../model/object.ts';

/** A Deployment's ReplicaSet is named after it plus the template's hash, which saves reading ReplicaSets. */
export function appOf({ apps }: Workload, pod: Pod): App | undefined {
  const owner = controllerOf(pod);
  if (!owner) return undefined;
  const [kind, name] =
    owner.kind === 'ReplicaSet' ? ['Deployment', owner.name.replace(/-[^-]+$/, '')] : [owner.kind, owner.name];
  return apps.find(
    (app) => app.kind === kind && app.metadata.name === name && app.metadata.namespace === pod.metadata.namespace,
  );
}

/** As kubectl takes it: `deploy/web`. */
export function appName({ kind, metadata }: App): string {
  return `${kind === 'Deployment' ? 'deploy' : 'sts'}/${metadata.name}`;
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
  return apps.filter(({ metadata: { namespace, name }, spec }) => {
    const mounted = spec?.template?.spec?.volumes?.map((volume) => volume.persistentVolumeClaim?.claimName) ?? [];
    const perReplica = spec?.volumeClaimTemplates?.map((template) => `${template.metadata?.name}-${name}`) ?? [];
    return (
      mounted.some((own) => own && claim === `${namespace}/${own}`) ||
      perReplica.some((prefix) => claim.replace(/-\d+$/, '') === `${namespace}/${prefix}`)
    );
  });
}
