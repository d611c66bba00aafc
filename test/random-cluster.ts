import { clusterNodeOf } from '../src/analysis/cluster-node.ts';
import { forecastMoves } from '../src/analysis/room/forecast.ts';
import { survey } from '../src/reconcile/survey.ts';
import { node, pod, volume } from './builders/builtin.ts';
import { Fleet } from './builders/fleet.ts';
import { merge, namespaced, object, type Raw } from './builders/object.ts';
import { asking, awayFrom, beside, csiNode, HOSTNAME, nodesWith, spread, term, ZONE } from './builders/scheduling.ts';
import { seeded } from './random.ts';
import { requestFor, sourceOf } from './unit/support/offline.ts';

export const CORDON = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
const NOT_READY = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };
const DEDICATED = { key: 'dedicated', value: 'batch', effect: 'NoSchedule' };
const GPU = 'example.com/gpu';

export const NAMESPACES = ['red', 'blue'].map((team) => object('v1', 'Namespace', team, {}, { labels: { team } }));

/** A few Nodes, and applications with every kind of constraint. The Nodes in `leaving` are drained in that order. */
export function randomCluster(seed: number) {
  const random = seeded(seed);
  const chance = (probability: number) => random() < probability;
  const pick = <T>(...choices: T[]) => choices[Math.floor(random() * choices.length)];
  const some = <T>(amount: number, make: (index: number) => T) =>
    Array.from({ length: amount }, (_, index) => make(index));
  const zones = ['a', 'b', 'c'].slice(0, pick(2, 3));
  const drained = pick(1, 1, 2);

  const nodes = some(drained + pick(2, 3, 4, 5), (index) => {
    const state =
      index < drained || chance(0.75)
        ? {}
        : pick<Raw>(
            { cordoned: true, taints: [CORDON] },
            { ready: false, taints: [NOT_READY] },
            { taints: [DEDICATED] },
          );
    const allocatable = {
      cpu: pick('2', '4', '8'),
      memory: pick('4Gi', '16Gi'),
      pods: pick('4', '110', '110'),
      [GPU]: pick('0', '2'),
    };
    const labels = { [ZONE]: chance(0.95) ? pick(...zones) : null, disk: pick('ssd', 'ssd', 'hdd') };
    return node(`s${seed}-n${index}`, { ...state, labels, status: { allocatable } });
  });
  const names = nodes.map(({ metadata }) => metadata.name);
  const apps = some(pick(3, 4, 5), (index) => `app${index}`);

  const scope = () =>
    pick<Raw>(
      {},
      {},
      { namespaces: ['red'] },
      { namespaceSelector: {} },
      { namespaceSelector: { matchLabels: { team: 'blue' } } },
      { matchLabelKeys: ['revision'] },
      { mismatchLabelKeys: ['revision'] },
    );
  const policy = () =>
    pick<Raw>(
      {},
      {},
      { maxSkew: 2 },
      { minDomains: 3 },
      { nodeTaintsPolicy: 'Honor' },
      { nodeAffinityPolicy: 'Ignore' },
      { matchLabelKeys: ['revision'] },
    );
  const key = () => pick(HOSTNAME, ZONE);
  const helper = (name: string, more: Raw = {}) => ({
    ...asking({ cpu: pick('300m', '1') }).containers[0],
    name,
    ...more,
  });

  function specOf(app: string): Raw {
    const requests = { cpu: pick('100m', '250m', '500m', '1', '1500m'), memory: pick('128Mi', '512Mi', '2Gi') };
    const gpus = chance(0.1) ? { [GPU]: '1' } : {};
    const container = {
      resources: { requests: { ...requests, ...gpus }, limits: gpus },
      ports: chance(0.12) ? [{ containerPort: 80, hostPort: 80, protocol: pick('TCP', 'TCP', 'UDP') }] : undefined,
    };
    // A preference changes how the scheduler packs, which must not matter to a pod that is said to move.
    const preference = { weight: 100, preference: nodesWith(HOSTNAME, pick(...names)).nodeSelectorTerms[0] };
    return [
      chance(0.6) && { affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [preference] } } },
      chance(0.1) && {
        affinity: {
          nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: nodesWith(ZONE, 'a', pick(...zones)) },
        },
      },
      chance(0.1) && { nodeSelector: { disk: 'ssd' } },
      chance(0.3) && { tolerations: [DEDICATED] },
      chance(0.15) && { initContainers: [helper('sidecar', { restartPolicy: 'Always' }), helper('setup')] },
      chance(0.05) && { resources: { requests: { cpu: '3' } } },
      chance(0.3) && awayFrom(term(pick(app, app, pick(...apps)), pick(HOSTNAME, key()), scope())),
      chance(0.12) && beside(term(pick(...apps), pick(ZONE, key()), scope())),
      chance(0.3) &&
        spread(
          ...pick([ZONE], [ZONE], [HOSTNAME], [ZONE, HOSTNAME]).map((one) =>
            term(pick(app, app, app, pick(...apps)), one, policy()),
          ),
        ),
    ].reduce<Raw>((spec, part) => merge(spec, part || {}), asking(requests, container));
  }

  const storage: Raw[] = names.map((name) => csiNode(name, { limit: pick(1, 2, undefined) }));
  function claimFor(name: string, namespace: string, { metadata: { labels } }: Raw) {
    const inZone =
      labels[ZONE] &&
      pick<Raw>(
        { spec: { nodeAffinity: { required: nodesWith(ZONE, labels[ZONE]) } } },
        { labels: { [ZONE]: labels[ZONE] } },
      );
    const local = { spec: { nodeAffinity: { required: nodesWith(HOSTNAME, labels[HOSTNAME]) } } };
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, volumeName: name };
    storage.push(
      volume(name, name, pick({}, {}, inZone || {}, inZone || {}, local), namespace),
      namespaced(
        'v1',
        'PersistentVolumeClaim',
        name,
        { spec },
        { namespace, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
      ),
    );
    return name;
  }

  const pods = apps.flatMap((app) => {
    const [spec, namespace, hasVolume] = [specOf(app), pick('red', 'red', 'blue'), chance(0.2)];
    return some(pick(1, 2, 3, 4), (replica) => {
      const name = `s${seed}-${String(app)}-${replica}`;
      const home = chance(0.15) ? nodes[0] : pick(...nodes);
      const claim = hasVolume ? claimFor(name, namespace, home) : undefined;
      return pod(name, home.metadata.name, { app, namespace, claim, spec, labels: { revision: pick('1', '1', '2') } });
    });
  });
  return { nodes, pods, storage, leaving: names.slice(0, drained), random };
}

