import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { describeError } from '../../kube/errors.ts';
import { present } from '../../model/collections.ts';
import { OperatorError } from '../../model/errors.ts';
import { CHECK_NAMES, type Finding, SEVERITIES, unsilenced, worstFirst } from '../../model/finding.ts';
import { MINUTE } from '../../model/time.ts';
import type { WatchObserver, WatchOptions, WatchState } from '../../model/watch.ts';

/** A pass takes seconds even while every server is silent, so a loop that is quiet for this long has hung. */
const LONGEST_PASS_MS = 5 * MINUTE;

/** A fault that hits a whole fleet must not swamp Prometheus. */
export const MOST_FINDING_SERIES = 1000;

/** A series that is zero, not absent, lets an alert resolve. */
function tally(gauge: Gauge, findings: readonly Finding[]): void {
  for (const check of CHECK_NAMES) for (const severity of SEVERITIES) gauge.set({ check, severity }, 0);
  for (const { check, severity } of findings) gauge.inc({ check, severity });
}

/** The worst come first, and of those the oldest, so that a series does not come and go at the limit. */
function listEach(gauge: Gauge, findings: readonly Finding[]): void {
  gauge.reset();
  for (const { cluster, subject, check, severity, actor } of findings
    .toSorted(worstFirst)
    .slice(0, MOST_FINDING_SERIES)) {
    const { namespace = '', kind, name } = subject;
    gauge.set({ cluster, namespace, kind, name, check, severity, actor }, 1);
  }
}

/** Serves /metrics, /healthz and /readyz. */
export async function serveMetrics({ host, port }: NonNullable<WatchOptions['metricsAddress']>) {
  const registry = new Registry();
  let state: WatchState | undefined;
  let lastPassAt = performance.now();
  const common = (name: string, help: string) => ({ name: `kubectl_machine_${name}`, help, registers: [registry] });
  const labelNames = ['check', 'severity'];
  const findings = new Gauge({ ...common('findings', 'Open findings, one for each cause.'), labelNames });
  const symptoms = new Gauge({ ...common('symptoms', 'Open findings that another one causes.'), labelNames });
  const each = new Gauge({
    ...common('finding', '1 for each open finding that is neither silenced nor a symptom.'),
    labelNames: ['cluster', 'namespace', 'kind', 'name', 'check', 'severity', 'actor'],
  });
  const omitted = new Gauge(common('findings_omitted', `Findings past the limit of ${MOST_FINDING_SERIES} series.`));
  const silenced = new Gauge(common('silenced', 'Open findings that are silenced.'));
  const actions = new Counter({
    ...common('actions_total', 'Repair actions.'),
    labelNames: ['action', 'outcome', 'verified'],
  });
  const totals: readonly (readonly [Gauge, (current: WatchState) => number])[] = [
    [new Gauge(common('blind_spots', 'Resources that cannot be read.')), ({ blindSpots }) => blindSpots.length],
    [new Gauge(common('waits', 'Waits that are not late yet.')), ({ waits }) => waits],
    [new Gauge(common('clusters', 'Clusters being watched.')), ({ clusters }) => clusters.length],
    [
      new Gauge(common('machines', 'Machines being watched.')),
      ({ clusters }) => clusters.reduce((sum, one) => sum + one.machines, 0),
    ],
    [new Gauge(common('repairing', '1 while this replica may write.')), ({ mode }) => Number(mode === 'repairing')],
  ];
  collectDefaultMetrics({ register: registry });

  function scrape(): Promise<string> {
    const entries = state?.findings ?? [];
    const [causes, behind] = [unsilenced(entries), entries.flatMap((entry) => entry.symptoms)];
    tally(findings, causes);
    tally(symptoms, unsilenced(behind));
    listEach(each, causes);
    omitted.set(Math.max(0, causes.length - MOST_FINDING_SERIES));
    silenced.set(present([...entries, ...behind].map((finding) => finding.silenced)).length);
    for (const [gauge, measure] of totals) gauge.set(state ? measure(state) : 0);
    return registry.metrics();
  }

  const server = createServer((request, response) => {
    const path = request.url?.split('?')[0];
    const health = (isWell: boolean) => response.writeHead(isWell ? 200 : 503).end(isWell ? 'ok\n' : 'not ok\n');
    if (path === '/healthz') health(performance.now() < lastPassAt + LONGEST_PASS_MS);
    else if (path === '/readyz') health(state?.ready ?? false);
    else if (path !== '/metrics') response.writeHead(404).end();
    else void scrape().then((text) => response.writeHead(200, { 'content-type': registry.contentType }).end(text));
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new OperatorError(`Cannot listen on ${host ?? ''}:${port}: ${describeError(error)}.`, {
      hint: 'Choose another --metrics-address.',
    });
  });

  const observer: Omit<WatchObserver, 'log'> = {
    event(event) {
      if (event.type !== 'action') return;
      const { action, outcome, verified } = event.result;
      actions.inc({ action, outcome, verified: String(verified) });
    },
    state(current) {
      state = current;
      lastPassAt = performance.now();
    },
  };
  return {
    observer,
    port: (server.address() as AddressInfo).port,
    close: () => server.close().closeAllConnections(),
  };
}
