import { describe, expect, test } from 'vitest';
import { parseAllowance } from '../../src/model/action.ts';
import { MINUTE } from '../../src/model/time.ts';
import { repair } from '../../src/reconcile/operations/repair.ts';
import { ATTACH_DETACH, pod } from '../builders/builtin.ts';
import { type ApiName, EVERY_API, Fleet } from '../builders/fleet.ts';
import { ago, timestamp } from '../builders/object.ts';
import { csiNode } from '../builders/scheduling.ts';
import { addDatabase, MOUNTED, nodePlugin, RUNTIME_DOWN } from '../builders/volumes.ts';
import { Process } from '../simulator/process.ts';
import type { App } from '../simulator/world/apps.ts';
import { World } from '../simulator/world/world.ts';
import { diagnose, requestFor } from './support/offline.ts';
import { simulated } from './support/simulated.ts';

const withoutAnnotation = { metadata: { annotations: { [ATTACH_DETACH]: null } } };

test.each<[string, (fleet: Fleet) => unknown, RegExp | undefined]>([
  ['both node plugins run', (fleet) => fleet.add(...nodePlugin('m-node', { ready: true })), undefined],
  [
    'its own node plugin crashes',
    (fleet) => fleet.add(...nodePlugin('m-node')),
    /disk-csi-node-m-node is in CrashLoopBackOff\), so default\/db would stop/,
  ],
  [
    'its own driver is not registered',
    (fleet) => fleet.change('CSINode', 'm-node', { spec: { drivers: [] } }),
    /is not registered on Node m-node/,
  ],
  [
    'its node plugin is down, and only the unmount is left',
    (fleet) => [fleet.change('Pod', 'db', null), fleet.add(...nodePlugin('m-node'))],
    /cannot unmount a volume/,
  ],
  [
    'the node plugin crashes on the only other Node',
    (fleet) => fleet.add(...nodePlugin('cp-0-node')),
    /default\/db would stay down: .*cp-0-node, which lacks a working node plugin/,
  ],
  [
    'the kubelet of the only other Node attaches volumes itself',
    (fleet) => {
      fleet.change('Node', 'cp-0-node', withoutAnnotation);
      fleet.workloadSource.kubelets = { 'cp-0-node': { enableControllerAttachDetach: false } };
    },
    /default\/db would stay down: .*enableControllerAttachDetach/,
  ],
  [
    'its container runtime is down',
    (fleet) => fleet.change('Node', 'm-node', RUNTIME_DOWN),
    /container runtime of Node m-node is down.*Restart.*--allow skip-drain --allow skip-detach/,
  ],
])('the preflight of a Machine with a database, when %s', async (_, build, refusal) => {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m', { node: MOUNTED });
  addDatabase(fleet);
  fleet.add(csiNode('m-node'), csiNode('cp-0-node'));
  build(fleet);
  const [{ items }] = (await diagnose(fleet, { names: ['m'], preflight: true })).preflights;
  const stops = items.filter(({ verdict }) => verdict === 'stop').map(({ text, advice }) => `${text}. ${advice}`);
  expect(stops).toEqual(refusal ? [expect.stringMatching(refusal)] : []);
});

const MACHINES = { 'cp-0': { role: 'control-plane' }, 'w-0': {}, 'w-1': {} } as const;
const DB: App = { name: 'db', kind: 'StatefulSet', on: ['w-0'], storage: 'volume' };
const WEB: App = { name: 'web', kind: 'Deployment', on: ['w-0'] };
const allowing = (...names: string[]) => ({ allow: names.map(parseAllowance) });

/** The kubelet of `w-0` is silent, and its pods run on. */
async function withHungHost(api: ApiName, app: App) {
  const lab = simulated({ api, machines: MACHINES, apps: [app] });
  const instance = lab.cluster.instances.get('w-0');
  lab.cluster.silence(instance, true);
  await lab.pass(MINUTE);
  return { ...lab, instance };
}

