import { addressesOf, commonOf, FOREIGN_FINALIZER, type MachineApi } from './machine-api.ts';
import { namespaced } from './object.ts';

export const KUBERMATIC = {
  instanceFinalizer: 'machine-delete-finalizer',
  nodeFinalizer: 'machine-node-delete-finalizer',
  externalCcm: 'v1.kubelet-flags.machine-controller.kubermatic.io/ExternalCloudProvider',
  skipEviction: 'kubermatic.io/skip-eviction',
};

export const kubermatic: MachineApi = {
  dialect: 'kubermatic',
  namespace: 'kube-system',
  clusterName: () => 'kubermatic',
  sharesCluster: true,
  base: () => [],
  machine(name, state) {
    const { stage, deleting, failure, error } = state;
    const fields = {
      metadata: {
        annotations: state.paused ? { 'machine-controller.kubermatic.io/initializers': 'migration' } : {},
        finalizers:
          deleting === 'finalizers' ? [FOREIGN_FINALIZER] : [KUBERMATIC.instanceFinalizer, KUBERMATIC.nodeFinalizer],
      },
      // It waits for volumes on vSphere only, and leaves spec.providerID empty.
      spec: { providerSpec: { value: { cloudProvider: deleting === 'detach' ? 'vsphere' : 'fake' } } },
      status: {
        nodeRef: stage === 'running' ? { kind: 'Node', name: state.nodeName } : undefined,
        addresses: addressesOf(state),
        errorReason: failure ? 'InvalidConfiguration' : error && (deleting ? 'DeleteError' : 'CreateError'),
        errorMessage: failure ?? error,
      },
    };
    return [namespaced('cluster.k8s.io/v1alpha1', 'Machine', name, fields, commonOf(state))];
  },
  provenance: ({ metadata }) => ({
    labels: { 'machine-controller/owned-by': metadata.uid },
    annotations: { 'cluster.k8s.io/machine': `${metadata.namespace}/${metadata.name}` },
  }),
  controller: {
    lease: ['kube-system', 'machine-controller'],
    deployment: ['machine-controller', { namespace: 'kube-system' }],
  },
};
