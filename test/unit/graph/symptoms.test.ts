import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseAllowance } from '../../../src/model/action.ts';
import { exitCodeOf } from '../../../src/model/report.ts';
import { survey } from '../../../src/reconcile/survey.ts';
import { Ledger } from '../../../src/reconcile/watch/ledger.ts';
import { serveMetrics } from '../../../src/reconcile/watch/metrics.ts';
import { reportJson } from '../../../src/ui/json.ts';
import { budget, deployment, lease, pod } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import { controlPlane, failing, machineDeployment, providerManager } from '../../builders/graph.ts';
import { ago } from '../../builders/object.ts';
import { checkOutput } from '../../schema.ts';
import { diagnose, plan, requestFor, sourceOf } from '../support/offline.ts';

const titles = (findings) => findings.map(({ check, subject }) => `${check} ${subject.name}`);
const stopController = (fleet: Fleet) =>
  fleet.manage(lease('capi-system', 'controller-leader-election-capi', ago('20m')));

function draining({ isStopped = true } = {}) {
  const fleet = new Fleet('v1beta2');
  if (isStopped) stopController(fleet);
  fleet.machine('m', { deleting: 'drain' });
  fleet.add(pod('web', 'm-node'));
  return fleet;
}

describe('a wait', () => {
  function alarm(alarmSince: string, silentSince: string) {
    const fleet = new Fleet('v1beta2');
    const conditions = [
      failing('EtcdClusterHealthy', 'NotHealthy', 'no leader', { lastTransitionTime: ago(alarmSince) }),
    ];
    controlPlane(fleet, {
      conditions,
      machines: { a: { node: { ready: 'Unknown', since: ago(silentSince) } }, b: {} },
    });
    return diagnose(fleet);
  }

  test('excuses no finding that was late before it began', async () => {
    const { findings, waits } = await alarm('3h', '1m');
    expect([titles(findings), titles(waits)]).toEqual([['control-plane-unhealthy cp'], ['node-not-ready a']]);
  });

  test('that began in time takes its symptom with it', async () => {
    const { findings, waits } = await alarm('12m', '5m');
    expect([findings, titles(waits), titles(waits[0].symptoms)]).toEqual([
      [],
      ['node-not-ready a'],
      ['control-plane-unhealthy cp'],
    ]);
    expect(waits[0].symptoms[0].lateAt).toBe(waits[0].lateAt);
  });
});

describe('behind a stopped controller', () => {
  test('the cause has the symptom, and its applications that are down', async () => {
    const fleet = draining();
    fleet.add(deployment('web', { ready: 0 }), budget('web'));
    const { findings } = checkOutput(JSON.parse(JSON.stringify(reportJson(await diagnose(fleet)))));
    const symptoms = [{ check: 'drain-blocked', reason: 'DisruptionBudget', causedBy: findings[0].id }];
    expect(findings).toMatchObject([{ check: 'controller-down', appsDown: [{ name: 'web' }], symptoms }]);
  });

  test('--only finds the symptom, and fails on it', async () => {
    const report = await diagnose(draining(), { checks: ['drain-blocked'] });
    expect(report.findings).toMatchObject([{ check: 'drain-blocked', causedBy: { check: 'controller-down' } }]);
    expect(exitCodeOf(report, 'error')).toBe(3);
  });

  test('repair runs only what --allow names, and says why', async () => {
    const drainIn = async (fleet: Fleet, ...allow: string[]) =>
      (await plan(fleet, { allow: allow.map(parseAllowance) })).results.find(({ action }) => action === 'drain');
    expect(await drainIn(draining({ isStopped: false }))).toMatchObject({ outcome: 'planned' });
    expect(await drainIn(draining())).toMatchObject({
      outcome: 'skipped',
      reason: expect.stringMatching(/controller-down.*--allow drain/),
    });
    expect(await drainIn(draining(), 'drain')).toMatchObject({ outcome: 'planned' });
    expect((await diagnose(draining())).findings[0].symptoms[0].actions[0].command).toContain('--allow drain');
  });

  test("a provider's finalizer can still be removed by name", async () => {
    const fleet = new Fleet('v1beta2');
    providerManager(fleet, 'infrastructure-lab', { downSince: ago('2h') });
    fleet.machine('m', { deleting: 'infrastructure' });
    const [{ names, needsInstanceGone }] = (await diagnose(fleet)).findings[0].symptoms[0].actions;
    const allow = [parseAllowance(`remove-finalizer=${names[0]}`)];
    const { results } = await plan(fleet, { names: ['m'], allow, instancesGone: [needsInstanceGone] });
    expect(results).toMatchObject([{ action: 'remove-finalizer', outcome: 'planned' }]);
  });
});

