import { describe, expect, test } from 'vitest';
import { exitCodeOf } from '../../src/model/report.ts';
import { doctor, waitForHandoff, waitUntilClear } from '../../src/reconcile/inspect.ts';
import { PLAIN } from '../../src/ui/style.ts';
import { reportLines } from '../../src/ui/text/report.ts';
import { pod } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { controlPlane, machineDeployment } from '../builders/graph.ts';
import { ago } from '../builders/object.ts';
import { diagnose, requestFor, sourceOf } from './support/offline.ts';

const screenOf = (report, failOn = 'warning') => reportLines({ ...report, failOn }, PLAIN, false).join('\n');

/** A live cluster in which nothing changes. */
function frozen(fleet: Fleet): any {
  const source = { ...sourceOf(fleet), origin: { type: 'live', context: 'test', server: 'https://test' } };
  return { ...source, cache: () => ({ ...source, revision: 0, changedSince: async () => {}, close() {} }) };
}

/** `doctor --wait`, stopped once it has said what it waits for. */
async function waitOnce(fleet: Fleet, selection = {}) {
  const [said, stop] = [[], new AbortController()];
  const progress = (event) => event.type === 'waiting' && [said.push(event), stop.abort()];
  const options = { timeoutMs: 0, operator: { progress, confirm: async () => true } };
  const report = await waitUntilClear(
    frozen(fleet),
    { ...requestFor(selection), signal: stop.signal },
    'warning',
    options,
  );
  return { report, said: said[0] };
}

function inGracePeriod() {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m', { deleting: 'drain', since: ago('1m') });
  fleet.add(pod('web', 'm-node', { deleted: new Date(Date.parse(ago('1m')) + 3_600_000).toISOString() }));
  return fleet;
}

describe('a selector that matches nothing', () => {
  const typo = { labels: 'pool=typo' };

  test('says so, and not that all is well', async () => {
    const screen = screenOf(await diagnose(new Fleet('v1beta2'), typo));
    expect(screen).toMatch(/No Machine matches the selector pool=typo.*\n +kubectl machine list -A --show-labels$/);
    expect(screen).not.toContain('No problems');
  });

  test('passes no gate, unless it may be gone', async () => {
    const fleet = new Fleet('v1beta2');
    const refusal = { exitCode: 1, message: expect.stringContaining('pool=typo') };
    await expect(waitOnce(fleet, typo)).rejects.toMatchObject(refusal);
    await expect(waitForHandoff(frozen(fleet), requestFor(typo), { timeoutMs: 0 } as any)).rejects.toMatchObject(
      refusal,
    );
    expect(exitCodeOf((await waitOnce(fleet, { ...typo, ignoreNotFound: true })).report, 'warning')).toBe(0);
  });
});

describe('--wait', () => {
  test('shows how far a healthy upgrade has come, and names no check', async () => {
    const fleet = new Fleet('v1beta2');
    const young = { created: ago('1m'), since: ago('1m') };
    const machines = { old: { deleting: 'infrastructure', since: ago('1m') }, a: {}, b: {} };
    controlPlane(fleet, { replicas: 3, machines });
    fleet.change('KubeadmControlPlane', 'cp', {
      spec: { version: 'v1.34.3' },
      status: { version: 'v1.33.4', replicas: 4, upToDateReplicas: 2 },
    });
    machineDeployment(fleet, 'md', { machines: { w: {}, new: { stage: 'provisioned', ...young } } });
    fleet.change('MachineDeployment', 'md', { status: { upToDateReplicas: 1 } });
    const { said } = await waitOnce(fleet, { names: ['cluster/shop'] });
    expect(said.text).toBe('upgrading v1.33.4 to v1.34.3: control plane 2 of 3, workers 1 of 2 up to date');
    expect(said.items.sort()).toEqual(['default/new: waiting for a Node', 'default/old: deleting (instance)']);
  });

  test('names the check once something is late', async () => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { stage: 'provisioned' });
    expect((await waitOnce(fleet)).said.items).toEqual(['default/m: never-joined']);
  });
});

describe('the last lines agree with the exit code', () => {
  test.each([[[]], [['m']]])('when time runs out on a wait (names: %j)', async (names) => {
    const screen = screenOf({ ...(await diagnose(inGracePeriod(), { names })), stopped: 'timeout' });
    expect(screen).toMatch(/m is still waiting: 1 pod terminating[^]*Time ran out/);
    expect(screen).not.toMatch(/Nothing is late|No problems/);
  });

  test('when a command stops with no finding left', async () => {
    expect(screenOf({ ...(await diagnose(new Fleet('v1beta2'))), stopped: 'failed' })).toMatch(/\n\nNot finished\.$/);
  });

  test('with --fail-on info', async () => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { annotations: { 'cluster.x-k8s.io/paused': '' } });
    const report = await diagnose(fleet);
    expect([exitCodeOf(report, 'warning'), exitCodeOf(report, 'info')]).toEqual([0, 3]);
    expect(screenOf(report)).toMatch(/No problems found\.$/);
    expect(screenOf(report, 'info')).toMatch(/1 finding of severity info, which --fail-on info counts as failure\.$/);
  });

  test('with --fail-on error', async () => {
    const fleet = new Fleet('v1beta2');
    fleet.orphan('o');
    expect(screenOf(await diagnose(fleet), 'error')).toMatch(/1 problem.* --fail-on error lets warnings pass\.$/);
  });
});

test.each([1000, 600_000])(
  'a wait that no --stuck-after shortens is offered --wait instead (%d ms)',
  async (stuckAfterMs) => {
    const fleet = inGracePeriod();
    const { next, waits } = await doctor(frozen(fleet), requestFor({ stuckAfterMs }), { preflight: false });
    expect([waits.length, next.command]).toEqual([1, 'kubectl machine doctor -A --wait']);
    expect((await diagnose(fleet, { stuckAfterMs })).next).toBeUndefined();
  },
);