describe('a host that is hung', () => {
  const ways = EVERY_API.flatMap((api) => ['out-of-service', 'skip-detach'].map((flag) => [flag, api] as const));

  test.each(ways)('--allow %s ends the instance, and then frees the volume (%s)', async (flag, api) => {
    const { cluster, controllers, instance, run, pass } = await withHungHost(api, DB);
    let wasDetachedInUse = false;
    controllers.push(() => (wasDetachedInUse ||= instance.exists && cluster.attachmentsOn('w-0-node').length === 0));
    const { stopped, said, results } = await run('delete', ['w-0'], allowing(flag));
    expect([stopped, wasDetachedInUse, cluster.attachmentsOn('w-0-node')]).toEqual([undefined, false, []]);
    expect(results.filter(({ verified }) => !verified).map(({ action }) => action)).not.toContain('delete-attachment');
    expect(said).toContain('nothing left behind');
    await pass(MINUTE);
    expect(cluster.workloads.readyCount(DB)).toBe(1);
  });

  test('where attached disks can be destroyed, --allow out-of-service leaves none attached', async () => {
    const { cluster, run } = await withHungHost('v1beta2', DB);
    const [attached] = cluster.attachmentsOn('w-0-node');
    cluster.workload.patch(attached, { spec: { attacher: 'csi.vsphere.vmware.com' } });
    const actions = (await run('delete', ['w-0'], allowing('out-of-service'))).results.map(({ action }) => action);
    expect([actions.includes('out-of-service'), actions.includes('skip-detach')]).toEqual([true, false]);
  });

  test('is not called drained while its pods may run, nor by a rerun', async () => {
    const { run } = await withHungHost('v1beta2', WEB);
    for (const _ of ['first', 'again']) {
      const { stopped, said, results } = await run('drain', ['w-0']);
      expect(results.filter(({ action, outcome }) => action === 'drain' && outcome === 'applied')).toEqual([]);
      expect([stopped, said]).toEqual(['refused', expect.stringMatching(/default\/web-\S+ may still run/)]);
    }
    expect((await run('drain', ['w-0'], allowing('out-of-service'))).stopped).toBeUndefined();
  });
});

test('a drain that waits for a busy mount says so, and which application is down for it', async () => {
  const { cluster, run } = simulated({ api: 'v1beta2', machines: MACHINES, apps: [DB] });
  const [attached] = cluster.attachmentsOn('w-0-node');
  cluster.kubelets.busyMounts.add(attached.spec.source.persistentVolumeName);
  const { stopped, progress } = await run('delete', ['w-0'], { timeoutMs: MINUTE });
  expect([stopped, progress]).toEqual(['timeout', expect.stringContaining('not unmounted it, and default/db is down')]);
});

test('a rerun shows when a grace period ends, and that --grace-period cannot shorten it', async () => {
  const { cluster, run } = simulated({ api: 'v1beta2', machines: MACHINES, apps: [WEB] });
  const end = timestamp(cluster.time(60 * MINUTE));
  const [slow] = cluster.podsOn('w-0-node');
  cluster.kubelets.stopSlowly = true;
  cluster.workload.patch(slow, { metadata: { deletionTimestamp: end } });
  const { said, progress } = await run('drain', ['w-0'], { gracePeriodSeconds: 5, timeoutMs: 10_000 });
  expect(said).toMatch(new RegExp(`--grace-period cannot shorten .* ends at ${end}`));
  expect(progress).toContain(`with a grace period until ${end}`);
});

test.each([
  ['starts', true],
  ['goes on waiting', false],
])("the annotation, added without the kubelet's word, is verified by a pod that %s", async (_, starts) => {
  const world = new World({ api: 'v1beta2', machines: MACHINES, apps: [] });
  const { workload, clock } = world.cluster;
  world.cluster.instances.get('w-0').hidesConfig = true;
  workload.patch(workload.get('Node', 'w-0-node'), withoutAnnotation);
  workload.load([pod('db', 'w-0-node', { claim: 'db', phase: 'Pending', created: ago('1m') })]);
  const start = () => workload.patch(workload.get('Pod', 'db'), { status: { phase: 'Running' } });
  if (starts) clock.after(2 * MINUTE, start);
  const conditions = { forbidden: new Set(), lagMs: 0, skewMs: 0, lostReplies: 0 } as never;
  const process = new Process('repair', world, conditions, { beforeWrite() {}, onWrite() {}, afterWrite() {} });
  const setting = process.setting(requestFor({ names: ['w-0'], allNamespaces: false }), false);
  const options = { ...allowing('enable-attach-detach'), timeoutMs: 10 * MINUTE, instancesGone: [], maxDisruptions: 5 };
  const { results, findings } = await clock.runUntil(repair(setting, { ...options, dryRun: false }));
  expect(results).toMatchObject([{ action: 'enable-attach-detach', outcome: 'applied', verified: starts }]);
  expect(findings.map(({ reason }) => reason)).toEqual(starts ? [] : ['AnnotationHasNotHelped']);
});
