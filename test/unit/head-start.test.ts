import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { mapRead } from '../../src/model/read.ts';
import { doctor } from '../../src/reconcile/inspect.ts';
import { Fleet } from '../builders/fleet.ts';
import { requestFor, sourceOf } from './support/offline.ts';

async function settle() {
  for (let turn = 0; turn < 20; turn++) await setImmediate();
}

/** What happens in which order, when the list of Machines is slow and has to be started so many times. */
async function orderOfReads(starts, selection = {}) {
  const fleet = new Fleet('v1beta2');
  fleet.machine('w0');
  const stored = sourceOf(fleet);
  const order = [];
  const before = (reader, kind, act) => ({
    server: reader.server,
    now: () => reader.now(),
    kinds: (group) => reader.kinds(group),
    subresource: (...asked) => reader.subresource(...asked),
    async list(query) {
      if (query.kind.kind === kind && query.kind.group === (kind === 'Node' ? '' : 'cluster.x-k8s.io')) {
        await act(query);
      }
      return reader.list(query);
    },
  });
  const management = before(stored.management, 'Machine', async ({ onFirstPage }) => {
    for (let start = 0; start < starts; start++) {
      await settle();
      order.push('first page');
      onFirstPage();
    }
    await settle();
    order.push('last page');
  });
  const workload = async (access) =>
    mapRead(await stored.workload(access), (reader) => before(reader, 'Node', () => order.push('Nodes')));
  const source = { origin: { type: 'live' }, defaultNamespace: 'default', management, workload, close() {} };
  await doctor(source as any, requestFor(selection), { preflight: false });
  return order;
}

test('the Nodes are read once, after the first page of Machines and before the last', async () => {
  expect(await orderOfReads(1)).toEqual(['first page', 'Nodes', 'last page']);
});

test('the Nodes are read again when the list of Machines has to start over', async () => {
  expect(await orderOfReads(2)).toEqual(['first page', 'Nodes', 'first page', 'last page', 'Nodes']);
});

test('no cluster is asked early when only some are wanted', async () => {
  const clusterNames = [new Fleet('v1beta2').id.split('/').at(-1)];
  expect(await orderOfReads(1, { clusterNames })).toEqual(['first page', 'last page', 'Nodes']);
});