describe('watch', () => {
  /** The events of each state in turn, once it has lasted. */
  async function eventsOf(...fleets: Fleet[]) {
    const views = await Promise.all(fleets.map((fleet) => survey(sourceOf(fleet), requestFor())));
    const [ledger, clock] = [new Ledger(), vi.spyOn(performance, 'now')];
    onTestFinished(() => clock.mockRestore());
    let now = 0;
    const pass = (view) => {
      clock.mockReturnValue((now += 2000));
      return ledger
        .update(view, { clusters: [], blindSpots: [] }, [], now)
        .map(({ type, finding }: any) => `${type} ${finding.check}`);
    };
    return views.map((view) => [...pass(view), ...pass(view)]);
  }
  const running = () => draining({ isStopped: false });

  test('does not call a finding resolved when it has only gained a cause', async () => {
    expect(await eventsOf(running(), draining(), running(), new Fleet('v1beta2'))).toEqual([
      ['opened drain-blocked'],
      ['opened controller-down'],
      ['resolved controller-down'],
      ['resolved drain-blocked'],
    ]);
  });

  test('opens a symptom only once it has outlasted its cause', async () => {
    expect(await eventsOf(draining(), running())).toEqual([
      ['opened controller-down'],
      ['opened drain-blocked', 'resolved controller-down'],
    ]);
  });

  test('counts causes and symptoms apart', async () => {
    const { observer, port, close } = await serveMetrics({ host: '127.0.0.1', port: 0 });
    onTestFinished(close);
    observer.state({ findings: (await diagnose(draining())).findings, blindSpots: [], clusters: [], waits: 0 } as any);
    const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    expect(text.match(/^kubectl_machine_(findings|symptoms).* 1$/gm)).toEqual([
      'kubectl_machine_findings{check="controller-down",severity="error"} 1',
      'kubectl_machine_symptoms{check="drain-blocked",severity="error"} 1',
    ]);
  });
});

describe('a selector', () => {
  function pools() {
    const fleet = new Fleet('v1beta2');
    controlPlane(fleet);
    machineDeployment(fleet, 'web', { replicas: 3, machines: { w: { labels: { pool: 'web' } } } });
    machineDeployment(fleet, 'gpu', { machines: { g: { labels: { pool: 'gpu' } } } });
    fleet.orphan('o');
    return fleet;
  }
  const found = async (fleet: Fleet, labels: string) => titles((await diagnose(fleet, { labels })).findings);

  test("picks the findings of its Machines' owners, and of no others", async () => {
    expect(await found(pools(), 'pool=web')).toEqual(['scaling-stalled web-a']);
    expect(await found(pools(), 'pool=gpu')).toEqual([]);
  });

  test('picks their controllers, and by the name of the cluster a Node that has no Machine', async () => {
    const fleet = pools();
    providerManager(fleet, 'infrastructure-lab', { downSince: ago('2h') });
    expect(await found(fleet, 'pool=gpu')).toEqual(['controller-down infrastructure-lab-manager']);
    expect(await found(fleet, 'cluster.x-k8s.io/cluster-name=shop')).toEqual(titles((await diagnose(fleet)).findings));
  });

  test('does not reach another Machine through the owner that they share', async () => {
    const fleet = new Fleet('v1beta2');
    machineDeployment(fleet, 'md', {
      replicas: 3,
      machines: { a: { labels: { canary: 'yes' } }, m: { deleting: 'drain' } },
    });
    fleet.add(pod('web', 'm-node'));
    expect((await plan(fleet)).results).not.toEqual([]);
    expect((await plan(fleet, { labels: 'canary=yes' })).results).toEqual([]);
  });
});
