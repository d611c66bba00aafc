export const GROUP = 'cluster.x-k8s.io';
export const INFRASTRUCTURE_GROUP = `infrastructure.${GROUP}`;

export const KEYS = {
  finalizer: `machine.${GROUP}`,
  preDrainHook: `pre-drain.delete.hook.machine.${GROUP}`,
  preTerminateHook: `pre-terminate.delete.hook.machine.${GROUP}`,
  skipDrain: `machine.${GROUP}/exclude-node-draining`,
  skipDetach: `machine.${GROUP}/exclude-wait-for-node-volume-detach`,
  paused: `${GROUP}/paused`,
  skipRemediation: `${GROUP}/skip-remediation`,
  deleteForMove: `clusterctl.${GROUP}/delete-for-move`,
  clusterName: `${GROUP}/cluster-name`,
  clusterNamespace: `${GROUP}/cluster-namespace`,
  controlPlane: `${GROUP}/control-plane`,
  machine: `${GROUP}/machine`,
  ownerKind: `${GROUP}/owner-kind`,
  bootstrapTaint: `node.${GROUP}/uninitialized`,
  deploymentName: `${GROUP}/deployment-name`,
  provider: `${GROUP}/provider`,
  topologyOwned: `topology.${GROUP}/owned`,
  upgradeHook: `before-upgrade.hook.cluster.${GROUP}`,
  skipPreflight: `machineset.${GROUP}/skip-preflight-checks`,
  updateInProgress: `in-place-updates.internal.${GROUP}/update-in-progress`,
  remediationFor: `controlplane.${GROUP}/remediation-for`,
  remediationInProgress: `controlplane.${GROUP}/remediation-in-progress`,
  mirrorFinalizer: 'sync.machine.openshift.io/finalizer',
  rancherPool: 'rke.cattle.io/rke-machine-pool-name',
  /** EKS Anywhere's Machines that run etcd and no kubelet. */
  externalEtcd: `${GROUP}/etcd-cluster`,
  rancherEtcd: 'rke.cattle.io/etcd-role',
} as const;
