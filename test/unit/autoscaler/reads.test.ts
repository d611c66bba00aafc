import { expect, test } from 'vitest';
import { KINDS } from '../../../src/model/kinds.ts';
import { known, unread } from '../../../src/model/read.ts';
import { exitCodeOf } from '../../../src/model/report.ts';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { track } from '../../../src/reconcile/watch/tracked-source.ts';
import { trim } from '../../../src/sources/trim.ts';
import { statusMap } from '../../builders/autoscaler.ts';
import { pod } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import { ago, NOW, type Raw } from '../../builders/object.ts';
import { requestFor, sourceOf } from '../support/offline.ts';

function autoscaled(answer: (query: Raw) => unknown) {
  const fleet = new Fleet('kubermatic');
  fleet.machine('m', { node: { labels: { pool: 'bulk' } } });
  fleet.add(statusMap([{ name: 'bulk' }]), pod('bare', 'm-node', { app: null }));
  const source: Raw = sourceOf(fleet);
  const list = source.management.list.bind(source.management);
  source.management.list = async (query: Raw) => answer(query) ?? list(query);
  return (names: string[] = []) => doctor(source as any, requestFor({ names }), { preflight: false });
}

test('a healthy cluster pays one request, and a Node that a pod keeps no list of all pods', async () => {
  const asked: Raw[] = [];
  const run = autoscaled((query) => void asked.push(query));
  await run();
  const ofKind = (...kinds: unknown[]) => asked.filter(({ kind }) => kinds.includes(kind));
  expect(ofKind(KINDS.configMap, KINDS.pod).map(({ name }) => name)).toEqual(['cluster-autoscaler-status']);
  expect(ofKind(KINDS.event).filter(({ fields }) => /=(Node|Pod|ConfigMap)\b/.test(fields))).toEqual([]);
  expect((await run(['m'])).scaleDowns[0].verdict).toBe('kept');
  expect(ofKind(KINDS.pod).map(({ fields }) => fields)).toEqual(['spec.nodeName=m-node']);
});

test.each([
  ['forbidden', 0, true],
  ['uncollected', 0, false],
  ['failed', 4, false],
] as const)('a status that is %s gives exit code %i', async (cause, exitCode, hasNote) => {
  const report = await autoscaled(({ kind }) => (kind === KINDS.configMap ? unread(cause, 'no') : undefined))();
  expect(exitCodeOf(report, 'warning')).toBe(exitCode);
  expect(report.notes.some(({ text }) => /Not checked.*autoscaler/.test(text))).toBe(hasNote);
});

test('watch takes a rewritten status for a change only if more than its time is new, it is silenced, or it has turned stale', async () => {
  let [map, now] = [statusMap([{ name: 'bulk' }], { at: ago('15s') }), Date.parse(NOW)];
  const management = { now: () => now, list: async () => known([trim(map, 'v1', 'ConfigMap')]) };
  const tracked = track({ management } as any, { ignoreRenewals: true });
  await tracked.source.management.list({ kind: KINDS.configMap });
  map = statusMap([{ name: 'bulk' }]);
  expect(await tracked.hasChanged()).toBe(false);
  map.metadata.annotations = { 'cluster-autoscaler.kubernetes.io/last-updated': NOW };
  expect(await tracked.hasChanged()).toBe(false);
  map.metadata.annotations['kubectl-machine/silence.all.1a2b3c4d'] = '{}';
  expect(await tracked.hasChanged()).toBe(true);
  map = statusMap([{ name: 'bulk', scaleUp: 'Backoff' }]);
  expect(await tracked.hasChanged()).toBe(true);
  [map, now] = [statusMap([{ name: 'bulk' }]), now + 600_000];
  expect(await tracked.hasChanged()).toBe(true);
});
