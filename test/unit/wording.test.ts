import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { doctor, list } from '../../src/reconcile/inspect.ts';
import { saveSnapshot } from '../../src/reconcile/snapshot.ts';
import { openSnapshot } from '../../src/sources/snapshot/open.ts';
import { PLAIN, styleFor } from '../../src/ui/style.ts';
import { historyLines } from '../../src/ui/text/history.ts';
import { reportLines } from '../../src/ui/text/report.ts';
import { resultLines } from '../../src/ui/text/results.ts';
import { treeLines } from '../../src/ui/text/tree.ts';
import { budget, pod } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { machineDeployment } from '../builders/graph.ts';
import { fleetOf } from '../cases/case.ts';
import { CASES } from '../cases/index.ts';
import { scratchFolder } from './snapshot/support.ts';
import { diagnose, requestFor, sourceOf } from './support/offline.ts';

const TERMINAL = styleFor({ isTTY: true, columns: 80 }, { NO_COLOR: '1' });
const screenOf = (report, wide = false) => reportLines(report, PLAIN, wide).join('\n');
const machine = { apiVersion: 'cluster.x-k8s.io/v1beta2', kind: 'Machine', name: 'm' };

/** The source's own terms. `release-guard` and `--dialect` are released names, and stay. */
const OUR_TERMS = /(?<!-)\b(guard|dialect)\b|right instance|record-pool|bookkeeping|provenance|\bbudget [\w-]+\/\w/gi;

test("no finding or preflight uses the source's own terms", { timeout: 60_000 }, async () => {
  const used = new Set<string>();
  for (const one of CASES.filter(({ fires }) => fires)) {
    const report = await diagnose(fleetOf(one, one.apis[0]), { preflight: true, ignoreNotFound: true });
    for (const [term] of screenOf(report, true).matchAll(OUR_TERMS)) used.add(`${one.check}: ${term}`);
  }
  expect([...used]).toEqual([]);
});

test.each(['README.md', 'docs/commands.md', 'docs/checks.md', 'docs/guides/node-maintenance.md'])(
  "%s does not use the source's own terms",
  (page) => {
    expect(readFileSync(join(import.meta.dirname, '..', '..', page), 'utf8').match(OUR_TERMS)).toBeNull();
  },
);

test.each([
  ['that can move', {}],
  ['that is pinned to its Node', { spec: { nodeSelector: { 'kubernetes.io/hostname': 'm-node' } } }],
])('a blocked pod %s is named once', async (_, options) => {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m', { deleting: 'drain' });
  fleet.add(pod('ledger-27nvc', 'm-node', { app: 'ledger', ...options }), budget('ledger'));
  expect(screenOf(await diagnose(fleet)).match(/ledger-27nvc/g)).toHaveLength(1);
});

test('an owner that a Machine holds up is named once', async () => {
  const fleet = new Fleet('v1beta2');
  const sets = { old: { replicas: 0, machines: { m: { deleting: 'drain' as const } } }, new: { machines: { n: {} } } };
  machineDeployment(fleet, 'md', { replicas: 1, sets, status: { upToDateReplicas: 1 } });
  fleet.add(pod('web', 'm-node'), budget('web'));
  expect(screenOf(await diagnose(fleet)).match(/machinedeployment.md/gi)).toHaveLength(1);
});

test("a Machine's steps leave out the hooks that it does not have, unless the output is wide", async () => {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m', { preTerminateHooks: { backup: 'velero' } });
  const report = await diagnose(fleet, { names: ['m'] });
  expect(screenOf(report).match(/pre-\w+ hooks/g)).toEqual(['pre-terminate hooks']);
  expect(screenOf(report, true).match(/pre-\w+ hooks/g)).toEqual(['pre-drain hooks', 'pre-terminate hooks']);
});

test('a version that does not fit beside its owner goes below it', () => {
  const ref = { ...machine, kind: 'MachineDeployment', name: 'shop-general-purpose' };
  const facts = { size: '2 of 3 ready, 2 updated', version: 'v1.33.4 to v1.34.3' };
  expect(treeLines({ ref, state: 'stalled', children: [], healthy: 0, ...facts } as any, TERMINAL, false)).toEqual([
    'MachineDeployment shop-general-purpose  2 of 3 ready, 2 updated  STALLED',
    '   v1.33.4 to v1.34.3',
  ]);
});

