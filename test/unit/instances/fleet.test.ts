import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { openStored } from '../../../src/reconcile/open.ts';
import { saveSnapshot } from '../../../src/reconcile/snapshot.ts';
import { rememberInstances } from '../../../src/sources/remembered-instances.ts';
import { Fleet } from '../../builders/fleet.ts';
import { ago } from '../../builders/object.ts';
import { requestFor, sourceOf } from '../support/offline.ts';
import { clouds, cloudWith, diagnoseWith, fakeProgram } from './support.ts';

const LEAKS = { checks: ['orphan-node', 'leaked-instance'] };
const OURS = { 'kubernetes.io/cluster/shop': 'owned' };
const idOf = (name: string) => `aws:///eu-west-1a/i-${name}`;

function ec2(name: string, tags: object = OURS, more = {}) {
  const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
  const Placement = { AvailabilityZone: 'eu-west-1a' };
  return {
    InstanceId: `i-${name}`,
    State: { Name: 'running' },
    LaunchTime: ago('1d'),
    VpcId: 'vpc-1',
    Placement,
    Tags,
    ...more,
  };
}

/** Lists these instances, and finds no other by its ID. */
function aws(...Instances: object[]) {
  const list = JSON.stringify({ Reservations: [{ Instances }] });
  const notFound = 'echo "An error occurred (InvalidInstanceID.NotFound)" >&2; exit 254';
  const { calls } = fakeProgram('aws', `case "$*" in *--instance-ids*) ${notFound};; esac; echo '${list}'`);
  const callsWith = (flag: string) => () => calls().filter((call) => call.includes(flag));
  return { calls, lists: callsWith('--filters'), lookups: callsWith('--instance-ids') };
}

function shop() {
  const fleet = new Fleet('v1beta2');
  fleet.machine('worker', { providerId: idOf('worker') });
  fleet.orphan('orphan', { providerId: idOf('orphan') });
  return fleet;
}

describe('the number of calls', () => {
  test('10,000 Machines, 50 of them in trouble, cost one list, and a question for each that it lacks', {
    timeout: 120_000,
  }, async () => {
    const fleet = new Fleet('kubermatic');
    for (let index = 0; index < 10_000; index++) {
      fleet.machine(`m${index}`, {
        providerId: idOf(`m${index}`),
        node: { ready: index % 200 === 7 ? 'Unknown' : true },
      });
    }
    const program = aws(...['m0', 'm1', 'm10', 'm100', 'm1000'].map((name) => ec2(name)));
    const { findings } = await diagnoseWith(fleet, clouds());
    expect(findings.map(({ instance }) => instance.state)).toEqual(Array(50).fill('gone'));
    expect(program.lists().map((call) => call.split(',i-').length)).toEqual([55]);
    expect(program.lookups()).toHaveLength(50);
  });

  test('50 clusters share their calls, and each gets its own answers', async () => {
    const program = aws(ec2('c7'));
    const source = clouds();
    const ask = (index: number) => {
      const witnesses = Array.from({ length: 200 }, (_, other) => idOf(`c${index}-${other}`));
      return source.ask({ cluster: `c${index}`, about: [idOf(`c${index}`)], witnesses, listTagged: false }, undefined);
    };
    const replies = await Promise.all(Array.from({ length: 50 }, (_, index) => ask(index)));
    expect(replies.findIndex(({ answers }) => answers[0].state === 'running')).toBe(7);
    expect([program.lists().length, program.lookups().length]).toEqual([2, 100]);
  });

  test('a healthy cluster costs none, nor does a Machine that drains a Ready Node', async () => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { providerId: idOf('m'), deleting: 'drain' });
    const program = aws();
    await diagnoseWith(fleet, clouds());
    expect(program.calls()).toEqual([]);
  });

  test('a live source asks on every look, and a cached one only after a while', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const [fleet, states] = [new Fleet('v1beta2'), { m: 'off' }];
    fleet.orphan('m');
    const live = cloudWith(states);
    const cached = rememberInstances(live);
    const look = async (source) => (await diagnoseWith(fleet, source)).findings[0].instance.state;
    expect(await look(cached)).toBe('off');
    states.m = 'running';
    expect([await look(live), await look(cached)]).toEqual(['running', 'off']);
    vi.advanceTimersByTime(20_000);
    expect(await look(cached)).toBe('running');
  });
});

