import type { App, NodeObject } from '../../model/builtin-objects.ts';
import type { ManagedCluster } from '../../model/cluster.ts';
import type { Dialect, InventoryRequest } from '../../model/dialect.ts';
import type { Provenance } from '../../model/node.ts';
import { PLUGIN_NAME } from '../../model/records.ts';
import { HOUR, parseDuration } from '../../model/time.ts';
import { annotatedProvenance, byNamespace, namespaceCluster, readController } from '../shared/cluster.ts';
import { readEvents } from '../shared/events.ts';
import { readHierarchy, type Scalable, toOwners } from '../shared/owners.ts';
import { byAnnotationOrError } from '../shared/scale-down.ts';
import { type KubermaticMachine, MACHINE, MACHINE_DEPLOYMENT, MACHINE_SET } from './kinds.ts';
import { toMachine } from './machine.ts';

const HOME = 'kube-system';
const CONTROLLER = { namespace: HOME, name: 'machine-controller' };
const OWNED_BY = 'machine-controller/owned-by';
const SKIP_EVICTION = 'kubermatic.io/skip-eviction';
const EXTERNAL_CCM = 'v1.kubelet-flags.machine-controller.kubermatic.io/ExternalCloudProvider';
/** The default of `-skip-eviction-after`. */
const DEFAULT_FORCE_AFTER_MS = 2 * HOUR;

export const kubermatic: Dialect = {
  name: 'kubermatic',
  title: 'Kubermatic machine-controller',
  machineKind: MACHINE,
  kinds: [MACHINE, MACHINE_SET, MACHINE_DEPLOYMENT],
  annotations: /^(([\w.-]*\.)?cluster\.k8s\.io|(v1\.kubelet-flags\.)?machine-controller\.kubermatic\.io)(\/|$)/,
  traits: {
    steps: ['drain', 'detach', 'infrastructure', 'node', 'finalizers'],
    sharesClusterWithNodes: true,
    recreatesInstances: true,
    needsExactProviderId: false,
    evictsFinishedPods: false,
    skipDrainNodeAnnotation: SKIP_EVICTION,
    nodeDeletionDeletesMachine: false,
    silentCause:
      'It also waits silently for the bootstrap Secret that operating-system-manager writes into the namespace cloud-init-settings.',
    controllerName: CONTROLLER.name,
  },
  patches: {
    reactsToAnnotations: true,
    scaleDownFirst: byAnnotationOrError('cluster.k8s.io/delete-machine'),
    skipDrain: { on: 'node', field: 'annotations', key: SKIP_EVICTION, value: PLUGIN_NAME },
  },
  inventory,
  identify: ({ spec, status }: KubermaticMachine) => ({
    providerId: spec?.providerID,
    nodeName: status?.nodeRef?.name,
  }),
  provenanceOf,
  nodeFinalizers: [],
};

async function inventory(request: InventoryRequest): Promise<ManagedCluster[]> {
  const { reader, namespace, partial } = request;
  const machines: readonly KubermaticMachine[] = request.machines;
  const troubled = machines.filter(({ metadata, status }) => metadata.deletionTimestamp || !status?.nodeRef);
  const [controller, eventsOf, { sets, deployments, unread: unreadOwners }] = await Promise.all([
    readController(reader, CONTROLLER, CONTROLLER),
    readEvents(reader, troubled),
    readHierarchy<Scalable>(request, { set: MACHINE_SET, deployment: MACHINE_DEPLOYMENT }, partial ? machines : []),
  ]);
  const allOwners = await toOwners(request, [...deployments, ...sets], ({ status }) => status?.nodeRef !== undefined);
  const forcesAfterMs = durationFlag(controller.deployments, 'skip-eviction-after') ?? DEFAULT_FORCE_AFTER_MS;
  return byNamespace(machines, allOwners, namespace, HOME).map(({ namespace: own, machines: objects, owners }) => {
    const converted = objects.map((object) => toMachine(object, eventsOf(object), forcesAfterMs));
    // The annotation is written once, at creation, so the controller's own flag wins wherever it is visible.
    const defersToCcm =
      controller.deployments.length > 0
        ? controller.deployments.some(runsInExternalMode)
        : converted.some((machine) => machine.annotations[EXTERNAL_CCM] === 'true') || undefined;
    const joinTimeoutMs = durationFlag(controller.deployments, 'join-cluster-timeout') || undefined;
    return {
      ...namespaceCluster(own, 'kubermatic', converted, controller, owners),
      defersToCcm,
      joinTimeoutMs,
      unreadOwners,
    };
  });
}

function argumentsOf({ spec }: App): string[] {
  return (spec?.template?.spec?.containers ?? []).flatMap(({ command = [], args = [] }) => [...command, ...args]);
}

function runsInExternalMode(deployment: App): boolean {
  return argumentsOf(deployment).some((word) => /^--?node-external-cloud-provider(=true)?$/.test(word));
}

function durationFlag(deployments: readonly App[], name: string): number | undefined {
  const word = deployments.flatMap(argumentsOf).findLast((one) => one.replace(/^--?/, '').startsWith(`${name}=`));
  return word === undefined ? undefined : parseDuration(word.slice(word.indexOf('=') + 1));
}

function provenanceOf(node: NodeObject): Provenance | undefined {
  const machineUid = node.metadata.labels?.[OWNED_BY];
  const annotated = annotatedProvenance(node, 'cluster.k8s.io/machine');
  return machineUid ? { evidence: `label ${OWNED_BY}=${machineUid}`, ...annotated, machineUid } : annotated;
}
