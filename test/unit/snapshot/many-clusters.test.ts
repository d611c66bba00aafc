import { expect, test } from 'vitest';
import { workloadOf } from '../../../src/model/cluster.ts';
import { survey } from '../../../src/reconcile/survey.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { attachment } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import { requestFor } from '../support/offline.ts';
import { folderOf } from './support.ts';

/** A cluster in its own namespace, whose Nodes are `NAMESPACE-0-node` and so on. */
function clusterIn(namespace: string, options = {}) {
  const fleet = new Fleet('v1beta2');
  const api = { ...fleet.api, namespace };
  Object.assign(fleet, { api, management: api.base(namespace), workload: [] });
  for (const index of [0, 1]) fleet.machine(`${namespace}-${index}`, options);
  fleet.add(attachment(`${namespace}-disk`, `${namespace}-0-node`));
  return fleet;
}

async function surveyOf(...fleets: Fleet[]) {
  const items = fleets.flatMap(({ management, workload }) => [...management, ...workload]);
  const folder = folderOf({ 'dump.json': JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }) });
  const { fleet } = await survey(await openSnapshot(folder, undefined), requestFor());
  return fleet.clusters.map(workloadOf).map(({ nodes, attachments }) => ({
    nodes: nodes.map(({ name }) => name),
    attachedTo: [...(attachments as any).value.keys()],
  }));
}

test('in a dump of several clusters, each has its own Nodes and attachments, marked or not', async () => {
  const [a, b] = [clusterIn('a'), clusterIn('b')];
  a.orphan('a-orphan');
  b.change('Node', 'b-1-node', { metadata: { annotations: null } });
  expect(await surveyOf(a, b)).toEqual([
    { nodes: ['a-0-node', 'a-1-node', 'a-orphan'], attachedTo: ['a-0-node'] },
    { nodes: ['b-0-node', 'b-1-node'], attachedTo: ['b-0-node'] },
  ]);
});

test('a Node or an attachment that no cluster claims is hidden from none', async () => {
  const [a, b] = [clusterIn('a'), clusterIn('b')];
  a.node('stray');
  a.add(attachment('lost', 'gone'));
  for (const { nodes, attachedTo } of await surveyOf(a, b)) {
    expect([nodes.includes('stray'), attachedTo.includes('gone')]).toEqual([true, true]);
  }
});