describe('leaked instances', () => {
  test('are those with the tag of a Ready Node, and nothing that stands for them', async () => {
    const fleet = shop();
    fleet.machine('launching', { stage: 'provisioning', since: ago('1m'), created: ago('1m') });
    const program = aws(
      ec2('worker'),
      ec2('orphan'),
      ec2('leak', { ...OURS, Name: 'md-0-old' }),
      ec2('young', OURS, { LaunchTime: ago('1m') }),
      ec2('terminated', OURS, { State: { Name: 'terminated' } }),
      ec2('unrecorded', { ...OURS, Name: 'launching' }),
      ec2('bastion', { ...OURS, 'sigs.k8s.io/cluster-api-provider-aws/role': 'bastion' }),
      ec2('pooled', { ...OURS, 'aws:autoscaling:groupName': 'pool' }),
      ec2('namesake', OURS, { VpcId: 'vpc-2' }),
      ec2('neighbour', { 'kubernetes.io/cluster/other': 'owned' }),
    );
    const { findings } = await diagnoseWith(fleet, clouds(), { checks: ['leaked-instance'] });
    expect(findings).toMatchObject([
      {
        subject: { kind: 'Instance', name: 'i-leak' },
        instance: { providerId: idOf('leak'), state: 'running' },
        command: 'aws ec2 terminate-instances --region eu-west-1 --instance-ids i-leak',
        actions: [],
      },
    ]);
    expect(program.calls()).toEqual(Array(2).fill(expect.stringMatching(/^ec2 describe-instances /)));
  });

  test('are not looked for by doctor, or in a paused cluster', async () => {
    const [fleet, program] = [shop(), aws(ec2('worker'), ec2('leak'))];
    await diagnoseWith(fleet, clouds());
    fleet.change('Cluster', 'shop', { spec: { paused: true } });
    await diagnoseWith(fleet, clouds(), LEAKS);
    expect(program.lists()).toEqual(Array(2).fill(expect.stringContaining('Name=instance-id')));
  });

  test.each([
    ['a failure', () => fakeProgram('aws', 'echo AuthFailure >&2; exit 254'), /AuthFailure/],
    ['the wrong account', () => aws(ec2('leak')), /wrong account/],
  ])('%s is reported as not read, never as "none"', async (_, install, reason) => {
    install();
    const { blindSpots } = await diagnoseWith(shop(), clouds(), LEAKS);
    expect(blindSpots).toEqual([
      { cluster: 'default/shop', resource: 'instances', reason: expect.stringMatching(reason) },
    ]);
  });

  test('a source that cannot list them says so in a note', async () => {
    const { blindSpots, notes } = await diagnoseWith(shop(), clouds({ command: fakeProgram('ask', {}).path }), LEAKS);
    expect([blindSpots, notes]).toEqual([
      [],
      [{ text: expect.stringContaining('were not looked for in default/shop') }],
    ]);
  });
});

describe('a snapshot', () => {
  async function saved(redact: boolean) {
    const directory = mkdtempSync(join(tmpdir(), 'instances-'));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const path = join(directory, 'snapshot');
    await saveSnapshot({ ...sourceOf(shop()), instances: clouds() }, requestFor(), { path, allPods: false, redact });
    const stored = await openStored(path, undefined);
    const findings = async (selection: object) =>
      (await doctor(stored, requestFor(selection), { preflight: false })).findings;
    return { findings, manifest: readFileSync(join(path, 'snapshot.json'), 'utf8') };
  }

  test('gives the same findings, and runs no program', async () => {
    const program = aws(ec2('worker'), ec2('leak'));
    const live = [await diagnoseWith(shop(), clouds()), await diagnoseWith(shop(), clouds(), LEAKS)];
    const { findings } = await saved(false);
    const calls = program.calls();
    expect([await findings({}), await findings(LEAKS)]).toEqual(live.map((report) => report.findings));
    expect(live[1].findings.map(({ instance }) => instance.state).sort()).toEqual(['gone', 'running']);
    expect(program.calls()).toEqual(calls);
  });

  test('keeps the states when it is redacted, and none of the names', async () => {
    aws(ec2('worker'), ec2('0a1b2c3d4e5f60718', { ...OURS, Name: 'payments-7' }));
    const { findings, manifest } = await saved(true);
    expect((await findings(LEAKS)).map(({ instance }) => instance.state).sort()).toEqual(['gone', 'running']);
    expect(manifest).not.toMatch(/0a1b2c3d4e5f60718|payments|shop/);
  });
});
