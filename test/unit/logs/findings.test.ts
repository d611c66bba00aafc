import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { known, unread } from '../../../src/model/read.ts';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { saveSnapshot } from '../../../src/reconcile/snapshot.ts';
import { reportJson } from '../../../src/ui/json.ts';
import { reportMarkdown } from '../../../src/ui/markdown.ts';
import { styleFor } from '../../../src/ui/style.ts';
import { reportLines } from '../../../src/ui/text/report.ts';
import { attachment, CCM_TAINT, event, lease, pod, volume } from '../../builders/builtin.ts';
import { EVERY_API, Fleet } from '../../builders/fleet.ts';
import { controllerPod, retriedError, runController } from '../../builders/logs.ts';
import { ago, merge } from '../../builders/object.ts';
import { fleetOf } from '../../cases/case.ts';
import { CASES } from '../../cases/index.ts';
import { fakeProgram } from '../instances/support.ts';
import { read, scratchFolder } from '../snapshot/support.ts';
import { requestFor, sourceOf } from '../support/offline.ts';
import { plantedSecrets } from './planted-secrets.ts';

/** A fleet whose pods' logs are `logOf(pod, options)`. `requests` names each one that was asked for. */
function serving(fleet: Fleet, logOf) {
  const stored = sourceOf(fleet);
  const requests: string[] = [];
  const withLogs = (reader) => ({
    now: () => reader.now(),
    kinds: (group) => reader.kinds(group),
    list: (query) => reader.list(query),
    async subresource(ref, name, options) {
      if (name !== 'log') return reader.subresource(ref, name, options);
      requests.push(`${ref.name}/${options.container}${options.previous ? ' previous' : ''}`);
      const log = await logOf(ref.name, options);
      return typeof log === 'string' ? known(log) : log;
    },
  });
  const source: any = {
    ...stored,
    origin: { type: 'live', context: 'test', server: 'https://example.com' },
    management: withLogs(stored.management),
    workload: async (access) => {
      const reader = await stored.workload(access);
      return reader.read ? known(withLogs(reader.value)) : reader;
    },
  };
  return { source, requests, run: (logs = {}) => doctor(source, requestFor(), { preflight: false, logs }) };
}

function stuck(api: Fleet['name'] = 'kubermatic', stage: 'provisioning' | 'provisioned' = 'provisioning') {
  const fleet = new Fleet(api);
  const machine = fleet.machine('web-1', { stage, created: ago('1h'), since: ago('1h') });
  return { fleet, machine, leader: runController(fleet).metadata.name };
}

const linesIn = ({ findings }) => findings.flatMap(({ logs }) => logs?.excerpts.map(({ message }) => message) ?? []);
const screenOf = (report, wide = false) =>
  reportLines(report, styleFor({ columns: 200 } as any, {}), wide, {}).join('\n');

test.each(EVERY_API)("a stuck Machine quotes its controller's leader (%s)", async (api) => {
  const { fleet, leader } = stuck(api);
  const { run, requests } = serving(fleet, () => retriedError('web-1', 'vCPU quota exceeded'));
  const report = await run();
  expect(requests).toEqual([`${leader}/manager`]);
  expect(reportJson(report).findings[0]).toMatchObject({
    logs: [{ text: 'vCPU quota exceeded', count: 3, first: ago('15m'), last: ago('1m') }],
    advice: expect.stringMatching(/^Raise the quota/),
  });
  expect(screenOf(report)).toContain(
    `The log of ${leader} says, 3 times in 14m, last 1m ago:\n    "vCPU quota exceeded"`,
  );
});

test.each(EVERY_API)('a healthy fleet reads no log, nor does a Machine that is only young (%s)', async (api) => {
  const fleet = new Fleet(api);
  fleet.machine('web-1', { stage: 'provisioning', created: ago('1m'), since: ago('1m') });
  runController(fleet);
  const { run, requests } = serving(fleet, () => retriedError('web-1', 'boom'));
  expect([(await run()).findings, requests]).toEqual([[], []]);
});

test("an eviction that fails only in the controller's log is quoted, without a neighbour's", async () => {
  const fleet = new Fleet('karpenter');
  for (const name of ['a', 'b']) fleet.machine(name, { deleting: 'drain' });
  fleet.add(pod('batch-1', 'a-node'), pod('batch-10', 'b-node'));
  runController(fleet);
  const denial = (name: string) => `ValidatingAdmissionPolicy '${name}' with binding 'all' denied request: not now`;
  const { run } = serving(
    fleet,
    () => retriedError('batch-1', denial('one')) + retriedError('batch-10', denial('ten')),
  );
  const report = await run();
  expect(linesIn(report)).toEqual([denial('one'), denial('ten')]);
  expect(screenOf(report)).toMatch(/What to do: Meet the rule[^]*2 problems, which need a person/);
});

