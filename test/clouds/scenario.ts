// Runs inside the network namespace: starts one mock, diagnoses a cluster through its real CLI, and prints what came of it.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Clouds } from '../../src/clouds/clouds.ts';
import { doctor } from '../../src/reconcile/inspect.ts';
import { Fleet } from '../builders/fleet.ts';
import { requestFor, sourceOf } from '../unit/support/offline.ts';
import type { MockCloud } from './mock.ts';

const { start } = await import(`./mocks/${process.argv[2]}.ts`);
const mock: MockCloud = await start(process.env.HOME);
const { witness, leaked, ...orphans } = mock.ids;
const fleet = new Fleet('v1beta2');
fleet.machine('witness', { providerId: witness });
for (const [name, providerId] of Object.entries(orphans)) fleet.orphan(name, { providerId });

async function look(env: object | void, ...checks: string[]) {
  Object.assign(process.env, env);
  const instances = new Clouds({ useCloudClis: true, command: undefined, timeoutMs: 90_000 });
  const { findings, waits } = await doctor({ ...sourceOf(fleet), instances }, requestFor({ checks }), {
    preflight: false,
  });
  const all = [...findings, ...waits];
  return {
    orphans: Object.fromEntries(
      all.flatMap(({ check, subject, instance }) => (check === 'orphan-node' ? [[subject.name, instance]] : [])),
    ),
    leaks: all.filter(({ check }) => check === 'leaked-instance'),
  };
}

const right = await look(mock.env, 'orphan-node', 'leaked-instance');
const writesBefore = [...(mock.writes ?? [])];
for (const { command } of right.leaks) {
  await promisify(execFile)('sh', ['-c', [command, ...(mock.confirm ?? [])].join(' ')]);
}
const wrong = await look(await mock.wrongAccount(), 'orphan-node');
const refused = await look(mock.refuse(), 'orphan-node');
console.log(JSON.stringify({ leaked, right, wrong, refused, writesBefore, writes: mock.writes }));
process.exit(0);
