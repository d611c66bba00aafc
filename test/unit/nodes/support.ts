import { doctor } from '../../../src/reconcile/inspect.ts';
import { reportJson } from '../../../src/ui/json.ts';
import { styleFor } from '../../../src/ui/style.ts';
import { reportLines } from '../../../src/ui/text/report.ts';
import { attachment, deployment, pod, volume } from '../../builders/builtin.ts';
import type { PlainCluster } from '../../builders/plain.ts';
import { checkOutput } from '../../schema.ts';
import { requestFor } from '../support/offline.ts';

export const DEAD = { ready: 'Unknown' } as const;

export const diagnose = (cluster: PlainCluster, selection = {}) =>
  doctor(cluster.source(), requestFor(selection), { preflight: false });

export const verdicts = ({ findings }) =>
  findings.map(({ severity, check, subject }) => `${severity} ${check} ${subject.name}`).sort();

export const offers = ({ findings }) =>
  findings.flatMap(({ actions }) => actions.map(({ action, risk }) => `${action}:${risk}`));

export const textOf = (report, table = {}) =>
  reportLines(report, styleFor({ isTTY: false }, { NO_COLOR: '1' }), false, table).join('\n');

export const jsonOf = (report) => checkOutput(JSON.parse(JSON.stringify(reportJson(report))));

/** An application whose only pod, and whose volume, are on that Node. */
export const databaseOn = (node: string) => [
  deployment('db', { ready: 0, podSpec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'db' } }] } }),
  pod('db-1', node, { app: 'db', claim: 'db', ready: false }),
  volume('pv-db', 'db'),
  attachment('pv-db', node),
];