test('advice to read a boot log says that --check-instances does so', async () => {
  const { findings } = await serving(stuck('karpenter', 'provisioned').fleet, () => '').run();
  expect(findings[0].advice).toMatch(/boot log.*--check-instances/);
});

test('--no-logs reads none', async () => {
  const { run, requests } = serving(stuck().fleet, () => '');
  expect([(await run({ isOff: true })).findings.length, requests]).toEqual([1, []]);
});

test('a log is read once for 5,000 stuck Machines, which are told apart by their errors', async () => {
  const { fleet } = stuck();
  const names = Array.from({ length: 5000 }, (_, index) => `web-${index + 1}`);
  for (const name of names.slice(1)) fleet.machine(name, { stage: 'provisioning', created: ago('1h') });
  const log = names.map((name, index) => retriedError(name, index < 4000 ? 'no image' : 'no subnet', [ago('1m')]));
  const { run, requests } = serving(fleet, () => log.join(''));
  const report = await run({ timeoutMs: 0 });
  expect(requests).toHaveLength(1);
  expect(report.findings.map((one) => [linesIn({ findings: [one] }), one.standsFor.length]).sort()).toEqual([
    [['no image'], 4000],
    [['no subnet'], 1000],
  ]);
}, 60_000);

test.each([
  [
    'forbidden',
    () => unread('forbidden', 'forbidden: needs get on pods/log'),
    /Could not read .*needs get on pods\/log/,
  ],
  ['silent', () => new Promise(() => {}), /Could not read .*--log-timeout/],
  [
    'binary',
    () => Buffer.from(Array.from({ length: 9999 }, (_, at) => (at * 7919) % 256)).toString(),
    /nothing about it/,
  ],
  ['empty', () => '', /nothing about it in the last 0 lines/],
])('a log that is %s changes no finding', async (_, logOf, says) => {
  const { run } = serving(stuck().fleet, logOf);
  const [report, without] = [await run({ timeoutMs: 200 }), await run({ isOff: true })];
  const verdictOf = ({ findings, blindSpots }) => [
    findings.map(({ id, severity, actions }) => [id, severity, actions]),
    blindSpots,
  ];
  expect(verdictOf(report)).toEqual(verdictOf(without));
  expect(screenOf(report)).toMatch(says);
});

