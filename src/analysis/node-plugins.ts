import type { Pod } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { groupBy, leastBy, once, present, remembered } from '../model/collections.ts';
import { NODE_KEYS, type Node } from '../model/node.ts';
import { conditionOf, controllerOf } from '../model/object.ts';
import { whatWasRead } from '../model/read.ts';
import { latest, parseTime } from '../model/time.ts';
import { isReady, podName, podsOn, waitingReasonOf } from './pods.ts';

/** A CSI driver's node plugin mounts and unmounts its volumes. A Node stays Ready without it, and is still sent pods. */

export interface PluginFault {
  readonly driver: string;
  /** The plugin's pod on that Node, where one could be told. */
  readonly pod: Pod | undefined;
  readonly since: number;
  /** A clause that names the driver, the Node and the pod. */
  readonly why: string;
  readonly advice: string;
  readonly kubectl: readonly string[];
}

/** The driver in an entry of a Node's `volumesInUse` or `volumesAttached`. */
export const driverInEntry = (entry: string) => /^kubernetes\.io\/csi\/([^^]+)\^/.exec(entry)?.[1];

export function driversInUseOn({ volumesInUse, volumesAttached }: Node): string[] {
  return [...new Set(present([...volumesInUse, ...volumesAttached].map(driverInEntry)))];
}

type Usage = Pick<Workload, 'attachments'>;

/** The drivers of the volumes that these Nodes have, or are to get. */
export function driversUsedBy({ attachments }: Usage, nodes: readonly Node[]): string[] {
  const attachersOn = ({ name }: Node) =>
    ((attachments.read && attachments.value.get(name)) || []).map(({ spec }) => spec?.attacher);
  return [...new Set(present(nodes.flatMap((node) => [...driversInUseOn(node), ...attachersOn(node)])))];
}

/** In the whole cluster. Its attachments are read even where only one Node is. */
export const driversInUse = once(({ nodes, attachments }: Usage & Pick<Workload, 'nodes'>) => {
  const attachers = [...(attachments.read ? attachments.value.values() : [])].flat().map(({ spec }) => spec?.attacher);
  return [...new Set(present([...nodes.flatMap(driversInUseOn), ...attachers]))];
});

type Registry = Pick<Workload, 'nodes' | 'csiNodes'>;

const csiNodesByName = once((csiNodes: Workload['csiNodes']) =>
  groupBy(whatWasRead(csiNodes), ({ metadata }) => metadata.name),
);

const hasDriverIds = (node: Node) => NODE_KEYS.csiNodeIds in node.annotations;
const keepsDriverIds = once((nodes: readonly Node[]) => nodes.some(hasDriverIds));

/** Undefined where nothing says. Without CSINodes there is only the annotation that goes with a Node's last driver. */
export function isRegistered({ nodes, csiNodes }: Registry, node: Node, driver: string): boolean | undefined {
  const [csiNode] = csiNodesByName(csiNodes).get(node.name) ?? [];
  if (csiNode) return csiNode.spec?.drivers?.some(({ name }) => name === driver) ?? false;
  return keepsDriverIds(nodes) && !hasDriverIds(node) ? false : undefined;
}

const GENERIC_WORD = /^(csi|driver|storage|k8s|com|io|org|net|dev)$/;

const daemonSetOf = (pod: Pod) => (controllerOf(pod)?.kind === 'DaemonSet' ? controllerOf(pod)?.name : undefined);

/** Nothing links a driver to its pods but a likeness of names, as of `ebs.csi.aws.com` and `ebs-csi-node`. */
function pluginPodAmong(pods: readonly Pod[], driver: string): Pod | undefined {
  const words = driver.split(/[.-]/).filter((word) => word.length > 1 && !GENERIC_WORD.test(word));
  const likeness = (pod: Pod) => words.filter((word) => daemonSetOf(pod)?.includes(word)).length;
  const alike = pods.filter((pod) => daemonSetOf(pod)?.includes('csi') && likeness(pod) > 0);
  // Between equals, such as the old and the new pod of an update, one that works counts.
  return leastBy(alike, (pod) => -2 * likeness(pod) - Number(isReady(pod)));
}

function findFault(workload: Workload, node: Node, driver: string): PluginFault | undefined {
  const found = pluginPodAmong(whatWasRead(podsOn(workload, node)), driver);
  const pod = found && !isReady(found) ? found : undefined;
  if (!pod && isRegistered(workload, node, driver) !== false) return undefined;
  const plugin = `the node plugin of CSI driver ${driver}`;
  if (!pod) {
    return {
      driver,
      pod,
      since: node.readySince,
      why: `${plugin} is not registered on Node ${node.name}`,
      advice: `Get that driver's pod running on ${node.name}, and check that it registers with the kubelet.`,
      kubectl: ['get', 'pods', '-A', '--field-selector', `spec.nodeName=${node.name}`],
    };
  }
  const { namespace = '', name, creationTimestamp } = pod.metadata;
  const reason = waitingReasonOf(pod);
  const unreadySince = conditionOf(pod.status?.conditions, 'Ready')?.lastTransitionTime ?? creationTimestamp;
  return {
    driver,
    pod,
    since: latest(node.readySince, parseTime(unreadySince)),
    why: `${plugin} is down on Node ${node.name} (pod ${podName(pod)} is ${reason ? `in ${reason}` : 'not Ready'})`,
    advice: `Get pod ${podName(pod)} running.`,
    kubectl:
      pod.status?.phase === 'Pending'
        ? ['-n', namespace, 'describe', `pod/${name}`]
        : ['-n', namespace, 'logs', name, '--all-containers', '--tail=50'],
  };
}

const faultsIn = once((_: Workload) => new Map<string, { readonly fault: PluginFault | undefined }>());

/**
 * The first of these drivers that cannot mount or unmount on the Node. The pod counts as well as the CSINode, since a
 * plugin that crashes beside its registrar stays registered. On a Node that is not Ready, neither says anything.
 */
export function pluginFaultOn(workload: Workload, node: Node, drivers: readonly string[]): PluginFault | undefined {
  if (node.ready !== 'True') return undefined;
  const faultOf = (driver: string) =>
    remembered(faultsIn(workload), `${node.name} ${driver}`, () => ({ fault: findFault(workload, node, driver) }))
      .fault;
  return drivers.map(faultOf).find(Boolean);
}
