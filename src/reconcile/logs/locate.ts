import { isCcmObject } from '../../analysis/ccm.ts';
import {
  belongsTo,
  containersOf,
  hasFailedOver,
  holderOf,
  type Wanted,
  workingReplicas,
} from '../../analysis/logs/containers.ts';
import type { Topic } from '../../analysis/logs/topic.ts';
import { memberNodesOf } from '../../analysis/node-members.ts';
import { driversInUse, pluginFaultOn } from '../../analysis/node-plugins.ts';
import { isReady } from '../../analysis/pods.ts';
import { controllerFor } from '../../diagnosis/checks/controller-log.ts';
import type { Lease, Pod } from '../../model/builtin-objects.ts';
import { type Cluster, nodeOf, workloadOf } from '../../model/cluster.ts';
import { present, uniqueBy } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { KINDS } from '../../model/kinds.ts';
import type { LogRole } from '../../model/log.ts';
import { whatWasRead } from '../../model/read.ts';
import type { Query } from '../../model/reader.ts';
import { CCM_NAMESPACES, CSR_APPROVER } from '../../model/vendors.ts';
import type { LogReader, Side } from './log-reader.ts';

interface Search {
  readonly reader: LogReader;
  readonly cluster: Cluster;
  readonly finding: Finding;
  readonly topic: Topic;
}

const STATIC_POD = /^(etcd|kube-(apiserver|controller-manager|scheduler))-/;
const MOST_MEMBERS = 5;
const MOST_GUESSES = 12;

const LOCATORS = {
  controller: machineControllers,
  'cloud controller': cloudController,
  approver: async (search) => wanted(search, 'management', await podsIn(search, 'management', CSR_APPROVER)),
  storage: storageControllers,
  'node plugin': async (search) => wanted(search, 'workload', failingNodePlugin(search)),
  'control plane': unwellStaticPods,
  autoscaler: stoppedAutoscaler,
} satisfies Record<Exclude<LogRole, 'console'>, (search: Search) => Promise<Wanted[]>>;

/** The containers that play a role for one finding. */
export function locate(role: keyof typeof LOCATORS, search: Search): Promise<Wanted[]> {
  return LOCATORS[role](search);
}

function podsIn(
  { reader, cluster }: Search,
  side: Side,
  where: Pick<Query, 'namespace' | 'name' | 'labels' | 'fields'>,
): Promise<readonly Pod[]> {
  return reader.list<Pod>(cluster, side, { ...where, kind: KINDS.pod });
}

function wanted({ cluster, topic }: Search, side: Side, pods: readonly Pod[], leases: readonly Lease[] = []): Wanted[] {
  return workingReplicas(pods, leases, topic.historyFrom).flatMap((pod) =>
    containersOf(pod, side, topic.historyFrom, cluster.now),
  );
}

async function machineControllers(search: Search): Promise<Wanted[]> {
  const { cluster, finding, topic, reader } = search;
  const { subject } = finding;
  const inUse = [undefined, ...(cluster.controller.providers ?? []).flatMap(({ kinds }) => kinds)];
  const controllersOf = (kinds: readonly (string | undefined)[]) =>
    kinds.map((kind) => controllerFor(cluster, kind === undefined ? undefined : { kind }));
  const controllers = finding.isClusterWide
    ? controllersOf(inUse).filter(({ deployment, leases }) =>
        present([deployment, ...leases]).some(({ metadata }) => metadata.name === subject.name),
      )
    : controllersOf([...topic.kinds, undefined]);
  const found = await Promise.all(
    uniqueBy(controllers, ({ name }) => name).map(async ({ deployment, leases }) => {
      const namespace = (deployment ?? leases[0])?.metadata.namespace;
      if (!namespace) return [];
      const isOwn = (pod: Pod) => !deployment || belongsTo(pod, deployment.metadata.name);
      const holders = [...new Set(present(leases.map(holderOf)))].filter((name) => /^[a-z\d][a-z\d.-]*$/.test(name));
      const named = await Promise.all(holders.map((name) => podsIn(search, 'management', { namespace, name })));
      const leaders = named.flat().filter(isOwn);
      // A namespace such as kube-system can hold several pods for each Node.
      const isEnough = !deployment || (leaders.some(isReady) && !hasFailedOver(leases, topic.historyFrom));
      const pods = isEnough ? leaders : (await podsIn(search, 'management', { namespace })).filter(isOwn);
      return wanted(search, 'management', pods, leases);
    }),
  );
  if (finding.isClusterWide || found.every(({ length }) => length > 0)) return found.flat();
  // Some dumps have a controller's log, and nothing that says which kinds it reconciles.
  const dumped = reader.dumped.filter(
    ({ name, container, previous }) => !previous && /manager$|operator$/.test(container ?? name),
  );
  return [
    ...found.flat(),
    ...dumped.slice(0, MOST_GUESSES).map((place) => ({ place, hasStopped: false, isGuess: true })),
  ];
}