describe('whose log is read', () => {
  test.each([
    ['csi-plugin-down', /^disk-csi-node-/],
    ['machine-unhealthy', /^kube-scheduler-/],
  ])('that of the pod which %s finds unwell', async (check, name) => {
    const told = [];
    for (const one of CASES.filter((other) => other.check === check && other.fires)) {
      const fleet = fleetOf(one, one.apis[0]);
      if (check === 'machine-unhealthy') {
        fleet.add(pod('kube-scheduler-m-node', 'm-node', { namespace: 'kube-system', ready: false }));
      }
      for (const { kind, spec, status } of fleet.workload) {
        if (kind !== 'Pod' || status.conditions[0].status === 'True') continue;
        status.containerStatuses = [{ name: spec.containers[0].name, ready: false, restartCount: 5 }];
      }
      const { findings } = await serving(fleet, () => 'panic: no socket').run();
      told.push(...findings.flatMap(({ logs }) => logs?.excerpts ?? []).map(({ log }) => log.name));
    }
    expect(told).toContainEqual(expect.stringMatching(name));
  });

  test("a crashed controller's previous one", async () => {
    const fleet = new Fleet('openshift');
    const crashed = { name: 'manager', ready: false, restartCount: 9, state: { running: {} } };
    runController(fleet, { downSince: ago('1h'), status: { containerStatuses: [crashed] } });
    const { run } = serving(fleet, (_, { previous }) => (previous ? 'starting\npanic: no region' : 'starting'));
    expect(linesIn(await run())).toEqual(['panic: no region']);
  });

  test("the end of a stopped autoscaler's", async () => {
    const said = [];
    for (const one of CASES.filter(({ check, fires }) => check === 'autoscaler-stopped' && fires)) {
      const fleet = fleetOf(one, one.apis[0]);
      fleet.add(controllerPod('cluster-autoscaler', 'kube-system', 'zzzzz'));
      const line = `${ago('1m')} E0115 00:00:00.000000 1 static_autoscaler.go:380] Failed to refresh: ExpiredToken\n`;
      const { run } = serving(fleet, (name) => (name.startsWith('cluster-autoscaler') ? line : ''));
      const { findings } = await run();
      const [finding] = findings.filter(({ check, onceRead }) => check === one.check && onceRead);
      if (finding) said.push([...linesIn({ findings: [finding] }), finding.advice.split('.')[0]].join(': '));
    }
    expect(said.length).toBeGreaterThan(1);
    expect(new Set(said)).toEqual(new Set(['Failed to refresh: ExpiredToken: Renew or correct the credentials']));
  });

  test("the cloud controller's, whose Lease names a Node", async () => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('web-1', { node: { taints: [CCM_TAINT] } });
    const name = 'cloud-controller-manager';
    fleet.add(
      merge(lease('kube-system', name), { spec: { holderIdentity: 'cp-1_1b4e28ba' } }),
      ...['cp-0', 'cp-1'].map((node) => pod(`${name}-on-${node}`, node, { namespace: 'kube-system' })),
    );
    const { run, requests } = serving(fleet, () => retriedError('web-1-node', 'instance not found'));
    expect([linesIn(await run()), requests]).toEqual([['instance not found'], [`${name}-on-cp-1/main`]]);
  });

  test("the attacher's and its driver's", async () => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('web-1', { deleting: 'detach' });
    fleet.add(
      volume('pv-1', 'data'),
      attachment('pv-1', 'web-1-node', { deleted: ago('20m'), finalizers: ['external-attacher/disk'] }),
      controllerPod('disk-csi', 'kube-system', 'bbbbb', ['csi-attacher', 'csi-resizer', 'plugin']),
    );
    const line = `I0115 11:59:00.000000 1 csi_handler.go:234] Error processing "csi-pv-1": failed to detach: locked`;
    const { run, requests } = serving(fleet, () => line);
    const report = await run();
    expect(linesIn(report)).toEqual([expect.stringContaining('failed to detach: locked')]);
    expect(screenOf(report)).toMatch(/has recorded no result[^]*Fix what the log reports/);
    expect(requests).toEqual(['disk-csi-5d8f7c-bbbbb/csi-attacher', 'disk-csi-5d8f7c-bbbbb/plugin']);
  });
});

describe('console output', () => {
  const OUTPUT =
    'cloud-init[9]: E: Unable to locate package kubelet\ncloud-init[9]: Failed to run module scripts_user\n';
  const UUID = 'a6d03a81-2881-404a-a7a7-be5bc85353d0';
  const VM = `/subscriptions/${UUID}/resourcegroups/shop/providers/microsoft.compute/virtualmachines/web-1`;
  const unjoined = (providerId: string, amount = 1) => {
    const fleet = new Fleet('v1beta2');
    for (let index = 0; index < amount; index++) {
      fleet.machine(`web-${index}`, {
        stage: 'provisioned',
        created: ago('1h'),
        providerId: providerId + (index || ''),
      });
    }
    return serving(fleet, () => '');
  };

  test.each([
    [
      'aws',
      'aws:///eu-north-1a/i-0a',
      { Output: OUTPUT },
      /^ec2 get-console-output --region eu-north-1 .*i-0a --latest$/,
    ],
    [
      'az',
      `azure://${VM}`,
      'cat <<EOF\n' + JSON.stringify(OUTPUT) + '\nEOF',
      /^vm boot-diagnostics get-boot-log --ids .*web-1 /,
    ],
    [
      'gcloud',
      'gce://shop/zone-a/web-1',
      `echo '${OUTPUT}'`,
      /get-serial-port-output web-1 --zone zone-a --project shop/,
    ],
    ['openstack', `openstack:///${UUID}`, `echo '${OUTPUT}'`, new RegExp(`^console log show ${UUID}$`)],
  ])('%s prints it', async (name, providerId, body, call) => {
    const program = fakeProgram(name, body);
    const report = await unjoined(providerId).run({ useCloudClis: true, timeoutMs: 0 });
    expect(linesIn(report)[0]).toBe('E: Unable to locate package kubelet');
    expect(program.calls()).toEqual([expect.stringMatching(call)]);
  });

  test('--console-command is run for a few of many Machines, and no CLI is without --check-instances', async () => {
    const program = fakeProgram('aws', `echo '${OUTPUT}'`);
    const { run } = unjoined('aws:///eu-north-1a/i-0a', 20);
    expect([linesIn(await run()), program.calls()]).toEqual([[], []]);
    const report = await run({ consoleCommand: program.path, timeoutMs: 0 });
    expect([report.findings.length, linesIn(report)[0]]).toEqual([1, 'E: Unable to locate package kubelet']);
    expect(program.calls()).toHaveLength(8);
  });

  test.each([
    ['never ends', 'exec yes', 0, /printed more than 8 MiB/],
    ['never answers', 'exec sleep 60', 200, /--log-timeout/],
    ['fails', 'echo "denied, password=hunter2" >&2; exit 1', 0, /denied, password=\*\*\*/],
  ])('a program that %s is a note', async (_, body, timeoutMs, note) => {
    const { path } = fakeProgram('console', body);
    const { notes, blindSpots } = await unjoined('metal://1').run({ consoleCommand: path, timeoutMs });
    expect([notes, blindSpots]).toEqual([[{ text: expect.stringMatching(note) }], []]);
  });
});

