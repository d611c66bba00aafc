import { describe, expect, test } from 'vitest';
import { Fleet } from '../builders/fleet.ts';
import { controlPlane, find } from '../builders/graph.ts';
import { ago, condition, type Raw } from '../builders/object.ts';
import { simulated } from './support/simulated.ts';

const JOIN_MS = 30_000;
const OLD = ['cp-0', 'cp-1', 'cp-2'];
const REPLACE = { pool: 'replace' };
const SICK = { conditions: [condition('SchedulerPodHealthy', false, { message: 'CrashLoopBackOff' })] };

/** Three members, oldest first, under a KubeadmControlPlane that scales and rolls out as Cluster API v1.14 does. */
function kubeadm(own: Record<string, Raw> = {}) {
  const fleet = new Fleet('v1beta1');
  const owner = controlPlane(fleet, { replicas: 3 });
  const member = { role: 'control-plane', owner, preTerminateHooks: { 'kcp-cleanup': '' } } as const;
  const machines = Object.fromEntries(
    OLD.map((name, index) => [name, { ...member, created: ago(`${9 - index}d`), ...own[name] }]),
  );
  const lab = simulated({ api: 'v1beta1', machines: { ...machines, 'w-0': {} } });
  const { cluster } = lab;
  const { management } = cluster;
  management.load([find(fleet, 'KubeadmControlPlane', 'cp'), find(fleet, 'Cluster', 'shop')]);
  const kcp = () => management.get('KubeadmControlPlane', 'cp');
  const members = () => cluster.machines.filter(({ metadata }) => metadata.name !== 'w-0');
  const createdAt = ({ metadata }: Raw) => Date.parse(metadata.creationTimestamp);
  const isSick = ({ status }: Raw) =>
    status.conditions.some((one) => one.type.endsWith('PodHealthy') && one.status !== 'True');
  const sizes = new Set<number>();
  let serial = 0;

  lab.controllers.push(() => {
    const all = members().toSorted((a, b) => createdAt(a) - createdAt(b));
    sizes.add(all.length);
    const joining = all.find(({ status }) => !status.nodeRef);
    if (joining && cluster.time() >= createdAt(joining) + JOIN_MS) {
      cluster.addMachine(joining.metadata.name, { ...member, created: joining.metadata.creationTimestamp });
    }
    if (joining || all.some(({ metadata }) => metadata.deletionTimestamp)) return;
    const isRollingOut = createdAt(all[0]) < Date.parse(kcp().spec.rolloutAfter);
    if (all.length > 3) management.delete(all[0]);
    else if ((all.length < 3 || isRollingOut) && !all.some(isSick)) {
      cluster.addMachine(`new-${serial++}`, { ...member, stage: 'provisioned', created: cluster.timestamp() });
    }
  });
  const names = () =>
    members()
      .map(({ metadata }) => metadata.name)
      .sort();
  const records = () =>
    [kcp(), ...members()]
      .flatMap(({ metadata }) => Object.keys(metadata.annotations ?? {}))
      .filter((key) => key.startsWith('kubectl-machine/'));
  return { ...lab, kcp, names, records, sizes, hasSuccessor: () => names().includes('new-0') };
}

describe('delete', () => {
  test('beside a member whose scheduler fails, only that one may go', async () => {
    const { run, names } = kubeadm({ 'cp-1': SICK });
    const refused = await run('delete', ['cp-0']);
    expect(refused.stopped).toBe('refused');
    expect(refused.said).toMatch(
      /stop: KubeadmControlPlane cp creates no successor while cp-1 is unhealthy .*CrashLoop/,
    );
    expect(refused.said).not.toContain('will replace it');
    expect((await run('delete', ['cp-1'])).stopped).toBeUndefined();
    expect(names()).not.toContain('cp-1');
  });

  test('neither of two such members of three may go, since the other could not follow', async () => {
    const { run } = kubeadm({ 'cp-1': SICK, 'cp-2': SICK });
    expect((await run('delete', ['cp-1'])).said).toMatch(/stop: .* while cp-2 is unhealthy/);
  });

  test.each(['delete', 'drain'] as const)(
    '%s stops beside a member that has only just fallen silent',
    async (command) => {
      const { run, pass, cluster, node } = kubeadm();
      await pass(2000);
      cluster.silence(cluster.instances.get('cp-1'), true);
      const { stopped, said, progress } = await run(command, ['cp-0']);
      expect(stopped).toBe('refused');
      expect(progress).toContain('waiting for cp-1 to show that it is alive');
      expect(said).toMatch(/cp-1: the Lease of its Node has run out/);
      expect(
        [cluster.machine('cp-0').metadata.deletionTimestamp, node('cp-0').spec.unschedulable].filter(Boolean),
      ).toEqual([]);
    },
  );
});

