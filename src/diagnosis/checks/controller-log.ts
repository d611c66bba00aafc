import { controllerNameOf } from '../../analysis/providers.ts';
import type { App, Lease } from '../../model/builtin-objects.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { CommandLine } from '../../model/command-line.ts';
import type { ObjectRef } from '../../model/object.ts';

type Kinded = Pick<ObjectRef, 'kind'>;

export interface Controller {
  readonly name: string;
  readonly deployment?: App | undefined;
  readonly leases: readonly Lease[];
}

/** The controller that reconciles this kind. Without one, the machine controller. */
export function controllerFor({ controller, dialect }: Cluster, ref: Kinded | undefined): Controller {
  const { leases, deployments, providers = [] } = controller;
  const provider = ref && providers.find(({ kinds }) => kinds.includes(ref.kind));
  const isOwnKind = !ref || dialect.kinds.some(({ kind }) => kind === ref.kind);
  // The controller of a dialect's own sets may have a Lease of its own, and still run in the same pod.
  const deployment = provider?.deployment ?? (isOwnKind ? deployments[0] : undefined);
  if (provider) return { name: controllerNameOf(provider), deployment, leases: provider.leases };
  return isOwnKind
    ? { name: dialect.traits.controllerName, deployment, leases }
    : { name: `the controller of ${ref.kind}`, leases: [] };
}

/** Said while a host's console output has not been read. */
export const TO_READ_CONSOLE = "--check-instances reads it with your cloud's CLI";

/** Whose log has the rest. */
export function controllerOf(cluster: Cluster, { ref }: { readonly ref: Kinded }): string {
  return controllerFor(cluster, ref).name;
}

/** Where to look when nothing is reported. A controller that is nowhere in sight may be a cloud's own. */
export function readTheLog({ dialect, controller }: Cluster): string {
  const isInSight = controller.leases.length > 0 || controller.deployments.length > 0;
  return `the log of ${dialect.traits.controllerName}${isInSight ? '' : ' (or ask whoever runs it)'}`;
}

/** Prints the log of the controller that reconciles `ref`. Where that is not in sight, lists the candidates. */
export function logCommand(cluster: Cluster, commands: CommandLine, ref?: Kinded): string {
  const { deployment, leases } = controllerFor(cluster, ref);
  if (!deployment) {
    const namespace = leases[0]?.metadata.namespace;
    return commands.management('get', ...(namespace ? ['pods', '-n', namespace] : ['deployments', '-A']));
  }
  const { name, namespace = '' } = deployment.metadata;
  // Only the leader has anything to say. Its identity is POD_UUID.
  const leader = present(leases.map(({ spec }) => spec?.holderIdentity?.split('_')[0])).find((pod) =>
    pod.startsWith(`${name}-`),
  );
  return commands.management(...logArguments(namespace, leader ? `pod/${leader}` : `deployment/${name}`));
}

export function logArguments(namespace: string, target: string): string[] {
  return ['logs', target, '-n', namespace, '--all-containers', '--tail=200'];
}

/** Shows who answers a cluster's lifecycle hooks. */
export function extensionsCommand({ dialect }: Cluster, commands: CommandLine): string | undefined {
  const { extensionResource } = dialect.traits;
  return extensionResource && commands.management('get', extensionResource, '-o', 'yaml');
}