test('no finding sends the operator to a log that was read', async () => {
  const told = new Set<string>();
  let explained = 0;
  for (const one of CASES.filter(({ fires }) => fires)) {
    const fleet = fleetOf(one, one.apis[0]);
    const { source } = serving(fleet, () => '');
    const log = { side: 'management', name: 'manager' };
    source.savedLogs = ({ logRoles }) => ({
      excerpts: [],
      searched: logRoles.map((role) => ({ role, log, lines: 1 })),
    });
    const { findings } = await doctor(source, requestFor(), { preflight: false });
    for (const { check, advice, command, logs, severity } of findings.filter(({ check }) => check === one.check)) {
      explained += Number(logs !== undefined);
      const text = `${advice.replace('The log shows no failure.', '')} ${command}`;
      // Nothing in the cluster points to the first three, and a host's logs take nodes/proxy.
      const isOutOfReach =
        /runtime extension|operator's log|a new instance before the autoscaler|kubelet's log|on the host/;
      if (/\blogs?\b(?!, emptyDir)/.test(text) && !isOutOfReach.test(text) && severity !== 'info') {
        told.add(`${check}: ${text}`);
      }
    }
  }
  expect([...told]).toEqual([]);
  expect(explained).toBeGreaterThan(40);
}, 60_000);

async function saved(source, redact: boolean) {
  const path = scratchFolder();
  await saveSnapshot(source, requestFor(), { path, allPods: false, redact, logs: { timeoutMs: 0 } });
  const files = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.json'));
  return { path, content: files.map((file) => readFileSync(join(path, file), 'utf8')).join() };
}

test('a snapshot keeps the chosen lines and no others, and --redact covers them', async () => {
  const log = retriedError('web-1', 'quota exceeded in project initech') + retriedError('cp-0', 'unrelated');
  const { source, run } = serving(stuck().fleet, () => log);
  const [plain, redacted] = [await saved(source, false), await saved(source, true)];
  expect(plain.content).not.toContain('unrelated');
  expect(reportJson(await read(plain.path)).findings[0].logs).toEqual(reportJson(await run()).findings[0].logs);
  expect(redacted.content).not.toContain('initech');
  expect(linesIn(await read(redacted.path))).toEqual([expect.stringMatching(/^quota exceeded in project \w+$/)]);
});

test('no secret in a log, a console, a status or an Event reaches a report or a snapshot', async () => {
  await fc.assert(
    fc.asyncProperty(plantedSecrets, fc.constantFrom(...EVERY_API), async (planted, api) => {
      const fleet = new Fleet(api);
      runController(fleet);
      const errors = new Map<string, string>();
      for (const [index, { text }] of planted.entries()) {
        const error = `failed in form ${'x'.repeat(index + 1)}: ${text}`;
        const machine = fleet.machine(`web-${index}`, { stage: 'provisioning', created: ago('1h'), error });
        fleet.manage(event(machine, 'Failed', error));
        fleet.machine(`db-${index}`, { stage: 'provisioned', created: ago('1h') });
        errors.set(`web-${index}`, error).set(`db-${index}`, error);
      }
      const { source, run } = serving(fleet, () =>
        [...errors].map(([name, error]) => retriedError(name, error)).join(''),
      );
      source.dumpedLogs = { containers: [], console: async (name) => known(errors.get(name)) };
      const report = await run({ timeoutMs: 0 });
      expect(linesIn(report).length).toBeGreaterThanOrEqual(planted.length);
      const outputs = [
        JSON.stringify(report),
        screenOf(report, true),
        reportMarkdown(report),
        (await saved(source, false)).content,
      ].join();
      expect(planted.filter(({ secret }) => outputs.includes(secret.slice(-8)))).toEqual([]);
    }),
    { numRuns: 4, endOnFailure: true },
  );
}, 60_000);