describe('a drained member counts as away', () => {
  test.each(['drain', 'delete'] as const)('the %s of a second is refused until undo', async (command) => {
    const { run } = kubeadm();
    expect((await run('drain', ['cp-0'])).stopped).toBeUndefined();
    expect((await run(command, ['cp-1'])).said).toMatch(/stop: .*no majority \(cp-0: it is drained/);
    await run('undo', ['cp-0']);
    expect((await run(command, ['cp-1'])).stopped).toBeUndefined();
  });

  test('it may itself be deleted', async () => {
    const { run } = kubeadm();
    await run('drain', ['cp-0']);
    expect((await run('delete', ['cp-0'])).stopped).toBeUndefined();
  });

  test('of two drains at once, not both succeed', async () => {
    const { start, cluster } = kubeadm();
    const both = await cluster.clock.runUntil(Promise.all([start('drain', ['cp-0']), start('drain', ['cp-1'])]));
    expect(both.map(({ stopped }) => stopped)).toContain('refused');
  });
});

describe('replace', () => {
  test.each([
    ['the oldest member, whose successor comes first', 'cp-0', {}, REPLACE, 4, /note: .* replaces its members itself/],
    ['the oldest, with --no-surge', 'cp-0', {}, { pool: 'replace without surge' }, 2, /note: it is deleted first/],
    ['another member', 'cp-1', {}, REPLACE, 2, /warn: .* would take the older cp-0 too\. So it is deleted first/],
    ['a sick member', 'cp-0', { 'cp-0': SICK }, REPLACE, 2, /warn: .* adds no member beside the unhealthy cp-0/],
  ])('takes %s, and names the successor', async (_, name, own, options, meanwhile, plan) => {
    const { run, names, records, sizes } = kubeadm(own);
    const { stopped, said, progress } = await run('delete', [name], options);
    expect(stopped).toBeUndefined();
    expect(said).toMatch(plan);
    expect(said).toContain('has the new member new-0.');
    expect(progress).toContain('new-0: starting');
    expect(names()).toEqual([...OLD.filter((old) => old !== name), 'new-0']);
    expect([[...sizes].sort(), records()]).toEqual([[3, meanwhile].sort(), []]);
  });

  test.each([
    ['while its successor joins', ['cp-0'], 0, REPLACE],
    ['once the control plane has finished', ['cp-0'], 300_000, REPLACE],
    ['for all members', ['kcp/cp'], 0, REPLACE],
    ['for all members, with --no-surge', ['kcp/cp'], 0, { pool: 'replace without surge' }],
  ])('goes on after an interruption, %s', async (_, typed, awayMs, options) => {
    const { run, pass, names, records, hasSuccessor } = kubeadm();
    expect((await run('delete', typed, { ...options, stopWhen: hasSuccessor })).stopped).toBe('interrupted');
    await pass(awayMs);
    const { stopped, said } = await run('delete', typed, options);
    expect(stopped, said).toBeUndefined();
    expect(names()).toEqual(typed[0] === 'cp-0' ? ['cp-1', 'cp-2', 'new-0'] : ['new-0', 'new-1', 'new-2']);
    expect(records()).toEqual([]);
  });

  test('the record of a change that has run its course does not hold up the next', async () => {
    const { run, pass, names, records, hasSuccessor } = kubeadm();
    await run('delete', ['cp-0'], { ...REPLACE, stopWhen: hasSuccessor });
    expect((await run('delete', ['cp-1'], REPLACE)).stopped).toBe('refused');
    await pass(300_000);
    expect((await run('delete', ['cp-1'], REPLACE)).stopped).toBeUndefined();
    expect([names(), records()]).toEqual([['cp-2', 'new-0', 'new-1'], []]);
  });
});

describe('undo of a rollout', () => {
  test('stops it, and succeeds only once the step under way is over', async () => {
    const { run, pass, cluster, kcp, names, records, hasSuccessor } = kubeadm();
    const earlier = ago('30d');
    cluster.management.patch(kcp(), { spec: { rolloutAfter: earlier } });
    await run('delete', ['kcp/cp'], { ...REPLACE, stopWhen: hasSuccessor });
    const { stopped, said } = await run('undo', ['kcp/cp']);
    expect([stopped, kcp().spec.rolloutAfter]).toEqual(['refused', earlier]);
    expect(said).toContain('it has 4 members, and deletes one');
    await pass(300_000);
    expect((await run('undo', ['kcp/cp'])).stopped).toBeUndefined();
    expect([names(), records()]).toEqual([['cp-1', 'cp-2', 'new-0'], []]);
  });

  test('leaves nothing where no step has begun', async () => {
    const { run, controllers, kcp, names, records } = kubeadm();
    controllers.length = 0;
    await run('delete', ['kcp/cp'], { ...REPLACE, stopWhen: () => kcp().spec.rolloutAfter });
    expect((await run('undo', ['kcp/cp'])).stopped).toBeUndefined();
    expect([kcp().spec.rolloutAfter, names(), records()]).toEqual([undefined, OLD, []]);
  });

  test('leaves alone a rollout that somebody else has asked for since', async () => {
    const { run, pass, cluster, kcp, hasSuccessor } = kubeadm();
    await run('delete', ['kcp/cp'], { ...REPLACE, stopWhen: hasSuccessor });
    await pass(5000);
    const theirs = cluster.timestamp();
    cluster.management.patch(kcp(), { spec: { rolloutAfter: theirs } });
    const { stopped, said } = await run('undo', ['kcp/cp']);
    expect([stopped, kcp().spec.rolloutAfter]).toEqual(['refused', theirs]);
    expect(said).toContain('somebody else has asked for');
  });
});
