import { describe, expect, test } from 'vitest';
import { findTargets } from '../../../src/reconcile/operations/remove/targets.ts';
import { survey } from '../../../src/reconcile/survey.ts';
import { Fleet } from '../../builders/fleet.ts';
import { EKS_GROUP, PlainCluster } from '../../builders/plain.ts';
import { requestFor, sourceOf } from '../support/offline.ts';

const names = (hosts) => hosts.map(({ node }) => node.name);
const cluster = () =>
  new PlainCluster()
    .node('a', { group: 'web', labels: { disk: 'ssd' } })
    .node('b', { group: 'web' })
    .node('fargate-1', { labels: { 'eks.amazonaws.com/compute-type': 'fargate' } });
const select = (selection) => survey(cluster().source(), requestFor(selection));

describe('without a Machine API', () => {
  test.each([
    [{}, ['a', 'b', 'ok']],
    [{ names: ['a', 'node/a', 'ok'] }, ['a', 'ok']],
    [{ names: ['nodegroup/web'] }, ['a', 'b']],
    [{ names: ['nodepool/web'] }, ['a', 'b']],
    [{ labels: 'disk=ssd' }, ['a']],
    [{ names: ['ng/web'], labels: '!disk' }, ['b']],
  ])('%j selects %j', async (selection, expected) => {
    const seen = await select(selection);
    expect(names(seen.nodes)).toEqual(expected);
    expect(seen.matchesNothing).toBe(false);
  });

  test('a virtual Node is kept apart, even when it is named', async () => {
    const seen = await select({ names: ['fargate-1'] });
    expect([names(seen.nodes), names(seen.virtualNodes)]).toEqual([[], ['fargate-1']]);
  });

  test.each(['web', 'nodegroup/wbe'])('%s is not found, and the error lists the groups', async (name) => {
    await expect(select({ names: [name] })).rejects.toMatchObject({
      hint: 'The node groups are nodegroup/system and nodegroup/web.',
    });
  });

  test('--cluster-name takes the end of a context that is an ARN', async () => {
    const origin = { type: 'live', context: 'arn:aws:eks:eu-west-1:1:cluster/prod', server: '' } as const;
    const seen = await survey({ ...cluster().source(), origin }, requestFor({ clusterNames: ['prod'] }));
    expect(seen.nodes).toHaveLength(3);
  });

  test('a selector that matches nothing says so', async () => {
    const { notes } = await select({ labels: 'disk=tape' });
    expect(notes[0].text).toMatch(/^No Node matches the selector/);
  });
});

test('beside a Machine API, a Node with a Machine and an orphan are not among the Nodes without one', async () => {
  const fleet = new Fleet('karpenter');
  fleet.orphan('left');
  fleet.node('managed', { labels: { [EKS_GROUP]: 'system' } });
  for (const selection of [{}, { names: ['nodegroup/system'] }, { names: ['managed', 'left', 'cp-0-node'] }]) {
    expect(names((await survey(sourceOf(fleet), requestFor(selection))).nodes)).toEqual(['managed']);
  }
});

describe('a selector that matches no Machine, as after a delete that has finished', () => {
  const labels = 'zone=a';
  const besideMachines = () => {
    const fleet = new Fleet('karpenter');
    fleet.node('managed', { labels: { [EKS_GROUP]: 'system', zone: 'a' } });
    return sourceOf(fleet);
  };
  const withoutMachineApi = () => new PlainCluster().node('managed', { labels: { zone: 'a' } }).source();

  test.each([
    ['delete', besideMachines, { labels }, []],
    ['delete', besideMachines, { labels, names: ['nodegroup/system'] }, ['managed']],
    ['delete', withoutMachineApi, { labels }, ['managed']],
    ['drain', besideMachines, { labels }, ['managed']],
  ])('%s takes the Nodes that it should (%#)', async (type, open, selection, expected) => {
    const [source, request, notes] = [open(), requestFor(selection), []];
    const runner = {
      survey: (asked) => survey(source, { ...request, selection: asked }),
      deadline: { within: (work) => work() },
      note: (text) => notes.push(text),
    };
    const { targets } = await findTargets(runner as any, { source, request } as any, { type, options: {} } as any);
    expect(targets.map(({ subject }) => subject.name)).toEqual(expected);
    expect(notes).toEqual(expected.length > 0 ? [] : [expect.stringMatching(/^No Machine matches.*managed/)]);
  });
});
