import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { CommandLine } from '../../../src/model/command-line.ts';
import { silenceAnnotation } from '../../../src/model/silence.ts';
import { MINUTE } from '../../../src/model/time.ts';
import { takeInventory } from '../../../src/reconcile/observe/inventory.ts';
import { scopeOf } from '../../../src/reconcile/scope.ts';
import { survey } from '../../../src/reconcile/survey.ts';
import { ClusterMonitor } from '../../../src/reconcile/watch/cluster-monitor.ts';
import { Ledger } from '../../../src/reconcile/watch/ledger.ts';
import { MOST_FINDING_SERIES, serveMetrics } from '../../../src/reconcile/watch/metrics.ts';
import { Fleet } from '../../builders/fleet.ts';
import { requestFor, sourceOf } from '../support/offline.ts';

const fleet = new Fleet('v1beta2');
fleet.orphan('dead');
const seen = await survey(sourceOf(fleet), requestFor());
const [finding] = seen.findings;
const { now } = seen.fleet;
const silenced = { check: undefined, reason: 'known', user: 'ana', at: now, until: now + MINUTE };

let elapsedMs = 0;
beforeEach(() => void vi.spyOn(performance, 'now').mockImplementation(() => elapsedMs));
afterEach(() => void vi.restoreAllMocks());

/** A ledger in which the finding has opened. */
function opened() {
  const ledger = new Ledger();
  const pass = (findings, blindSpots = [], at = now) => {
    elapsedMs += MINUTE;
    const events = ledger.update(
      { findings, waits: [], isAskedFor: () => false },
      { clusters: [], blindSpots },
      [],
      at,
    );
    return events.flatMap((event) => ('finding' in event ? `${event.type} for ${event.finding.actor}` : []));
  };
  expect([...pass([finding]), ...pass([finding])]).toEqual(['opened for operator']);
  return { ledger, pass };
}

test('a finding keeps its actor from opened to resolved', () => {
  const { ledger, pass } = opened();
  expect(pass([{ ...finding, actor: 'platform' }])).toEqual([]);
  expect(ledger.findings).toMatchObject([{ id: finding.id, actor: 'operator' }]);
  expect(pass([])).toEqual(['resolved for operator']);
});

test('a silence ends even while its cluster cannot be read', () => {
  const { ledger, pass } = opened();
  const unread = [{ cluster: finding.cluster, resource: 'nodes', reason: 'connection refused' }];
  expect(pass([{ ...finding, silenced }])).toEqual(['silenced for operator']);
  expect(pass([], unread, silenced.until - 1)).toEqual([]);
  expect(pass([], unread, silenced.until)).toEqual(['silence-ended for operator']);
  expect(ledger.findings).toMatchObject([{ silenced: undefined }]);
});

test('a cluster is diagnosed again when a silence ends, though nothing in it changes', async () => {
  const quiet = new Fleet('v1beta2');
  const until = now + 7000;
  const { key, value } = silenceAnnotation(quiet.orphan('dead').metadata, { ...silenced, until });
  quiet.change('Node', 'dead', { metadata: { annotations: { [key]: value } } });
  const [source, { selection, invocation, stuckAfterMs }] = [sourceOf(quiet), requestFor()];
  const inventory = await takeInventory(source, scopeOf(source, selection));
  const monitor = new ClusterMonitor(source, { stuckAfterMs, commands: new CommandLine(invocation, undefined) });
  await monitor.refresh(inventory, inventory.clusters[0]);
  expect(monitor.dueAt).toBe(until);
});

async function startMetrics() {
  const { observer, port, close } = await serveMetrics({ host: '127.0.0.1', port: 0 });
  onTestFinished(close);
  return async (findings) => {
    observer.state({ findings, clusters: [], blindSpots: [], waits: 0 } as never);
    const lines = (await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()).split('\n');
    return lines.filter((line) => /^kubectl_machine_.* [1-9]\d*$/.test(line));
  };
}

test('a finding has a series until it is silenced or resolved', async () => {
  const scrape = await startMetrics();
  expect(await scrape([finding])).toEqual([
    'kubectl_machine_findings{check="orphan-node",severity="warning"} 1',
    'kubectl_machine_finding{cluster="default/shop",namespace="",kind="Node",name="dead",check="orphan-node",severity="warning",actor="operator"} 1',
  ]);
  expect(await scrape([{ ...finding, silenced }])).toEqual(['kubectl_machine_silenced 1']);
  expect(await scrape([])).toEqual([]);
});

test('past the limit of series the worst findings stay, and the rest are counted', async () => {
  const named = (name: string) => ({ ...finding, id: name, subject: { ...finding.subject, name } });
  const many = Array.from({ length: MOST_FINDING_SERIES + 4 }, (_, index) => named(`node-${index}`));
  const lines = await (await startMetrics())([...many, { ...named('worst'), severity: 'error' }]);
  const series = lines.filter((line) => line.startsWith('kubectl_machine_finding{'));
  expect(series).toHaveLength(MOST_FINDING_SERIES);
  expect(series.join()).toContain('name="worst"');
  expect(lines).toContain('kubectl_machine_findings_omitted 5');
});
