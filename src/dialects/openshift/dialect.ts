import type { ManagedCluster } from '../../model/cluster.ts';
import type { Dialect, InventoryRequest } from '../../model/dialect.ts';
import type { Owner } from '../../model/graph.ts';
import { type Hook, hooksAt } from '../../model/machine.ts';
import { conditionOf } from '../../model/object.ts';
import { firstUnread, whatWasRead } from '../../model/read.ts';
import { DETAIL } from '../../model/reader.ts';
import { PLUGIN_NAME } from '../../model/records.ts';
import { quote } from '../../model/words.ts';
import type { MergePatch } from '../../model/write.ts';
import {
  annotatedProvenance,
  byNamespace,
  namespaceCluster,
  ownerController,
  readController,
} from '../shared/cluster.ts';
import { readEvents } from '../shared/events.ts';
import type { HealthCheck } from '../shared/health-checks.ts';
import { readHierarchy, type Scalable, toOwners } from '../shared/owners.ts';
import { byAnnotationOrError } from '../shared/scale-down.ts';
import { readEtcd } from './etcd.ts';
import { readHosts } from './hosts.ts';
import { CONTROL_PLANE_SET, GROUP, HEALTH_CHECK, MACHINE, MACHINE_SET, type OpenShiftMachine } from './kinds.ts';
import { CLUSTER_LABEL, handedOver, SKIP_DRAIN, toMachine } from './machine.ts';

const HOME = 'openshift-machine-api';
const CONTROLLER = 'machine-api-controllers';
/** Each platform's machine controller names its own Lease. Its three neighbours in the namespace do the same. */
const CONTROLLER_LEASE = /^cluster-api-provider-(?!machineset-|nodelink-|healthcheck-).*-leader$/;
const SET_LEASE = 'cluster-api-provider-machineset-leader';

export const openshift: Dialect = {
  name: 'openshift',
  title: 'OpenShift Machine API',
  machineKind: MACHINE,
  kinds: [MACHINE, HEALTH_CHECK, MACHINE_SET, CONTROL_PLANE_SET],
  annotations: /^machine\.openshift\.io\//,
  traits: {
    steps: ['pre-drain-hooks', 'drain', 'pre-terminate-hooks', 'infrastructure', 'node', 'finalizers'],
    sharesClusterWithNodes: true,
    recreatesInstances: false,
    needsExactProviderId: false,
    evictsFinishedPods: true,
    nodeDeletionDeletesMachine: false,
    drainsOneControlPlaneNodeAtATime: true,
    controllerName: CONTROLLER,
  },
  patches: {
    reactsToAnnotations: true,
    // Its webhook refuses new hooks on a Machine that is deleting.
    addGuard: (machine) =>
      machine.deletion
        ? undefined
        : withHooks('pre-terminate-hooks', [
            ...hooksAt(machine, 'pre-terminate-hooks'),
            { name: PLUGIN_NAME, owner: PLUGIN_NAME },
          ]),
    removeHook: (machine, hook) =>
      withHooks(
        hook.step,
        hooksAt(machine, hook.step).filter(({ name }) => name !== hook.name),
      ),
    scaleDownFirst: byAnnotationOrError(`${GROUP}/delete-machine`, `${GROUP}/cluster-api-delete-machine`),
    skipDrain: { on: 'machine', field: 'annotations', key: SKIP_DRAIN, value: PLUGIN_NAME },
  },
  inventory,
  identify: ({ spec, status }: OpenShiftMachine) => ({ providerId: spec?.providerID, nodeName: status?.nodeRef?.name }),
  provenanceOf: (node) => annotatedProvenance(node, `${GROUP}/machine`),
  nodeFinalizers: [],
};

/** A merge patch replaces the whole list. The resourceVersion precondition keeps that from losing another's hook. */
function withHooks(step: Hook['step'], hooks: readonly Pick<Hook, 'name' | 'owner'>[]): MergePatch {
  const list = hooks.map(({ name, owner }) => ({ name, owner }));
  return { spec: { lifecycleHooks: step === 'pre-drain-hooks' ? { preDrain: list } : { preTerminate: list } } };
}

async function inventory(request: InventoryRequest): Promise<ManagedCluster[]> {
  const { reader, namespace, partial } = request;
  const machines: readonly OpenShiftMachine[] = request.machines;
  const troubled = machines.filter(({ metadata, status }) => metadata.deletionTimestamp || status?.phase !== 'Running');
  const [{ leases, deployments, uncollected }, healthChecks, eventsOf, { sets, unread }, controlPlanes, hostsOf] =
    await Promise.all([
      readController(reader, { namespace: HOME }, { namespace: HOME, name: CONTROLLER }),
      reader.list<HealthCheck>({ kind: HEALTH_CHECK, namespace, ...DETAIL }),
      readEvents(reader, troubled),
      readHierarchy<Scalable>(request, { set: MACHINE_SET }, partial ? machines : []),
      reader.list<Scalable>({ kind: CONTROL_PLANE_SET, namespace, skippable: true, neededFor: "etcd's quorum" }),
      readHosts(reader, troubled),
    ]);
  const controller = {
    leases: leases.filter((lease) => CONTROLLER_LEASE.test(lease.metadata.name)),
    deployments,
    uncollected,
    providers: ownerController(
      leases.filter(({ metadata }) => metadata.name === SET_LEASE),
      MACHINE_SET,
    ),
  };
  // An inactive one owns no Machine, and does nothing.
  const active = whatWasRead(controlPlanes).filter(({ spec }) => spec?.state === 'Active');
  const allOwners = await toOwners(request, [...active, ...sets], ({ status }) => status?.nodeRef !== undefined, amend);
  return Promise.all(
    byNamespace(machines, allOwners, namespace, HOME).map(async ({ namespace: own, machines: objects, owners }) => {
      const converted = objects.map((object) =>
        toMachine(object, eventsOf(object), whatWasRead(healthChecks), hostsOf(object)),
      );
      const name = converted.find((machine) => machine.labels[CLUSTER_LABEL])?.labels[CLUSTER_LABEL] ?? 'openshift';
      return {
        ...namespaceCluster(own, name, converted, controller, owners),
        unreadOwners: unread ?? firstUnread(controlPlanes),
        etcd: await readEtcd(reader, converted),
      };
    }),
  );
}

function amend(owner: Owner, { status }: Scalable): Owner {
  const reason = handedOver(status?.authoritativeAPI);
  // A Degraded ControlPlaneMachineSet ends each pass before it creates or deletes anything.
  const degraded = owner.role === 'control-plane' ? conditionOf(status?.conditions, 'Degraded') : undefined;
  return {
    ...owner,
    ...(reason && { pause: { reason, stops: 'everything', moving: true } }),
    ...(degraded?.status === 'True' && {
      hold: { reason: `it is Degraded: ${quote(degraded.message || degraded.reason || '')}`, isOnControlPlane: false },
    }),
  };
}
