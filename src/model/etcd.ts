import type { CustomKind } from './kinds.ts';

/** The static pods of a kubeadm control plane. Each needs those before it. */
export const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;

export type Component = (typeof COMPONENTS)[number];

/** Something against one of them. */
export interface PodReport {
  readonly component: Component;
  readonly text: string;
  /** Otherwise it only says that the pod could not be inspected. */
  readonly isFailure: boolean;
  readonly since: number | undefined;
}

/** What a Machine API says about one Machine's part in the control plane. Its Node has more to say. */
export interface ControlPlaneMember {
  /** `absent`: it is meant to be a member, and is reported not to be one. Its join failed, or it has left. */
  readonly etcd: 'none' | 'absent' | 'learner' | 'voter';
  /** What is reported against its etcd member. */
  readonly fault?: string | undefined;
  /** Whoever reports on the member could not tell. */
  readonly isUnknown?: boolean;
  /** A hook keeps the instance until its controller has taken the member out of etcd. */
  readonly leavesFirst?: boolean;
  readonly apiServer: 'none' | 'failing' | 'running';
  /** The conditions about its static pods that are not True, in the order of `COMPONENTS`. */
  readonly podReports?: readonly PodReport[];
}

export interface Etcd {
  /** By Machine name. Workers have none. */
  readonly controlPlaneMembers: ReadonlyMap<string, ControlPlaneMember>;
  /** The names of members that have no Machine. */
  readonly strays: readonly string[];
  /** The control plane reports etcd unhealthy, and blames no member by name. */
  readonly complaint?: string | undefined;
  /** The control plane counts other members than those above. */
  readonly miscount?: string | undefined;
  /** Why the report leaves open which of the members that it does not blame are healthy voters. A clause. */
  readonly doubt?: string | undefined;
  /** kubectl arguments, for the workload cluster, that run etcdctl on a healthy member. */
  readonly etcdctl?: readonly string[] | undefined;
  /** Its members run the `COMPONENTS`, under kubeadm's names. */
  readonly hasStaticPods?: boolean;
  /** How many members are wanted. */
  readonly size?: number | undefined;
  /** The workload cluster's kind that has an object for each member, named after its Machine. */
  readonly memberKind?: CustomKind | undefined;
}
