import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mayRunOn } from '../../src/analysis/placement.ts';
import { clusterNodeOf } from '../../src/analysis/pods.ts';
import { requestsOf } from '../../src/analysis/resources.ts';
import { podsWithoutRoom } from '../../src/plan/preflight/room.ts';
import { survey } from '../../src/reconcile/survey.ts';
import { CONTAINERS, pod } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { SEED } from '../seed.ts';
import { requestFor, sourceOf } from './support/offline.ts';

const asking = (cpu, spec = {}) => ({
  spec: { containers: [{ ...CONTAINERS[0], resources: { requests: { cpu: String(cpu) } } }], ...spec },
});

/** Workers `w0`, `w1` and so on, of 4 cores each, with one pod. The control plane takes none. */
async function hostsWith(pods, labels = []) {
  const fleet = new Fleet('v1beta2');
  fleet.change('Node', 'cp-0-node', { spec: { unschedulable: true } });
  pods.forEach((options, index) => {
    fleet.machine(`w${index}`, { node: { labels: labels[index] } });
    fleet.add(pod(`p${index}`, `w${index}-node`, options));
  });
  const { members } = await survey(sourceOf(fleet), requestFor(), { focus: 'all' });
  return pods.map((_, index) => {
    const { cluster, machine } = members.find((member) => member.machine.name === `w${index}`);
    return clusterNodeOf(cluster, machine);
  });
}

const podsOf = ({ workload, node }) => workload.pods.get(node.name).value;
const homeless = (host, earlier = []) =>
  podsWithoutRoom(host, podsOf(host), earlier).map(({ metadata }) => metadata.name);

test('a batch is judged as if its earlier Machines were gone, whatever was asked before', async () => {
  const [a, b, c] = await hostsWith([2, 2, 2].map((cpu) => asking(cpu)));
  expect([homeless(a), homeless(b), homeless(c)]).toEqual([[], [], []]);
  expect(homeless(c, [a, b])).toEqual(expect.arrayContaining(['p2']));
  expect(homeless(b, [a])).toEqual(['p1']);
  expect(homeless(b, [a])).toEqual(['p1']);
  expect(homeless(b)).toEqual([]);
});

test('what a pod requests as a whole replaces what its containers request', () => {
  const spec = { resources: { requests: { cpu: '3' } }, overhead: { cpu: '250m' } };
  expect(requestsOf(pod('a', 'n', asking(1, spec)))).toEqual({ cpu: 3.25, pods: 1 });
});

test('a pod has room exactly when some other Node suits it', async () => {
  const zone = fc.constantFrom('a', 'b', 'c');
  const term = fc.record({
    key: fc.constant('zone'),
    operator: fc.constantFrom('In', 'NotIn'),
    values: fc.array(zone),
  });
  const affinity = fc.array(term, { maxLength: 2 }).map((terms) => ({
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: terms.map((one) => ({ matchExpressions: [one] })),
      },
    },
  }));
  const spec = fc.record({ nodeSelector: fc.record({ zone }), affinity }, { requiredKeys: [] });
  const workers = fc.array(fc.record({ cpu: fc.integer({ min: 1, max: 4 }), zone, spec }), { maxLength: 9 });
  await fc.assert(
    fc.asyncProperty(workers, async (all) => {
      const hosts = await hostsWith(
        all.map((one) => asking(one.cpu, one.spec)),
        all.map((one) => ({ zone: one.zone })),
      );
      const suits = (from, to) =>
        from !== to && all[from].cpu + all[to].cpu <= 4 && mayRunOn(podsOf(hosts[from])[0], hosts[to].node);
      expect(hosts.map((host) => homeless(host).length === 0)).toEqual(
        all.map((_, from) => all.some((_other, to) => suits(from, to))),
      );
    }),
    { seed: SEED, numRuns: 40 },
  );
});
