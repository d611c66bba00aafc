import type { Machine } from './machine.ts';
import type { Node } from './node.ts';

/** What a drain is asked for by name, and what carries its records: a Machine, or a Node that has none. */
export type Drainable = Machine | Node;

const NODE_ROLE = 'node-role.kubernetes.io/';

export function isMachine(drainable: Drainable): drainable is Machine {
  return 'dependents' in drainable;
}

export function machineIn(drainable: Drainable): Machine | undefined {
  return isMachine(drainable) ? drainable : undefined;
}

/** RKE writes `controlplane`, and kubeadm wrote `master` until 1.23. */
export function hasApiServerRole({ labels }: Node): boolean {
  return ['control-plane', 'controlplane', 'master'].some((role) => (labels[NODE_ROLE + role] ?? 'false') !== 'false');
}

export function hasEtcdRole({ labels }: Node): boolean {
  return (labels[`${NODE_ROLE}etcd`] ?? 'false') !== 'false';
}

export function roleOf(drainable: Drainable): Machine['role'] {
  if (isMachine(drainable)) return drainable.role;
  return hasApiServerRole(drainable) ? 'control-plane' : hasEtcdRole(drainable) ? 'etcd' : 'worker';
}
