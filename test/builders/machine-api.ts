import type { Common, Raw } from './object.ts';

export type DeletionStep =
  'unreported' | 'pre-drain-hooks' | 'drain' | 'detach' | 'pre-terminate-hooks' | 'infrastructure' | 'finalizers';

/** A Machine's state, in words that hold for every Machine API. */
export interface MachineOptions extends Common {
  role?: 'control-plane' | 'etcd';
  stage?: 'provisioning' | 'provisioned' | 'running';
  deleting?: DeletionStep;
  /** When it began deleting, or failed. */
  since?: string;
  preDrainHooks?: Record<string, string>;
  preTerminateHooks?: Record<string, string>;
  paused?: boolean;
  failure?: string;
  /** What the provider complains about. */
  error?: string;
  providerId?: string;
  nodeName?: string;
  ip?: string;
  /** Cluster API only. `false` leaves the object out. */
  infrastructure?: false | (Common & { kind?: string });
  bootstrap?: false | Common;
  conditions?: Raw[];
}

export type MachineState = MachineOptions &
  Required<Pick<MachineOptions, 'namespace' | 'stage' | 'since' | 'providerId' | 'nodeName'>>;

/** Builds one Machine API's objects as its controller writes them. */
export interface MachineApi {
  /** As `--dialect` takes it. */
  dialect: string;
  namespace: string;
  clusterName(namespace: string): string;
  sharesCluster: boolean;
  /** What a cluster needs besides its Machines. */
  base(namespace: string): Raw[];
  /** The Machine first, then what belongs to it. */
  machine(name: string, state: MachineState): Raw[];
  /** The labels and annotations that the controller gives the Machine's Node. */
  provenance(machine: Raw): Pick<Common, 'labels' | 'annotations'>;
  controller: { lease: [namespace: string, name: string]; deployment: [name: string, Common] };
}

export function addressesOf({ stage, nodeName, ip }: MachineState) {
  if (stage === 'provisioning') return undefined;
  return [{ type: 'InternalDNS', address: nodeName }, ...(ip ? [{ type: 'InternalIP', address: ip }] : [])];
}

/** The options that `object` applies, with the deletion time filled in. */
export function commonOf(state: MachineState): Common {
  return { ...state, deleted: state.deleting && state.since };
}

export const FOREIGN_FINALIZER = 'example.com/inventory';
