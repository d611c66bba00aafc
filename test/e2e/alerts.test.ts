import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join, relative } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { addApp } from '../lab/apps.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import { projectRoot } from '../lab/global-setup.ts';
import { kubectl, restrictTo } from '../lab/roles.ts';
import { leaveOrphan } from '../lab/scenarios.ts';
import { canMonitor, monitoringPrograms, startMonitoring } from '../lab/servers/monitoring.ts';
import { freePort } from '../lab/servers/ports.ts';
import { scratchDirectory } from '../lab/servers/process.ts';

const deployed = (name: string) => parse(readFileSync(join(projectRoot, 'deploy', name), 'utf8'), { merge: true });

/** Stands for every team's pager, and keeps what each was last told about each object. */
async function startPagers() {
  const alerts = new Map<string, any>();
  async function receive(request, response) {
    const { receiver, alerts: told } = (await json(request)) as any;
    for (const alert of told) if (alert.labels.name) alerts.set(`${receiver}: ${alert.labels.name}`, alert);
    response.end();
  }
  const server = createServer((request, response) => void receive(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const states = () => Object.fromEntries([...alerts].map(([key, { status }]) => [key, status]));
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, alerts, states };
}

/** The rules and routes of deploy/, without their minutes of patience. */
async function monitor(target: string, url: string) {
  const [rules, { route, receivers }] = [deployed('alerts.yaml'), deployed('alertmanager.yaml')];
  for (const rule of rules.groups[0].rules) delete rule.for;
  const routing = {
    route: { ...route, group_wait: '0s', group_interval: '500ms' },
    receivers: receivers.map(({ name }) => ({ name, webhook_configs: [{ url }] })),
  };
  const directory = scratchDirectory();
  const monitoring = await startMonitoring(directory.path, { target, rules, routing });
  onTestFinished(() => monitoring.stop().then(() => directory.remove()));
  return monitoring;
}

describe.skipIf(!canMonitor)('with Prometheus and Alertmanager', () => {
  test('promtool accepts the rules, and they fire as their tests say', async () => {
    const { promtool } = await monitoringPrograms();
    const run = async (...args: string[]) => (await promisify(execFile)(promtool, args, { cwd: projectRoot })).stdout;
    expect(await run('check', 'rules', 'deploy/alerts.yaml')).toContain('SUCCESS');
    expect(await run('test', 'rules', 'test/e2e/alerts.rules-test.yaml')).toContain('SUCCESS');
  });

  test('a stuck Machine pages its actor, a silence resolves that, and its end pages again', async () => {
    const [pagers, target] = [await startPagers(), `127.0.0.1:${await freePort()}`];
    const [prometheus, fleet] = await Promise.all([monitor(target, pagers.url), startFleet()]);
    const blocked = await fleet.machine('blocked');
    const [orphan] = await Promise.all([leaveOrphan(fleet), addApp(fleet, 'ledger', blocked, { minAvailable: 1 })]);
    await fleet.management.delete(blocked.object);
    await restrictTo(fleet, 'repair');
    // It reports the orphan's repair as skipped, which gives the dashboard an action to count.
    const watch = fleet.start(`watch --repair --stuck-after 1s --metrics-address ${target}`);
    const told = (status: string) =>
      expect
        .poll(pagers.states, { timeout: 60_000 })
        .toMatchObject({ 'applications: blocked': status, [`on-call: ${orphan.node.metadata.name}`]: 'firing' });

    await told('firing');
    const [{ cluster }] = (await fleet.run('list blocked -o json')).report.machines;
    expect(pagers.alerts.get('applications: blocked').labels).toMatchObject({
      cluster,
      namespace: fleet.namespace,
      kind: 'Machine',
      check: 'drain-blocked',
      actor: 'app owner',
    });

    const { panels, templating } = deployed('grafana-dashboard.json');
    for (const { expr } of panels.flatMap(({ targets }) => targets)) {
      const query = expr.replace(/\$(cluster|actor)/g, '.*');
      await expect
        .poll(async () => (await prometheus.api('query', { query })).data?.result[0], { message: query })
        .toBeDefined();
    }
    for (const { query } of templating.list.filter(({ type }) => type === 'query')) {
      const [, metric, label] = /^label_values\((\w+), (\w+)\)$/.exec(query);
      expect((await prometheus.api(`label/${label}/values`, { 'match[]': metric })).data, query).not.toEqual([]);
    }

    await expectExit(0, fleet.run('silence blocked --for 1h --reason ticket-4411 --yes'));
    await told('resolved');
    // Nothing changes in the cluster when this one ends.
    await expectExit(0, fleet.run('silence blocked --for 2s --reason nearly-over --yes'));
    await told('firing');
    const events = watch.events().filter(({ finding }) => finding?.check === 'drain-blocked');
    expect([...new Set(events.map(({ type }) => type))]).toEqual(['opened', 'silenced', 'silence-ended']);
  });
});

test('the PodMonitor component finds the pod and its port', async () => {
  const [fleet, directory] = [await startFleet(), scratchDirectory()];
  onTestFinished(() => directory.remove());
  const folder = (name: string) => relative(directory.path, join(projectRoot, 'deploy', name));
  const kustomization = { resources: [folder('repair')], components: [folder('pod-monitor')] };
  writeFileSync(join(directory.path, 'kustomization.yaml'), stringify(kustomization));
  const built = parseAllDocuments((await kubectl(fleet, fleet.server, 'kustomize', directory.path)).stdout);
  const [monitor, deployment] = ['PodMonitor', 'Deployment'].map((kind) =>
    built.find((one) => one.get('kind') === kind).toJS(),
  );
  const { metadata, spec } = deployment.spec.template;
  expect([
    monitor.metadata.namespace,
    monitor.spec.selector.matchLabels,
    monitor.spec.podMetricsEndpoints[0].port,
  ]).toEqual([deployment.metadata.namespace, metadata.labels, spec.containers[0].ports[0].name]);
});
