import { addressesOf, commonOf, FOREIGN_FINALIZER, type MachineApi } from './machine-api.ts';
import { condition, namespaced } from './object.ts';

export const OPENSHIFT = {
  finalizer: 'machine.machine.openshift.io',
  skipDrain: 'machine.openshift.io/exclude-node-draining',
};

const HOME = 'openshift-machine-api';
const hooks = (owners?: Record<string, string>) =>
  owners && Object.entries(owners).map(([name, owner]) => ({ name, owner }));

export const openshift: MachineApi = {
  dialect: 'openshift',
  namespace: HOME,
  clusterName: () => 'ocp',
  sharesCluster: true,
  base: () => [],
  machine(name, state) {
    const { stage, deleting, failure, error, since } = state;
    const isDrained = ['pre-terminate-hooks', 'infrastructure', 'finalizers'].includes(deleting ?? '');
    const phase = { provisioning: 'Provisioning', provisioned: 'Provisioned', running: 'Running' }[stage];
    const fields = {
      metadata: {
        labels: {
          'machine.openshift.io/cluster-api-cluster': 'ocp',
          'machine.openshift.io/cluster-api-machine-role': state.role ? 'master' : 'worker',
        },
        finalizers: [deleting === 'finalizers' ? FOREIGN_FINALIZER : OPENSHIFT.finalizer],
      },
      spec: {
        providerID: stage === 'provisioning' ? undefined : state.providerId,
        providerSpec: { value: { kind: 'LabProviderConfig' } },
        lifecycleHooks: { preDrain: hooks(state.preDrainHooks), preTerminate: hooks(state.preTerminateHooks) },
      },
      status: {
        phase: deleting ? 'Deleting' : failure ? 'Failed' : phase,
        errorMessage: failure,
        authoritativeAPI: state.paused ? 'Migrating' : undefined,
        nodeRef: stage === 'running' ? { kind: 'Node', name: state.nodeName } : undefined,
        addresses: addressesOf(state),
        conditions: [...(isDrained ? [condition('Drained', true, { since })] : []), ...(state.conditions ?? [])],
        providerStatus: error && { conditions: [condition('MachineCreation', false, { message: error })] },
      },
    };
    return [namespaced('machine.openshift.io/v1beta1', 'Machine', name, fields, commonOf(state))];
  },
  provenance: ({ metadata }) => ({
    annotations: { 'machine.openshift.io/machine': `${metadata.namespace}/${metadata.name}` },
  }),
  controller: {
    lease: [HOME, 'cluster-api-provider-aws-leader'],
    deployment: ['machine-api-controllers', { namespace: HOME }],
  },
};
