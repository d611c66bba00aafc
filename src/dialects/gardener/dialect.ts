import type { Lease } from '../../model/builtin-objects.ts';
import type { ManagedCluster } from '../../model/cluster.ts';
import { groupBy, present } from '../../model/collections.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import type { Dialect, InventoryRequest } from '../../model/dialect.ts';
import type { Owner } from '../../model/graph.ts';
import { KINDS } from '../../model/kinds.ts';
import { found, isAbsent, type Name, readNamed } from '../../model/named-reads.ts';
import { type KubeObject, qualifiedName } from '../../model/object.ts';
import { firstUnread } from '../../model/read.ts';
import type { Reader } from '../../model/reader.ts';
import { formatTime, parseTime } from '../../model/time.ts';
import { byNamespace, namespaceCluster, ownerController, readController, recordedLeases } from '../shared/cluster.ts';
import { hasAnnotation } from '../shared/machine.ts';
import { byOwner, readHierarchy, type Scalable, toOwners } from '../shared/owners.ts';
import {
  type GardenerMachine,
  GROUP,
  MACHINE,
  MACHINE_CLASS,
  MACHINE_DEPLOYMENT,
  MACHINE_SET,
  type MachineClass,
} from './kinds.ts';
import { FORCE_DELETION, hasJoined, nodeNameOf, toMachine } from './machine.ts';
import { endlessScaling } from './scaling.ts';

const CONTROLLER = 'machine-controller-manager';
const PRIORITY = `machinepriority.${GROUP}`;
const MACHINE_LABEL = 'node.gardener.cloud/machine-name';

const WATCHDOG = 'dependency-watchdog.gardener.cloud/meltdown-protection-active';
const MELTDOWN = {
  why: "Gardener's dependency watchdog has scaled it to zero, since most kubelets have stopped renewing their Leases.",
  advice:
    'Restore the path from the kubelets to the API server, and the watchdog starts it again. Started by hand, it would replace Machines that still run.',
};

export const gardener: Dialect = {
  name: 'gardener',
  title: 'Gardener machine-controller-manager',
  machineKind: MACHINE,
  kinds: [MACHINE, MACHINE_CLASS, MACHINE_SET, MACHINE_DEPLOYMENT],
  annotations:
    /^(node\.machine|machinepriority\.machine)\.sapcloud\.io(\/|$)|^deployment\.kubernetes\.io\/desired-replicas$/,
  traits: {
    steps: ['drain', 'detach', 'infrastructure', 'node', 'finalizers'],
    sharesClusterWithNodes: false,
    recreatesInstances: false,
    needsExactProviderId: false,
    evictsFinishedPods: true,
    nodeDeletionDeletesMachine: true,
    controllerName: CONTROLLER,
  },
  patches: {
    reactsToAnnotations: false,
    scaleDownFirst: {
      key: PRIORITY,
      // Some versions delete a Machine of priority 1 at once, and replace it.
      value: '2',
      whyRival: ({ annotations: { [PRIORITY]: priority }, failure }) => {
        // The set deletes a failed Machine of its own accord, and the lower size then only cancels the replacement.
        if (failure && !failure.preserved) return 'has failed';
        return priority && Number(priority) < 3 ? `has the annotation ${PRIORITY}=${priority}` : undefined;
      },
      whySpared: ({ name }, { deleteOrder }, now) => {
        const until = deleteOrder?.preservedUntil?.get(name) ?? 0;
        return until > now ? `is preserved until ${formatTime(until)}` : undefined;
      },
    },
    holds: [
      {
        against: 'remediation',
        title: 'the replacement of a failed Machine',
        // The Node's value wins over the Machine's.
        on: 'node',
        key: 'node.machine.sapcloud.io/preserve',
        value: 'when-failed',
        holdsWith: /^now$/,
        caveat:
          'That takes v0.62 or later, ends with machinePreserveTimeout, and a Node that has failed is uncordoned when it recovers',
      },
    ],
    skipDrain: {
      on: 'machine',
      field: 'labels',
      key: FORCE_DELETION,
      // The only spelling that versions before v0.61 accept.
      value: 'True',
      caveat: 'at its next retry the controller deletes the pods without grace, in spite of PodDisruptionBudgets',
    },
  },
  inventory,
  identify: (machine: GardenerMachine) => ({ providerId: machine.spec?.providerID, nodeName: nodeNameOf(machine) }),
  provenanceOf({ metadata }) {
    const machineName = metadata.labels?.[MACHINE_LABEL];
    return machineName ? { evidence: `label ${MACHINE_LABEL}=${machineName}`, machineName } : undefined;
  },
  nodeFinalizers: [`node.${GROUP}/machine-controller`],
};

