import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exitCodeOf } from '../../../src/model/report.ts';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { requestFor } from '../support/offline.ts';

const folder = join(import.meta.dirname, '../../released');
const released = JSON.parse(readFileSync(join(folder, 'findings.json'), 'utf8'));
const nameOf = ({ kind, name }) => `${kind}/${name}`;

test.each(readdirSync(join(folder, 'snapshots')))(
  'a released snapshot opens whole, and says what it said: %s',
  async (name) => {
    const source = await openSnapshot(join(folder, 'snapshots', name), process.stdin);
    const report = await doctor(source, requestFor({ stuckAfterMs: 0, allNamespaces: false }), { preflight: false });
    const { summary, findings } = report;
    expect(report.blindSpots).toEqual([]);
    expect({
      exitCode: exitCodeOf(report, 'warning'),
      machines: summary.machines,
      nodes: summary.nodes,
      findings: findings.map(({ severity, check, subject }) => `${severity} ${check} ${nameOf(subject)}`).sort(),
      actions: findings
        .flatMap(({ actions }) => actions.map(({ risk, action, target }) => `${risk} ${action} ${nameOf(target)}`))
        .sort(),
    }).toEqual(released[name]);
  },
);