/** A hosted control plane has it beside its other pods, in the management cluster. */
async function cloudController(search: Search): Promise<Wanted[]> {
  const workload = workloadOf(search.cluster);
  const leases = whatWasRead(workload?.ccmLeases);
  const namespace = leases[0]?.metadata.namespace ?? CCM_NAMESPACES[0];
  const pods = workload?.ccmPods.read ? workload.ccmPods.value : await podsIn(search, 'workload', { namespace });
  if (pods.some(isCcmObject)) return wanted(search, 'workload', pods.filter(isCcmObject), leases);
  if (!workload?.access) return [];
  const hosted = await podsIn(search, 'management', { namespace: search.cluster.namespace });
  return wanted(search, 'management', hosted.filter(isCcmObject), leases);
}

/** The driver's controller, once it has been asked to attach or detach. Before that it is the turn of kube-controller-manager. */
async function storageControllers(search: Search): Promise<Wanted[]> {
  const { reader, cluster, topic } = search;
  const asked = topic.attachments.filter(
    ({ metadata, status }) => metadata.deletionTimestamp ?? status?.detachError ?? !status?.attached,
  );
  if (asked.length === 0) {
    const [namespace, name] = ['kube-system', 'kube-controller-manager'];
    const [pods, leases] = await Promise.all([
      podsIn(search, 'workload', { namespace, labels: `component=${name}` }),
      reader.list<Lease>(cluster, 'workload', { kind: KINDS.lease, namespace, name }),
    ]);
    return wanted(search, 'workload', pods, leases);
  }
  const found = [...new Set(present(asked.map(({ spec }) => spec?.attacher)))].map(async (driver) => {
    const name = `external-attacher-leader-${driver.replace(/[^a-z\d-]/gi, '-')}`;
    const leases = await reader.list<Lease>(cluster, 'workload', { kind: KINDS.lease, name });
    const apps = (workloadOf(cluster)?.apps ?? []).filter(({ metadata }) => /\bcsi\b/.test(metadata.name));
    const namespace = (leases[0] ?? apps[0])?.metadata.namespace ?? 'kube-system';
    const pods = await podsIn(search, 'workload', { namespace });
    const attachers = pods.filter(({ spec }) => spec?.containers?.some((one) => one.name?.includes('attacher')));
    // Without a leader, only a likeness of names links a driver to its pods.
    const words = driver.split('.').filter((word) => word !== 'csi');
    const alike = attachers.filter(({ metadata }) => words.some((word) => metadata.name.includes(word)));
    return wanted(search, 'workload', alike.length > 0 ? alike : attachers, leases);
  });
  return (await Promise.all(found)).flat();
}

/** It does no work, so the end of its log tells even while its container runs. */
async function stoppedAutoscaler(search: Search): Promise<Wanted[]> {
  const { reader, cluster, finding } = search;
  const deployment = finding.related.find(({ kind }) => kind === 'Deployment');
  if (!deployment) return [];
  const { namespace, name } = deployment;
  const [pods, leases] = await Promise.all([
    podsIn(search, 'workload', { namespace }),
    reader.list<Lease>(cluster, 'workload', { kind: KINDS.lease, namespace, name: 'cluster-autoscaler' }),
  ]);
  const own = pods.filter((pod) => belongsTo(pod, name));
  const found = wanted(search, 'workload', own, leases);
  return found.some(({ hasStopped }) => hasStopped) ? found : found.map((one) => ({ ...one, hasStopped: true }));
}

function failingNodePlugin({ cluster, topic, finding }: Search): Pod[] {
  const [workload, name] = [workloadOf(cluster), topic.machines[0]?.nodeName ?? finding.subject.name];
  const node = workload?.nodes.find((one) => one.name === name);
  if (!workload || !node) return [];
  return present(driversInUse(workload).map((driver) => pluginFaultOn(workload, node, [driver])?.pod));
}

/** Where etcd fails, the other components only say that they cannot reach it. */
async function unwellStaticPods(search: Search): Promise<Wanted[]> {
  const { cluster, finding } = search;
  const members = cluster.machines.filter(
    ({ role, name, owner }) => role !== 'worker' && [name, owner?.name].includes(finding.subject.name),
  );
  const own = memberNodesOf(cluster).filter(({ ref }) => ref === finding.subject);
  const nodes = present([...members.map((machine) => nodeOf(cluster, machine)), ...own]).filter(
    ({ ready }) => ready !== 'Unknown',
  );
  const found = nodes.slice(0, MOST_MEMBERS).map(async ({ name }) => {
    const pods = await podsIn(search, 'workload', { namespace: 'kube-system', fields: `spec.nodeName=${name}` });
    const unwell = pods.filter((pod) => STATIC_POD.test(pod.metadata.name) && !isReady(pod));
    // Their names sort in the order in which they depend on each other.
    return wanted(search, 'workload', unwell.slice(0, 1));
  });
  return (await Promise.all(found)).flat();
}
