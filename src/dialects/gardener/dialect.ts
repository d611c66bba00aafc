import type { ManagedCluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { Dialect, InventoryRequest } from '../../model/dialect.ts';
import { KINDS } from '../../model/kinds.ts';
import { found, isAbsent, type Name, readNamed } from '../../model/named-reads.ts';
import { type KubeObject, qualifiedName } from '../../model/object.ts';
import type { Reader } from '../../model/reader.ts';
import { byNamespace, namespaceCluster, readController } from '../shared/cluster.ts';
import {
  type GardenerMachine,
  GROUP,
  MACHINE,
  MACHINE_CLASS,
  MACHINE_DEPLOYMENT,
  MACHINE_SET,
  type MachineClass,
} from './kinds.ts';
import { FORCE_DELETION, nodeNameOf, toMachine } from './machine.ts';

const CONTROLLER = 'machine-controller-manager';
const MACHINE_LABEL = 'node.gardener.cloud/machine-name';

export const gardener: Dialect = {
  name: 'gardener',
  title: 'Gardener machine-controller-manager',
  machineKind: MACHINE,
  kinds: [MACHINE, MACHINE_CLASS, MACHINE_SET, MACHINE_DEPLOYMENT],
  annotations: /^(node\.machine|machinepriority\.machine)\.sapcloud\.io(\/|$)/,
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
    skipDrain: {
      on: 'machine',
      field: 'labels',
      key: FORCE_DELETION,
      // The only spelling that versions before v0.61 accept.
      value: 'True',
      caveat: 'at its next retry the controller deletes the pods without grace, budgets or not',
    },
  },
  inventory,
  identify: (machine: GardenerMachine) => ({ providerId: machine.spec?.providerID, nodeName: nodeNameOf(machine) }),
  markOn({ metadata }) {
    const machineName = metadata.labels?.[MACHINE_LABEL];
    return machineName ? { evidence: `label ${MACHINE_LABEL}=${machineName}`, machineName } : undefined;
  },
  nodeFinalizers: [`node.${GROUP}/machine-controller`],
};

/** Each namespace of the control cluster holds the Machines of one target cluster, and its own controller. */
async function inventory({ reader, namespace, machines }: InventoryRequest): Promise<ManagedCluster[]> {
  if (machines.length === 0) return [];
  const [{ leases, deployments, uncollected }, missingFor] = await Promise.all([
    readController(reader, { namespace, name: 'machine-controller' }, { namespace, name: CONTROLLER }),
    readClasses(reader, machines),
  ]);
  return byNamespace(machines, namespace).map(([own, objects]) => {
    const isOwn = (object: KubeObject) => object.metadata.namespace === own;
    const converted = objects.map((object) => toMachine(object, missingFor(object)));
    return namespaceCluster(own, own, converted, {
      leases: leases.filter(isOwn),
      deployments: deployments.filter(isOwn),
      uncollected,
    });
  });
}

/** Without its MachineClass, or a Secret of that class, the controller takes no step at all. */
async function readClasses(reader: Reader, machines: readonly GardenerMachine[]) {
  const classOf = ({ metadata, spec }: GardenerMachine): Name[] =>
    spec?.class?.name ? [{ namespace: metadata.namespace, name: spec.class.name }] : [];
  const classNamed = await readNamed<MachineClass>(reader, MACHINE_CLASS, machines.flatMap(classOf));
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
    alwaysSingly: true,
  });
  return (machine: GardenerMachine): string[] => [
    ...classOf(machine).flatMap((name) => (isAbsent(classNamed(name)) ? `MachineClass ${qualifiedName(name)}` : [])),
    ...new Set(
      secretsOf(machine).flatMap((name) => (isAbsent(secretNamed(name)) ? `Secret ${qualifiedName(name)}` : [])),
    ),
  ];
}
