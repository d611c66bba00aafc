import type { NodeObject } from '../../model/builtin-objects.ts';
import type { Dialect } from '../../model/dialect.ts';
import { STEPS } from '../../model/machine.ts';
import type { Provenance } from '../../model/node.ts';
import { PLUGIN_NAME } from '../../model/records.ts';
import { GUARD_KEY } from './hooks.ts';
import { inventory, readAhead } from './inventory.ts';
import { GROUP, KEYS } from './keys.ts';
import { CLUSTER_API_KINDS, MACHINE, PROVIDER_FIELDS } from './kinds.ts';
import type { CapiMachine } from './objects.ts';
import { SCALE_DOWN } from './scale-down.ts';

export const clusterApi: Dialect = {
  name: 'cluster-api',
  title: 'Cluster API',
  machineKind: MACHINE,
  kinds: CLUSTER_API_KINDS,
  shortNames: { kcp: 'kubeadmcontrolplane', tcp: 'taloscontrolplane' },
  providerFields: PROVIDER_FIELDS,
  annotations:
    /^([\w.-]*\.)?cluster\.x-k8s\.io(\/|$)|^etcd\.(k3s|rke2)\.cattle\.io\/|^hypershift\.openshift\.io\/nodePool(UpgradeInProgressFalse)?$|^metal3\.io\/BareMetalHost$/,
  traits: {
    steps: STEPS,
    sharesClusterWithNodes: false,
    recreatesInstances: false,
    needsExactProviderId: true,
    drainLabel: `${GROUP}/drain`,
    evictsFinishedPods: true,
    nodeDeletionDeletesMachine: false,
    countsDeletingMachines: true,
    startupTaint: KEYS.bootstrapTaint,
    silentCause: `A controller that runs with --watch-filter ignores objects without the label ${GROUP}/watch-filter.`,
    keepsWatches: 'Cluster API v1.6.2 and later keep the watch.',
    managedByAnnotation: `${GROUP}/managed-by`,
    skipPreflightAnnotation: KEYS.skipPreflight,
    extensionResource: `extensionconfigs.runtime.${GROUP}`,
    controllerName: 'capi-controller-manager',
  },
  patches: {
    reactsToAnnotations: true,
    addGuard: () => ({ metadata: { annotations: { [GUARD_KEY]: PLUGIN_NAME } } }),
    removeHook: (_, hook) => ({ metadata: { annotations: { [hook.key]: null } } }),
    scaleDownFirst: SCALE_DOWN,
    holds: [
      {
        against: 'remediation',
        title: 'remediation',
        on: 'machine',
        key: KEYS.skipRemediation,
        value: PLUGIN_NAME,
        holdsWith: /^/,
      },
    ],
    rollOut: ({ kind, apiVersion }, before) =>
      kind === 'KubeadmControlPlane'
        ? { spec: apiVersion.endsWith('/v1beta1') ? { rolloutAfter: before } : { rollout: { after: before } } }
        : undefined,
    skipDrain: { on: 'machine', field: 'annotations', key: KEYS.skipDrain, value: PLUGIN_NAME },
    skipDetach: { on: 'machine', field: 'annotations', key: KEYS.skipDetach, value: PLUGIN_NAME },
  },
  readAhead,
  inventory,
  identify: ({ spec, status }: CapiMachine) => ({ providerId: spec?.providerID, nodeName: status?.nodeRef?.name }),
  provenanceOf,
  nodeFinalizers: [],
};

/** A Node that joined after its Machine began deleting never got the annotations. Only the taint shows whose it is. */
function provenanceOf({ metadata: { annotations = {} }, spec }: NodeObject): Provenance | undefined {
  const key = [KEYS.machine, KEYS.ownerKind, KEYS.clusterName].find((candidate) => annotations[candidate]);
  if (!key) {
    const isTainted = spec?.taints?.some((taint) => taint.key === KEYS.bootstrapTaint);
    return isTainted ? { evidence: `taint ${KEYS.bootstrapTaint}` } : undefined;
  }
  return {
    evidence: `annotation ${key}=${annotations[key]}`,
    clusterName: annotations[KEYS.clusterName],
    namespace: annotations[KEYS.clusterNamespace],
    machineName: annotations[KEYS.machine],
    pool: annotations[KEYS.ownerKind] === 'MachinePool',
  };
}