/** The objects of a workload cluster, with a Machine for each Node in `leaving`. */
export function fleetOf(objects: Raw[], leaving: string[]) {
  const fleet = new Fleet('v1beta2');
  fleet.change('Machine', 'cp-0', null);
  fleet.workload = [];
  for (const name of leaving) fleet.machine(name, { nodeName: name, node: false });
  const providerOf = ({ metadata }: Raw) => ({ spec: { providerID: `aws:///zone-a/i-${metadata.name}` } });
  fleet.add(...objects.map((one) => (one.kind === 'Node' ? merge(one, providerOf(one)) : one)));
  return fleet;
}

/** For each Node in `leaving`, the verdicts by pod name, with the Nodes before it as the earlier ones of a batch. */
export async function forecastsFor(objects: Raw[], leaving: string[]) {
  const { members } = await survey(sourceOf(fleetOf(objects, leaving)), requestFor(), { focus: 'all' });
  const nodes = leaving.map((name) => {
    const { cluster, machine } = members.find((member) => member.machine.name === name);
    return clusterNodeOf(cluster, machine);
  });
  return nodes.map((one, turn) => {
    const { moves } = forecastMoves(one, nodes.slice(0, turn));
    return new Map(moves.map((move) => [move.pod.metadata.name, move]));
  });
}
