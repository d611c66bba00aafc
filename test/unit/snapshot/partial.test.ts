import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { exitCodeOf } from '../../../src/model/report.ts';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { saveSnapshot } from '../../../src/reconcile/snapshot.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { budget, pod, signingRequest } from '../../builders/builtin.ts';
import { type ApiName, Fleet, MACHINE_APIS } from '../../builders/fleet.ts';
import { ago } from '../../builders/object.ts';
import { isClusterApi, scalable } from '../../builders/pool.ts';
import { fleetOf } from '../../cases/case.ts';
import { CASES } from '../../cases/index.ts';
import { requestFor, sourceOf } from '../support/offline.ts';
import { checksIn, read, scratchFolder } from './support.ts';

/** Unless it shows that there are no MachinePools, any Node may be a pool's. */
const NO_POOLS = { apiVersion: 'cluster.x-k8s.io/v1beta2', kind: 'MachinePoolList', items: [] };
const objectsOf = (fleet: Fleet) => [
  ...new Set([...fleet.management, ...fleet.workload, ...(isClusterApi(fleet.name) ? [NO_POOLS] : [])]),
];
const readDump = (objects) => read('-', JSON.stringify(objects));
const isMachine = ({ kind }) => kind === 'Machine' || kind === 'NodeClaim';
const withOnly = (fleet: Fleet, ...names: string[]) =>
  objectsOf(fleet).filter((object) => !isMachine(object) || names.includes(object.metadata.name));
const doubtsIn = ({ blindSpots }) => blindSpots.map(({ reason }) => reason).filter((text) => /only some/.test(text));

describe.each(Object.keys(MACHINE_APIS) as ApiName[])('a dump of some Machines and all Nodes: %s', (api) => {
  function fleetWith(node = {}) {
    const fleet = new Fleet(api);
    fleet.machine('m', { deleting: 'finalizers' });
    fleet.machine('other', { node });
    return fleet;
  }

  test.each([
    ['one Machine', ['m'], {}],
    ['most Machines, while the other kubelet is alive', ['m', 'cp-0'], {}],
  ])('%s: nothing is an orphan, and their own findings stay', async (_, names, node) => {
    const report = await readDump(withOnly(fleetWith(node), ...names));
    expect(checksIn(report)).toEqual(['finalizer-stuck m']);
    expect(doubtsIn(report)).toEqual([expect.stringContaining('other')]);
  });

  test('one deleting Machine beside a dead Node: that is not known to be an orphan, nor the cluster to be well', async () => {
    const fleet = new Fleet(api);
    fleet.change('Node', 'cp-0-node', null);
    fleet.machine('m', { deleting: 'infrastructure', since: ago('1s') });
    fleet.machine('other', { node: { ready: 'Unknown' } });
    const report = await readDump(withOnly(fleet, 'm'));
    expect([checksIn(report), exitCodeOf(report, 'warning')]).toEqual([[], 4]);
  });

  test('a snapshot of that dump knows no more', async () => {
    const path = scratchFolder();
    const dump = await openSnapshot('-', Readable.from([Buffer.from(JSON.stringify(withOnly(fleetWith(), 'm')))]));
    await saveSnapshot(dump, requestFor(), { path, allPods: false, redact: true });
    expect((await read(path)).findings.map(({ check }) => check)).toEqual(['finalizer-stuck']);
  });

  test('when every live kubelet has its Machine, a dead Node without one is an orphan', async () => {
    const fleet = fleetWith();
    fleet.orphan('o', { finalizers: [] });
    const report = await readDump(objectsOf(fleet));
    expect([checksIn(report).sort(), doubtsIn(report)]).toEqual([['finalizer-stuck m', 'orphan-node o'], []]);
  });
});

describe.each<ApiName>(['v1beta1', 'v1beta2', 'kubermatic', 'openshift', 'gardener'])("an owner's count: %s", (api) => {
  function pool(replicas: number, ready: string) {
    const fleet = new Fleet(api);
    const owner = scalable(api, 'MachineSet', replicas, { namespace: fleet.api.namespace });
    fleet.manage(owner);
    for (const name of ['pool-a', 'pool-b']) fleet.machine(name, { owner });
    fleet.orphan('pool-c', { ready });
    return readDump(objectsOf(fleet));
  }

  test('that the dump meets shows that even a live Node is an orphan', async () => {
    expect(checksIn(await pool(2, 'True'))).toEqual(['orphan-node pool-c']);
  });

  test('that the dump falls short of shows that not even a dead one need be', async () => {
    const report = await pool(3, 'Unknown');
    expect([checksIn(report), doubtsIn(report)]).toEqual([[], [expect.stringContaining('MachineSet pool')]]);
  });
});

test('a Node whose NodeClaim the dump lacks may still be coming up, so the pod that waits for it is no finding', async () => {
  const fleet = fleetOf(
    CASES.find(({ check, fires }) => check === 'pod-not-placed' && fires),
    'karpenter',
  );
  fleet.machine('m');
  expect(checksIn(await readDump(objectsOf(fleet)))).toEqual(['pod-not-placed general']);
  expect(checksIn(await readDump(withOnly(fleet, 'm')))).toEqual([]);
});

describe('an object with a malformed field', () => {
  function stuck() {
    const fleet = new Fleet('openshift');
    fleet.machine('m', { deleting: 'drain' });
    fleet.machine('new', { stage: 'provisioned', created: ago('1h') });
    fleet.add(pod('web', 'm-node'), budget('web'), signingRequest('csr-1', 'new-node'));
    return objectsOf(fleet);
  }

  test.each([
    ['a certificate request', { ...signingRequest('odd', 'x'), status: { conditions: [{ type: 'Approved' }] } }],
    ['a pod that no check asks for', { ...pod('odd', 'cp-0-node'), status: { conditions: 7 } }],
  ])('is a note, and the rest is diagnosed: %s', async (_, odd) => {
    const [report, whole] = [await readDump([...stuck(), odd]), await readDump(stuck())];
    expect(checksIn(report).sort()).toEqual(['csr-pending new', 'drain-blocked m']);
    expect([report.findings, report.blindSpots]).toEqual([whole.findings, whole.blindSpots]);
    expect(report.notes.map(({ text }) => text)).toContainEqual(
      expect.stringMatching(/^Passed over 1 malformed object: standard input, item \d+ .*: status.conditions/),
    );
  });

  test.each([
    ['poddisruptionbudgets.policy', { ...budget('odd'), spec: { selector: [] } }],
    ['pods', { ...pod('odd', 'm-node'), status: { conditions: 7 } }],
    ['pods', { ...pod('odd', 'm-node'), spec: { nodeName: {} } }],
  ])('is never taken to be absent: %s', async (resource, odd) => {
    const report = await readDump([...stuck(), odd]);
    expect(checksIn(report)).toContain('csr-pending new');
    expect(report.blindSpots).toContainEqual(
      expect.objectContaining({ resource, reason: expect.stringContaining('odd has a malformed') }),
    );
  });
});

test.each<ApiName>(['v1beta2', 'openshift'])('-A on a snapshot of one namespace gives all of it: %s', async (api) => {
  const fleet = new Fleet(api);
  fleet.machine('m', { deleting: 'finalizers' });
  const path = scratchFolder();
  const narrow = requestFor({ allNamespaces: false, namespace: fleet.api.namespace });
  await saveSnapshot(sourceOf(fleet), narrow, { path, allPods: false, redact: false });
  const report = await doctor(await openSnapshot(path, process.stdin), requestFor(), { preflight: false });
  expect([checksIn(report), report.blindSpots]).toEqual([['finalizer-stuck m'], []]);
});
