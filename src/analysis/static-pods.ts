import type { Pod } from '../model/builtin-objects.ts';
import { type Cluster, nodeOf } from '../model/cluster.ts';
import { type Drainable, isMachine } from '../model/drainable.ts';
import { COMPONENTS, type Component, type PodReport } from '../model/etcd.ts';
import type { Machine } from '../model/machine.ts';
import { conditionOf, qualifiedName } from '../model/object.ts';
import { parseTime } from '../model/time.ts';
import { componentsInPods, staticPodOn } from './node-members.ts';

/** A control plane's conditions lag by minutes, in both directions. A member's own pods say what is so now. */

/** Those that it should run, as its kubelet mirrors them. None while no pod of the Node was seen. */
function staticPodsOf(cluster: Cluster, member: Drainable): [Component, Pod | undefined][] {
  const node = nodeOf(cluster, member);
  if (!node) return [];
  const expected = isMachine(member) ? componentsOf(cluster, member) : componentsInPods(cluster, node);
  const pods = expected.map((one): [Component, Pod | undefined] => [one, staticPodOn(cluster, node, one)]);
  return pods.some(([, pod]) => pod) ? pods : [];
}

function componentsOf({ etcd }: Cluster, machine: Machine): Component[] {
  const member = etcd?.controlPlaneMembers.get(machine.name);
  return member ? COMPONENTS.filter((component) => component !== 'etcd' || member.etcd !== 'none') : [];
}

const readinessOf = (pod: Pod | undefined) => conditionOf(pod?.status?.conditions, 'Ready');

/** etcd comes first: the others fail when it does. */
export function failingPodsOf(cluster: Cluster, member: Drainable): PodReport[] {
  return staticPodsOf(cluster, member).flatMap(([component, pod]) => {
    const ready = readinessOf(pod);
    if (ready?.status === 'True') return [];
    const reason = pod?.status?.containerStatuses?.find(({ state }) => state?.waiting?.reason)?.state?.waiting?.reason;
    const text = pod
      ? `pod ${qualifiedName(pod.metadata)} is not Ready${reason ? ` (${reason})` : ''}`
      : `its Node has no ${component} pod`;
    return { component, text, isFailure: true, since: parseTime(ready?.lastTransitionTime) };
  });
}

/** What the control plane holds against a member that has recovered since, and when it did. */
export function outdatedReportOn(cluster: Cluster, machine: Machine): { text: string; since: number } | undefined {
  const node = nodeOf(cluster, machine);
  const reports = cluster.etcd?.controlPlaneMembers.get(machine.name)?.podReports ?? [];
  const pods = new Map(staticPodsOf(cluster, machine));
  const [first] = reports;
  if (!first || node?.ready !== 'True' || machine.deletion || pods.size === 0) return undefined;
  // No pod vouches for what else the Machine reports, such as an etcd alarm.
  const hasOtherFault = machine.faults?.own.some(({ type = '' }) => !type.endsWith('PodHealthy'));
  if (hasOtherFault || failingPodsOf(cluster, machine).length > 0) return undefined;
  const wellSince = ({ component }: PodReport) =>
    Math.max(node.readySince, parseTime(readinessOf(pods.get(component))?.lastTransitionTime) ?? 0);
  const isOutdated = reports.every((report) => wellSince(report) >= (report.since ?? Infinity));
  return isOutdated ? { text: first.text, since: Math.max(...reports.map(wellSince)) } : undefined;
}
