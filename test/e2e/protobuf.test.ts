import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../../src/kube/client.ts';
import { loadTarget } from '../../src/kube/kubeconfig.ts';
import { KINDS } from '../../src/model/kinds.ts';
import { LiveApi } from '../../src/sources/live/live-api.ts';
import { node } from '../builders/builtin.ts';
import { condition, merge } from '../builders/object.ts';
import { startFleet } from '../lab/fixture.ts';

async function setUp(user = {}) {
  const fleet = await startFleet('kubermatic', { controller: false });
  const target = loadTarget({ kubeconfig: fleet.server.kubeconfig });
  const options = { userAgent: 'test', log: undefined, requestTimeoutMs: 20_000 };
  const client = new Client({ ...target, user: { ...target.user, ...user } }, options);
  onTestFinished(() => client.transport.close());
  return { server: fleet.server.api, api: new LiveApi(client) };
}

test('a Node that is listed as protobuf equals the one that is read as JSON', async () => {
  const { server, api } = await setUp();
  const at = '2026-01-02T03:04:05Z';
  const full = merge(node('full', { providerId: 'aws:///a/i-1', ip: '10.0.0.1' }), {
    metadata: {
      labels: { empty: '', constructor: 'x' },
      finalizers: ['example.com/hold'],
      ownerReferences: [{ apiVersion: 'v1', kind: 'Thing', name: 'a', uid: 'u', controller: false }],
    },
    spec: {
      taints: [
        { key: 'a', effect: 'NoSchedule' },
        { key: 'b', value: 'c', effect: 'NoExecute', timeAdded: at },
      ],
    },
    status: {
      conditions: [
        { ...condition('Ready', false, { reason: 'Why', message: 'größer "als" 🙂' }), lastHeartbeatTime: at },
      ],
      images: [{ names: ['example.com/app:v1'], sizeBytes: 5e9 }],
      nodeInfo: { kubeletVersion: 'v1.34.3' },
      volumesAttached: [{ name: 'kubernetes.io/csi/a^b', devicePath: '' }],
      volumesInUse: ['kubernetes.io/csi/a^b'],
    },
  });
  const bare = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'bare' } };
  await Promise.all([full, bare].map((one) => server.create(one)));
  await server.patch(full, { spec: { unschedulable: true } });
  await server.delete(full);

  const { value: listed } = (await api.list({ kind: KINDS.node })) as any;
  for (const name of ['full', 'bare']) {
    const { value: read } = (await api.list({ kind: KINDS.node, name })) as any;
    expect(listed.filter(({ metadata }) => metadata.name === name)).toStrictEqual(read);
  }
  expect(listed.find(({ metadata }) => metadata.name === 'full').metadata.managedFields).toHaveLength(1);
  expect(await api.list({ kind: KINDS.node, labels: 'nobody=has' })).toEqual({ read: true, value: [] });
  await server.patch(full, { metadata: { finalizers: null } });
  await server.delete(bare);
});

test('a refusal that comes as protobuf still names the rule', async () => {
  const { api } = await setUp({ as: 'nobody' });
  expect(await api.list({ kind: KINDS.node })).toMatchObject({ reason: 'forbidden: needs list on nodes cluster-wide' });
});
