import { expect, test } from 'vitest';
import { writeRecord } from '../../src/model/records.ts';
import { pod } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { controlPlane } from '../builders/graph.ts';
import { ago, condition, NOW, type Raw, timestamp } from '../builders/object.ts';
import { diagnose } from './support/offline.ts';

const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const CRASHING = {
  conditions: [condition('Ready', false, { since: ago('20m') })],
  containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }],
};
const readySince = (age: string) => ({ conditions: [condition('Ready', true, { since: ago(age) })] });

/** Three kubeadm members. `machine` and the `statuses` of its pods are cp-1's; `null` leaves a pod out. */
function kubeadm(machine: Raw = {}, statuses: Raw = {}, fields: Raw = {}) {
  const fleet = new Fleet('v1beta1');
  controlPlane(fleet, { machines: { 'cp-1': machine, 'cp-2': {} }, ...fields });
  for (const name of ['cp-0', 'cp-1', 'cp-2']) {
    for (const component of COMPONENTS) {
      const status = name === 'cp-1' ? statuses[component] : undefined;
      const options = {
        app: null,
        namespace: 'kube-system',
        labels: { component, tier: 'control-plane' },
        status: status ?? readySince('2h'),
      };
      const mirror = pod(`${component}-${name}-node`, `${name}-node`, options);
      mirror.metadata.ownerReferences = [
        { apiVersion: 'v1', kind: 'Node', name: `${name}-node`, uid: name, controller: true },
      ];
      if (status !== null) fleet.add(mirror);
    }
  }
  return fleet;
}

async function refusalOf(fleet: Fleet, name: string) {
  const { preflights } = await diagnose(fleet, { names: [name], preflight: true });
  return preflights[0].items
    .filter(({ verdict }) => verdict === 'stop')
    .map(({ text, advice }) => `${text}. ${advice}`)
    .join();
}

test.each([
  [
    'etcd crashes, and the API server with it',
    { etcd: CRASHING, 'kube-apiserver': CRASHING },
    'etcd',
    /no majority \(cp-1: pod kube-system\/etcd-cp-1-node is not Ready \(CrashLoopBackOff/,
  ],
  ['the etcd pod is gone', { etcd: null }, 'etcd', /no majority \(cp-1: its Node has no etcd pod/],
  ['the scheduler crashes', { 'kube-scheduler': CRASHING }, 'kube-scheduler', /no successor while cp-1 is unhealthy/],
])('%s before the control plane reports it: only that member may go', async (_, statuses, component, refusal) => {
  const fleet = kubeadm({}, statuses);
  expect(await refusalOf(fleet, 'cp-0')).toMatch(refusal);
  expect(await refusalOf(fleet, 'cp-1')).toBe('');
  expect((await diagnose(fleet)).findings).toMatchObject([
    {
      check: 'machine-unhealthy',
      subject: { name: 'cp-1' },
      command: expect.stringContaining(`logs ${component}-cp-1-node`),
    },
  ]);
});

test('a member needs no etcd pod where etcd is external', async () => {
  const spec = { kubeadmConfigSpec: { clusterConfiguration: { etcd: { external: {} } } } };
  expect((await diagnose(kubeadm({}, { etcd: null }, { spec }))).findings).toEqual([]);
});

test("etcd's log comes first where the control plane blames the API server too", async () => {
  const conditions = ['APIServerPodHealthy', 'EtcdPodHealthy'].map((type) =>
    condition(type, false, { since: ago('20m') }),
  );
  const [{ command }] = (await diagnose(kubeadm({ conditions }))).findings;
  expect(command).toContain('logs etcd-cp-1-node');
});

test('a silent member is sent to etcd on its host', async () => {
  const [{ evidence }] = (await diagnose(kubeadm({ node: { ready: 'Unknown' } }))).findings;
  expect(JSON.stringify(evidence)).toContain("read etcd's log first");
});

test.each(['Unknown', false] as const)(
  'a report of %s from before a recovery still refuses, and offers a resync',
  async (status) => {
    const conditions = [condition('EtcdPodHealthy', status, { since: ago('9m'), message: 'Node is unreachable' })];
    const fleet = kubeadm({ conditions }, { etcd: readySince('2m') });
    expect(await refusalOf(fleet, 'cp-0')).toMatch(/out of date.*kubectl machine resync cp-1/);
    expect((await diagnose(fleet)).findings).toMatchObject([
      { reason: 'ReportOutdated', actions: [{ action: 'resync' }] },
    ]);
    expect(await refusalOf(kubeadm({ conditions }), 'cp-0')).toMatch(/^(?!.*out of date).*at risk/);
  },
);

test('a member that reboots in its maintenance raises no alarm, nor does its control plane', async () => {
  const until = timestamp(Date.parse(NOW) + 3_600_000);
  const node = {
    cordoned: true,
    ready: 'Unknown',
    since: ago('30m'),
    annotations: writeRecord('maintenance', { reason: '', until }),
  };
  const unwell = condition('ControlPlaneComponentsHealthy', 'Unknown', {
    since: ago('30m'),
    message: 'Machine cp-1: Node is unreachable',
  });
  expect((await diagnose(kubeadm({ node }, {}, { conditions: [unwell] }))).findings).toEqual([]);
});

test.each([
  [[], true],
  [[{ key: 'example.com/dedicated', effect: 'NoSchedule' }], false],
])('the preflight warns of a deleting neighbour with the taints %j: %s', async (taints, warns) => {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m');
  fleet.machine('other', { deleting: 'pre-drain-hooks', node: { taints } });
  fleet.add(pod('web', 'm-node'));
  const { preflights } = await diagnose(fleet, { names: ['m'], preflight: true });
  expect(preflights[0].items.some(({ topic }) => topic === 'neighbours')).toBe(warns);
});
