import { commonOf, FOREIGN_FINALIZER, type MachineApi } from './machine-api.ts';
import { namespaced } from './object.ts';

export const GARDENER = {
  apiVersion: 'machine.sapcloud.io/v1alpha1',
  finalizer: 'machine.sapcloud.io/machine-controller-manager',
};

export const GARDENER_STEPS = {
  drain: 'Initiate node drain',
  detach: 'Force Drain successful. Delete Volume Attachments',
  infrastructure: 'Drain successful. Initiate VM deletion',
  node: 'VM deletion was successful. Initiate node object deletion',
};

const HOME = 'shoot--shop';

export const gardener: MachineApi = {
  dialect: 'gardener',
  namespace: HOME,
  clusterName: (namespace) => namespace,
  sharesCluster: false,
  base(namespace) {
    const fields = { provider: 'Lab', providerSpec: {}, secretRef: { namespace, name: 'cloudprovider' } };
    return [
      namespaced(GARDENER.apiVersion, 'MachineClass', 'workers', fields, { namespace }),
      namespaced('v1', 'Secret', 'cloudprovider', {}, { namespace }),
    ];
  },
  machine(name, state) {
    const { stage, deleting, failure, error, since } = state;
    const hasInstance = stage !== 'provisioning';
    const phase = { provisioning: error ? 'CrashLoopBackOff' : '', provisioned: 'Pending', running: 'Running' }[stage];
    const description = [failure ?? error, GARDENER_STEPS[deleting ?? '']].filter(Boolean).join('. ');
    const fields = {
      metadata: {
        labels: hasInstance ? { node: state.nodeName } : {},
        finalizers: [deleting === 'finalizers' ? FOREIGN_FINALIZER : GARDENER.finalizer],
      },
      spec: {
        class: { kind: 'MachineClass', name: 'workers' },
        providerID: hasInstance ? state.providerId : undefined,
      },
      status: {
        currentStatus: {
          phase: deleting ? 'Terminating' : failure ? 'Failed' : phase,
          lastUpdateTime: state.created ?? since,
        },
        lastOperation: { description, state: error ? 'Failed' : 'Processing' },
      },
    };
    return [namespaced(GARDENER.apiVersion, 'Machine', name, fields, commonOf(state))];
  },
  provenance: ({ metadata }) => ({ labels: { 'node.gardener.cloud/machine-name': metadata.name } }),
  controller: { lease: [HOME, 'machine-controller'], deployment: ['machine-controller-manager', { namespace: HOME }] },
};
