import { expect, test } from 'vitest';
import { clusterNodesOf } from '../../src/analysis/cluster-node.ts';
import { podsLeft } from '../../src/analysis/pods.ts';
import { writeRecord } from '../../src/model/records.ts';
import { survey } from '../../src/reconcile/survey.ts';
import { pod } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { ago, type Raw } from '../builders/object.ts';
import { requestFor, sourceOf } from './support/offline.ts';

async function nodesOf(fleet: Fleet) {
  const { fleet: seen } = await survey(sourceOf(fleet), requestFor(), { focus: 'all' });
  return new Map(clusterNodesOf(seen.clusters[0]).map((one) => [one.node.name, one]));
}

test('a Node says who drains it and since when, with or without a Machine', async () => {
  const fleet = new Fleet('v1beta2');
  const ours = { cordoned: true, annotations: writeRecord('cordoned', { at: ago('5m') }) };
  fleet.machine('deleting', { deleting: 'drain' });
  fleet.machine('drained', { node: ours });
  fleet.machine('cordoned', { node: { cordoned: true } });
  fleet.node('plain', ours);
  const nodes = [...(await nodesOf(fleet))].map(([name, { machine, drain }]) => [
    name,
    machine?.name,
    drain?.by,
    drain?.since,
  ]);
  expect(nodes).toEqual([
    ['cordoned-node', 'cordoned', undefined, undefined],
    ['cp-0-node', 'cp-0', undefined, undefined],
    ['deleting-node', 'deleting', 'machine controller', Date.parse(ago('20m'))],
    ['drained-node', 'drained', 'plugin', Date.parse(ago('5m'))],
    ['plain', undefined, 'plugin', Date.parse(ago('5m'))],
  ]);
});

test("a machine controller's drain label exempts no pod on a Node without a Machine", async () => {
  const fleet = new Fleet('v1beta2');
  fleet.node('plain');
  const labels = { 'cluster.x-k8s.io/drain': 'skip' };
  fleet.add(pod('a', 'cp-0-node', { labels }), pod('b', 'plain', { labels }));
  const left = [...(await nodesOf(fleet)).values()].map((one) => (podsLeft(one) as Raw).value.length);
  expect(left).toEqual([0, 1]);
});
