import { CSI_DRIVER, type NodeOptions } from '../../builders/builtin.ts';
import { type ApiName, Fleet } from '../../builders/fleet.ts';
import type { MachineOptions } from '../../builders/machine-api.ts';
import { ago, condition, merge, object, type Raw } from '../../builders/object.ts';
import { PlainCluster } from '../../builders/plain.ts';
import { nodeNameOf, ZONE } from './apps.ts';

const taint = (key: string) => ({ taints: [{ key, effect: 'NoSchedule' }] });
const unhealthy = condition('NodeHealthy', false, { reason: 'NodeConditionsFailed', message: 'DiskPressure is True' });

/** What can set a Machine and its Node apart from the others. */
export const QUIRKS = {
  small: { node: { status: { allocatable: { cpu: '2' } } } },
  'slow disks': { node: { labels: { disks: 'slow' } } },
  tainted: { node: taint('example.com/dedicated') },
  cordoned: { node: { cordoned: true } },
  'no CSI driver': { lacksDriver: true },
  'disk pressure': {
    conditions: [unhealthy],
    node: {
      ...taint('node.kubernetes.io/disk-pressure'),
      status: { conditions: [condition('Ready', true), condition('DiskPressure', true)] },
    },
  },
  'over a year old': { created: ago('400d') },
  'etcd crashes': {},
  dead: { node: { ready: 'Unknown' } },
};

/** With `none`, each `MachineSpec` gives only an instance and its Node. */
export type Api = ApiName | 'none';

export const NODE_GROUP = 'blue';

export interface MachineSpec extends MachineOptions {
  quirk?: keyof typeof QUIRKS;
  /** Without a Machine API, the node group. */
  group?: string;
}

/** No object is ever changed in place, so simulations share them, and what the plugin has made of them. */
const built = new Map<string, { management: Raw[]; workload: Raw[] }>();

/** A Machine with all that belongs to it, and, once it runs, its Node with all that belongs to that. */
export function objectsOf(api: Api, name: string, spec: MachineSpec) {
  const key = JSON.stringify([api, name, { ...spec, owner: spec.owner?.metadata.uid }]);
  if (!built.has(key)) built.set(key, build(api, name, spec));
  return built.get(key);
}

function build(api: Api, name: string, { quirk, group, ...options }: MachineSpec) {
  const number = Number(name.split('-')[1]);
  const { lacksDriver, ...odd }: Raw = QUIRKS[quirk] ?? {};
  const usual: NodeOptions = {
    labels: { disks: 'fast', [ZONE]: `zone-${number % 2}` },
    ...(options.role && taint('node-role.kubernetes.io/control-plane')),
  };
  const isRunning = (options.stage ?? 'running') === 'running';
  const { node, ...own } = merge({ ip: `10.0.${name.charCodeAt(0)}.${number}`, node: usual }, odd);
  const drivers = lacksDriver ? [] : [{ name: CSI_DRIVER, nodeID: name }];
  const csiNode = object('storage.k8s.io/v1', 'CSINode', nodeNameOf(name), { spec: { drivers } });
  if (api === 'none') {
    const labels = options.role ? { 'node-role.kubernetes.io/control-plane': '' } : {};
    const plain = Object.assign(new PlainCluster(), { objects: [csiNode] });
    plain.node(nodeNameOf(name), merge(node, { group, labels, providerId: `aws:///zone-a/i-${name}` }));
    return { management: [], workload: plain.objects };
  }
  const fleet = Object.assign(new Fleet(api), { management: [], workload: [] });
  fleet.machine(name, { ...own, ...options, node: isRunning && node });
  if (isRunning) fleet.add(csiNode);
  // The builders date their conditions in the past.
  const dated = (objects: Raw[]): Raw[] =>
    options.created ? JSON.parse(JSON.stringify(objects).replace(/\d{4}-[\d-]+T[\d:]+Z/g, options.created)) : objects;
  return { management: dated(fleet.management), workload: dated(fleet.workload) };
}
