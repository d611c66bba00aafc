import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readRecord } from '../../src/model/records.ts';
import { expectExit, findingsOf } from '../lab/fixture.ts';
import { twoWorkers } from './support.ts';

/** What version 0.1.0 wrote to the lab in a drain, a resync and a delete, taken from the audit log. Never rewrite it. */
const TEXT = readFileSync(new URL('../released/annotations.json', import.meta.url), 'utf8');

async function asReleaseLeftIt() {
  const { fleet, doomed } = await twoWorkers('v1beta1');
  const { namespace } = fleet;
  const nodeUid = (await fleet.workload.get(doomed.node)).metadata.uid;
  const now = { ...doomed.instance, machineUid: doomed.object.metadata.uid, nodeUid, namespace };
  const text = Object.entries<string>(JSON.parse(TEXT).names).reduce(
    (all, [what, then]) => all.replaceAll(then, now[what]),
    TEXT,
  );
  return { fleet, doomed, left: JSON.parse(text) };
}

test('every released record is read whole', () => {
  const { machine, node, events } = JSON.parse(TEXT);
  const annotations = Object.assign({}, machine, node, ...events.map(({ metadata }) => metadata.annotations));
  const records = Object.keys(annotations).flatMap((key) => /^kubectl-machine\/(.*)/.exec(key)?.[1] ?? []);
  expect(records.sort()).toEqual(['cordoned', 'deleting', 'drained', 'guarded', 'instance', 'resync']);
  for (const name of records) {
    expect(readRecord(name as never, annotations)).toEqual(JSON.parse(annotations[`kubectl-machine/${name}`]));
  }
});

test("the release's cordon and hook are found, and undone", async () => {
  const { fleet, doomed, left } = await asReleaseLeftIt();
  await fleet.management.annotate(doomed.object, left.machine);
  const cordon = { metadata: { annotations: left.node }, spec: { unschedulable: true } };
  const path = `/api/v1/nodes/${doomed.nodeName}?fieldManager=kubectl-machine`;
  await fleet.workload.request('PATCH', path, cordon, 'application/merge-patch+json');
  expect(await findingsOf(fleet)).toEqual(['hook-pending doomed', 'left-behind doomed']);

  await expectExit(0, fleet.run('undo doomed --yes'));
  const [machine, node] = [await fleet.management.get(doomed.object), await fleet.workload.get(doomed.node)];
  expect([node.spec.unschedulable, JSON.stringify([machine.metadata.annotations, node.metadata.annotations])]).toEqual([
    undefined,
    expect.not.stringContaining('kubectl-machine'),
  ]);
});

test("the release's Events are history, and lead a rerun to the Node that was left", async () => {
  const { fleet, doomed, left } = await asReleaseLeftIt();
  for (const event of left.events) {
    const api = event.involvedObject.kind === 'Machine' ? fleet.management : fleet.workload;
    await api.create(event);
  }
  const { report } = await expectExit(0, fleet.run('history doomed -o json'));
  expect(report.history.map(({ action }) => action)).toEqual(
    expect.arrayContaining(['cordon', 'resync', 'delete-machine']),
  );

  await fleet.management.delete(doomed.object);
  await expect.poll(() => fleet.remainsOf(doomed), { timeout: 30_000 }).toEqual([]);
  await fleet.cloud.register(doomed.instance);
  await fleet.cloud.powerOff(doomed.instance);
  await expectExit(0, fleet.run('delete doomed --yes'));
  expect(await fleet.remainsOf(doomed)).toEqual([]);
});