test('a terminal is spared the results of a removal only if all of it went to plan', () => {
  const done = { outcome: 'applied', verified: true, risk: 'disruptive', cluster: 'a/b', undo: 'Uncordon it.' };
  const cordon: any = { ...done, action: 'cordon', description: 'Cordon it', subject: machine, target: machine };
  const unverified = { ...cordon, action: 'evict', description: 'Evict it', verified: false };
  const text = (results, style = TERMINAL) => resultLines(results, style, false).join('\n');
  expect(text([cordon])).toBe('');
  expect(text([cordon], PLAIN)).toMatch(/done +Cordon it$/);
  expect(text([cordon, unverified])).toMatch(/done +Cordon it\n +unverified +Evict it$/);
  expect(text([{ ...cordon, check: 'drain-blocked' }])).toMatch(/Undo: Uncordon it\.$/);
});

test.each([
  [
    false,
    /STOP .*\n +Take the snapshot with --all-pods[^]*1 would be refused, 2 cannot be judged without .*--all-pods/,
  ],
  [true, /^(?![^]*--all-pods)[^]*: 2 can be deleted, 1 would be refused\./],
])('a preflight on a snapshot says whether it lacks the pods (--all-pods: %s)', async (allPods, expected) => {
  const fleet = new Fleet('v1beta2');
  for (const name of ['a', 'b']) fleet.machine(name);
  fleet.add(pod('web', 'a-node'));
  const path = scratchFolder();
  await saveSnapshot(sourceOf(fleet) as any, requestFor(), { path, allPods, redact: false, logs: {} });
  const report = await doctor(await openSnapshot(path, process.stdin), requestFor(), { preflight: true });
  expect(screenOf(report)).toMatch(expected);
});

test('list -A fits 80 columns with names as long as Cluster API makes them', async () => {
  const fleet = new Fleet('v1beta2');
  const name = 'payments-production-eu-md-general-7d9c6-x2k4p';
  fleet.machine(name, { deleting: 'drain', node: { status: { nodeInfo: { kubeletVersion: 'v1.33.4+rke2r1' } } } });
  fleet.add(pod('web', `${name}-node`), budget('web'));
  const lines = reportLines(await list(sourceOf(fleet), requestFor()), TERMINAL, false);
  expect(lines.filter(({ length }) => length > 80)).toEqual([]);
  expect(lines.join('\n')).toMatch(/x2k4p .*drain-blocked$/m);
  expect(screenOf(await list(sourceOf(fleet), requestFor()), true)).not.toMatch(OUR_TERMS);
});

test('history fits 80 columns, and words each write', () => {
  const user = 'arn:aws:sts::123456789012:assumed-role/platform/alice';
  const write = { at: 0, cluster: 'default/shop', machine: 'md-0-7d9c6-x2k4p', target: machine, user };
  const history = [
    { ...write, action: 'record-pool', description: 'Record on MachineDeployment md-0 what is under way' },
    { ...write, action: 'cordon', description: 'Cordon Node a' },
    {
      ...write,
      action: 'add-guard',
      description: 'Add a pre-terminate hook that keeps the instance until it is empty',
    },
  ];
  expect(historyLines(history, TERMINAL, false).join('\n').split('\n')).toEqual([
    'md-0-7d9c6-x2k4p  default/shop',
    `by ${user}`,
    '  1970-01-01T00:00:00Z  Cordon Node a',
    '  1970-01-01T00:00:00Z  Add a pre-terminate hook that keeps the instance until',
    '                        it is empty',
    "-o wide also shows 1 write of this plugin's own annotations.",
  ]);
  expect(historyLines(history, PLAIN, false).join('\n')).not.toMatch(/record-pool|guard/);
  expect(historyLines(history, PLAIN, true).join('\n')).toMatch(/record-pool[^]*cordon[^]*add-guard/);
});