/** Each namespace of the control cluster holds the Machines of one target cluster, and its own controller. */
async function inventory(request: InventoryRequest): Promise<ManagedCluster[]> {
  const { reader, namespace, machines, partial } = request;
  const kinds = { set: MACHINE_SET, deployment: MACHINE_DEPLOYMENT };
  const hierarchy = await readHierarchy<Scalable>(request, kinds, partial ? machines : []);
  const scalables = [...hierarchy.deployments, ...hierarchy.sets];
  if (machines.length === 0 && scalables.length === 0) return [];
  const [{ leases, deployments, uncollected }, missingFor, classNamed, setLeases] = await Promise.all([
    readController(reader, { namespace, name: 'machine-controller' }, { namespace, name: CONTROLLER }),
    readClasses(reader, machines),
    readNamed(reader, MACHINE_CLASS, present(scalables.map(classOfOwner)), {
      skippable: true,
      neededFor: 'a deletion',
    }),
    reader.list<Lease>({
      kind: KINDS.lease,
      namespace,
      name: CONTROLLER,
      optional: true,
      neededFor: "the controller's health",
    }),
  ]);
  const setsOf = byOwner(hierarchy.sets);
  const allOwners = await toOwners(request, scalables, hasJoined, (owner, object, own) => {
    const name = classOfOwner(object);
    const missing =
      name && isAbsent(classNamed(name)) ? [{ apiVersion: object.apiVersion, kind: MACHINE_CLASS.kind, ...name }] : [];
    return {
      ...amend(owner),
      hold: owner.role === 'deployment' ? endlessScaling(object, setsOf(object)) : undefined,
      missing,
      deleteOrder: { preservedUntil: new Map(own.map(preservationOf)) },
      unreadNeed: firstUnread(name && classNamed(name)),
    };
  });
  const [leasesIn, deploymentsIn] = [groupBy(leases, namespaceOf), groupBy(deployments, namespaceOf)];
  const setLeasesIn = groupBy(recordedLeases(setLeases), namespaceOf);
  return byNamespace(machines, allOwners, namespace).flatMap(({ namespace: own, machines: objects, owners }) => {
    // A hibernated cluster keeps its deployments, at size 0.
    if (objects.length === 0 && owners.every(({ desired, deletingSince }) => !desired && !deletingSince)) return [];
    const converted = objects.map((object) => toMachine(object, missingFor(object)));
    const controller = {
      leases: leasesIn.get(own) ?? [],
      deployments: deploymentsIn.get(own) ?? [],
      uncollected,
      stoppedOnPurpose: deploymentsIn.get(own)?.some((one) => hasAnnotation(one, WATCHDOG)) ? MELTDOWN : undefined,
      providers: ownerController(setLeasesIn.get(own) ?? [], MACHINE_SET, MACHINE_DEPLOYMENT),
    };
    return { ...namespaceCluster(own, own, converted, controller, owners), unreadOwners: hierarchy.unread };
  });
}

const namespaceOf = ({ metadata }: KubeObject) => metadata.namespace;

const preservationOf = ({ metadata, status }: GardenerMachine) =>
  [metadata.name, parseTime(status?.currentStatus?.preserveExpiryTime)] as const;

function classOfOwner({ metadata: { namespace }, spec }: Scalable): Name | undefined {
  const name = spec?.template?.spec?.class?.name;
  return name ? { namespace, name } : undefined;
}

function amend(owner: Owner): Owner {
  const pool = owner.labels['worker.gardener.cloud/pool'];
  const frozen = 'the safety controller has frozen it, with the label freeze=True';
  return {
    ...owner,
    // Its Available only repeats what the Machines say.
    faults: owner.faults.map((fault) =>
      fault.falseCondition === 'Available' ? { ...fault, isVerdict: false } : fault,
    ),
    pause:
      owner.labels.freeze === 'True'
        ? {
            reason: frozen,
            stops: 'everything',
            moving: false,
            unpause: ['annotate', ...kubectlTarget(owner.ref), `safety.${GROUP}/unfreeze=True`],
          }
        : owner.pause,
    sizer: pool ? { by: 'Gardener', where: `the worker pool ${pool} of the Shoot` } : owner.sizer,
  };
}

/** Without its MachineClass, or a Secret of that class, the controller takes no step at all. */
async function readClasses(reader: Reader, machines: readonly GardenerMachine[]) {
  const classOf = ({ metadata, spec }: GardenerMachine): Name[] =>
    spec?.class?.name ? [{ namespace: metadata.namespace, name: spec.class.name }] : [];
  const classNamed = await readNamed<MachineClass>(reader, MACHINE_CLASS, machines.flatMap(classOf), {
    neededFor: 'a deletion',
  });
  const secretsOf = (machine: GardenerMachine): Name[] =>
    present(classOf(machine).map((name) => found(classNamed(name))))
      .flatMap(({ secretRef, credentialsSecretRef }) => [secretRef, credentialsSecretRef])
      .flatMap((ref) =>
        ref?.name ? [{ namespace: ref.namespace ?? machine.metadata.namespace, name: ref.name }] : [],
      );
  const troubled = machines.filter(
    ({ metadata, status }) => metadata.deletionTimestamp || status?.currentStatus?.phase !== 'Running',
  );
  const secretNamed = await readNamed(reader, KINDS.secret, troubled.flatMap(secretsOf), {
    optional: true,
    neededFor: 'a deletion',
    alwaysSingly: true,
  });
  return (machine: GardenerMachine): string[] => [
    ...classOf(machine).flatMap((name) => (isAbsent(classNamed(name)) ? `MachineClass ${qualifiedName(name)}` : [])),
    ...new Set(
      secretsOf(machine).flatMap((name) => (isAbsent(secretNamed(name)) ? `Secret ${qualifiedName(name)}` : [])),
    ),
  ];
}
