import { describe, expect, test } from 'vitest';
import { deployment, lease } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import { ago, namespaced } from '../../builders/object.ts';
import { cloudWith, diagnoseWith } from './support.ts';

async function deletionOf(fleet: Fleet, instances?) {
  const { findings } = await diagnoseWith(fleet, instances);
  return findings.flatMap(({ actions }) => actions).find(({ action }) => action === 'delete-node');
}

describe('a silent Node without a Machine, among four that have one', () => {
  function fleetOf(...workers: object[]) {
    const fleet = new Fleet('v1beta2');
    for (const [index, options] of workers.entries()) fleet.machine(`w${index}`, options);
    fleet.orphan('m', { since: ago('10m') });
    return fleet;
  }
  const silent = { node: { ready: 'Unknown', since: ago('10m') } };
  const back = (since: string) => ({ node: { since: ago(since) } });
  const joined = { node: { created: ago('2m'), since: ago('1m') } };

  test.each([
    ['most are silent too', [silent, silent, silent], /are silent too/],
    ['they are coming back one by one', [silent, back('5s'), back('20s')], /may still follow/],
    [
      'they report again, but not Ready yet',
      Array(3).fill({ node: { ready: false, since: ago('5s') } }),
      /may still follow/,
    ],
    ['the last came back a minute ago', [back('1m'), back('2m'), back('3m')], /may still follow/],
  ])('is dangerous to delete when %s', async (_, workers, canLose) => {
    expect(await deletionOf(fleetOf(...workers))).toMatchObject({
      risk: 'dangerous',
      canLose: expect.stringMatching(canLose),
    });
  });

  test('is dangerous to delete when their Leases have run out, although nothing has marked them yet', async () => {
    const fleet = fleetOf({}, {}, {});
    for (const name of ['w0-node', 'w1-node', 'w2-node']) {
      fleet.change('Lease', name, lease('kube-node-lease', name, ago('1m')));
    }
    expect((await deletionOf(fleet)).risk).toBe('dangerous');
  });

  test('is dangerous to delete when they renew their Leases again, but have yet to report', async () => {
    const fleet = fleetOf(silent, silent, silent);
    for (const name of ['w0-node', 'w1-node', 'w2-node']) fleet.change('Lease', name, lease('kube-node-lease', name));
    expect((await deletionOf(fleet)).risk).toBe('dangerous');
  });

  test.each([
    ['only half are silent', [silent, silent, {}]],
    ['they came back long enough ago', [back('6m'), back('6m'), back('6m')]],
    ['they are new', [joined, joined, joined]],
    ['they are being deleted', Array(3).fill({ ...silent, deleting: 'infrastructure' })],
    ['they are unready, but heard', Array(3).fill({ node: { ready: false } })],
  ])('may be deleted when %s', async (_, workers) => {
    expect((await deletionOf(fleetOf(...workers))).risk).toBe('disruptive');
  });

  test('may be deleted in an outage if the cloud says that it is gone', async () => {
    expect((await deletionOf(fleetOf(silent, silent, silent), cloudWith({ m: 'gone' }))).risk).toBe('disruptive');
  });
});

test('a Ready Node is dangerous to delete, however old the clock makes its Lease look', async () => {
  const fleet = new Fleet('v1beta2');
  fleet.orphan('m', { ready: true });
  fleet.change('Lease', 'm', lease('kube-node-lease', 'm', ago('1h')));
  expect(await deletionOf(fleet)).toMatchObject({
    risk: 'dangerous',
    canLose: expect.stringContaining('may be alive'),
  });
});

test.each([
  [
    ['-join-cluster-timeout=25m'],
    /deletes a Machine that has no Node, with its current instance, once the Machine is 25m old/,
  ],
  [[], /^Machine m refers to it, and may be deleted with it$/],
])("Kubermatic's controller with the arguments %j: deleting a stale Node puts %s at stake", async (args, canLose) => {
  const fleet = new Fleet('kubermatic');
  const owner = namespaced('cluster.k8s.io/v1alpha1', 'MachineSet', 'workers', {}, { namespace: 'kube-system' });
  fleet.manage(
    owner,
    deployment('machine-controller', { namespace: 'kube-system', podSpec: { containers: [{ name: 'c', args }] } }),
  );
  fleet.machine('m', { owner, node: { ip: '10.9.9.9', ready: 'Unknown' } });
  expect((await deletionOf(fleet)).canLose).toMatch(canLose);
});

test('where the controller deletes the Machine with its Node, the instance is at stake', async () => {
  const fleet = new Fleet('gardener');
  fleet.machine('m', { node: { providerId: 'aws:///zone-a/i-old' } });
  expect((await deletionOf(fleet)).canLose).toContain('destroys its instance');
});
