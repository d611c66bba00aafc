import { roleOf } from '../../model/drainable.ts';
import type { Node } from '../../model/node.ts';
import { nodeGroupOf } from '../../model/node-group.ts';

/** How the operator ends the instance of one Node. This plugin changes nothing in a cloud. */
export interface VendorStep {
  /** A sentence. It ends in a colon where a command follows. */
  readonly text: string;
  readonly words?: readonly string[];
}

type Vendor = (node: Node, shrinks: boolean) => VendorStep | undefined;

const REPLACES = 'To end the instance, which its group then replaces:';
const SHRINKS = 'To end the instance, and lower the size of its group by one:';

const kops: Vendor = (node, shrinks) =>
  nodeGroupOf(node)?.platform.title === 'kOps' && !shrinks
    ? { text: REPLACES, words: ['kops', 'delete', 'instance', node.name, '--yes'] }
    : undefined;

const aws: Vendor = (node, shrinks) => {
  const [, region, id] = /^aws:\/\/\/(?:([a-z-]+-\d+)[\w-]*\/)?(i-[\da-f]+)$/.exec(node.providerId ?? '') ?? [];
  if (!id) return undefined;
  const size = `--${shrinks ? '' : 'no-'}should-decrement-desired-capacity`;
  const words = ['aws', 'autoscaling', 'terminate-instance-in-auto-scaling-group', '--instance-id', id, size];
  const text = shrinks ? SHRINKS : REPLACES;
  return {
    text: nodeGroupOf(node) ? text : `${text.slice(0, -1)}, if it is in an Auto Scaling group:`,
    words: [...words, ...(region ? ['--region', region] : [])],
  };
};

/** GKE names a managed instance group as its instances, with `grp` as the last part. */
const gke: Vendor = (node, shrinks) => {
  const [, project, zone, name] = /^gce:\/\/([^/]+)\/([^/]+)\/([a-z][^/]*)$/.exec(node.providerId ?? '') ?? [];
  if (!name || nodeGroupOf(node)?.platform.title !== 'GKE') return undefined;
  const verb = shrinks ? 'delete-instances' : 'recreate-instances';
  const where = [name.replace(/[^-]+$/, 'grp'), `--instances=${name}`, `--zone=${zone}`, `--project=${project}`];
  return {
    text: shrinks ? SHRINKS : REPLACES,
    words: ['gcloud', 'compute', 'instance-groups', 'managed', verb, ...where],
  };
};

/** The Node knows only the resource group of the virtual machines, whose name need not hold the cluster's. */
const aks: Vendor = (node, shrinks) => {
  const group = nodeGroupOf(node);
  if (group?.platform.title !== 'AKS') return undefined;
  const cluster = ['--resource-group', 'RESOURCE_GROUP', '--cluster-name', 'CLUSTER'];
  const after = shrinks ? '' : ' Scale the pool up again afterwards.';
  return {
    text: `AKS ends an instance only by lowering the size of its pool.${after} Fill in the cluster and its resource group:`,
    words: ['az', 'aks', 'nodepool', 'delete-machines', ...cluster, '--name', group.name, '--machine-names', node.name],
  };
};

function byHand(node: Node): VendorStep {
  const instance = node.providerId ? ` ${node.providerId}` : '';
  if (/^(k3s|rke2):/.test(node.providerId ?? '') || 'k3s.io/node-args' in node.annotations) {
    return { text: 'Stop K3s or RKE2 on its host, or end the host.' };
  }
  const member = roleOf(node) === 'worker' ? '' : ', which also takes its member out of etcd';
  return Object.keys(node.annotations).some((key) => key.startsWith('kubeadm.')) || !node.providerId
    ? { text: `If kubeadm set it up, run kubeadm reset on its host${member}. Then end or switch off the host.` }
    : { text: `End the instance${instance} with the tool that created it.` };
}

export function howToEndInstance(node: Node, shrinks: boolean): VendorStep {
  return [kops, aws, gke, aks].map((vendor) => vendor(node, shrinks)).find(Boolean) ?? byHand(node);
}
