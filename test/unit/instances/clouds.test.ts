import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { cloudOf } from '../../../src/clouds/built-in.ts';
import { routerFor } from '../../../src/clouds/router.ts';
import { compareProviderIds } from '../../../src/model/provider-id.ts';
import { Fleet } from '../../builders/fleet.ts';
import { namespaced } from '../../builders/object.ts';
import { SEED } from '../../seed.ts';
import { sourceOf } from '../support/offline.ts';
import { answersOf, clouds, fakeProgram } from './support.ts';

const UUID = '4211aabb-ccdd-eeff-0011-223344556677';
const GROUP = `/subscriptions/${UUID}/resourcegroups/shop`;
const VM = `${GROUP}/providers/Microsoft.Compute/virtualMachines/vm`;
const IDS = {
  aws: 'aws:///eu-west-1a/i-0123456789abcdef0',
  az: `azure://${VM}`,
  gcloud: 'gce://shop-prod/europe-west1-b/vm',
  govc: `vsphere://${UUID}`,
  openstack: `openstack:///${UUID}`,
  hcloud: 'hcloud://42',
};

const brief = ({ state, restartedBy }) => (restartedBy ? `${state} for now` : state);
const ec2 = (Name, more = {}) => ({
  Reservations: [{ Instances: [{ InstanceId: 'i-0123456789abcdef0', State: { Name }, ...more }] }],
});
const azure = (...codes) => ({
  value: [{ id: VM.toUpperCase(), properties: { instanceView: { statuses: codes.map((code) => ({ code })) } } }],
});
const gce = (status, more = {}) => [{ name: 'vm', zone: 'https://x/zones/europe-west1-b', status, ...more }];
const vm = (uuid, power, connection = 'connected') => ({
  obj: { type: 'VirtualMachine' },
  changeSet: [
    { name: 'config.uuid', val: uuid },
    { name: 'runtime.powerState', val: power },
    { name: 'runtime.connectionState', val: connection },
  ],
});
const lines = (...objects) => objects.map((object) => `echo '${JSON.stringify(object)}'`).join('\n');
const nova = (Status, task = null, ID = UUID) => ({ ID, Status, 'Task State': task });
const SETTLED = 'ProvisioningState/succeeded';

test.each([
  ['aws', 'running', ec2('running')],
  ['aws', 'off', ec2('stopped')],
  ['aws', 'off for now', ec2('stopped', { InstanceLifecycle: 'spot' })],
  ['aws', 'unknown', ec2('stopped', { StateReason: { Code: 'Client.UserInitiatedHibernate' } })],
  ['aws', 'unknown', ec2('shutting-down')],
  ['aws', 'gone', ec2('terminated')],
  ['aws', 'unknown', { Reservations: [], NextToken: 'more' }],
  ['az', 'running', azure(SETTLED, 'PowerState/running')],
  ['az', 'off', azure(SETTLED, 'PowerState/deallocated')],
  ['az', 'unknown', azure('ProvisioningState/updating', 'PowerState/stopped')],
  ['az', 'unknown', azure(SETTLED, 'PowerState/deallocated', 'HibernationState/Hibernated')],
  ['az', 'unknown', azure()],
  ['gcloud', 'running', gce('RUNNING')],
  ['gcloud', 'off', gce('TERMINATED', { scheduling: { automaticRestart: false } })],
  ['gcloud', 'off for now', gce('TERMINATED')],
  ['gcloud', 'unknown', gce('SUSPENDED')],
  ['govc', 'running', vm(UUID.toUpperCase(), 'poweredOn')],
  ['govc', 'running', vm('bbaa1142-ddcc-ffee-0011-223344556677', 'poweredOn')],
  [
    'govc',
    'running',
    lines({ Obj: {}, ChangeSet: vm(UUID, 'poweredOn').changeSet.map(({ name, val }) => ({ Name: name, Val: val })) }),
  ],
  ['govc', 'off for now', vm(UUID, 'poweredOff')],
  ['govc', 'unknown', vm(UUID, 'poweredOff', 'disconnected')],
  ['govc', 'unknown', vm(UUID, 'suspended')],
  ['govc', 'unknown', lines(vm(UUID, 'poweredOff'), vm(UUID, 'poweredOn'))],
  ['govc', 'unknown', vm(undefined, 'poweredOff', 'inaccessible')],
  ['openstack', 'running', [nova('ACTIVE')]],
  ['openstack', 'off', [nova('SHELVED_OFFLOADED')]],
  ['openstack', 'unknown', [nova('SHUTOFF', 'powering-on')]],
  ['openstack', 'unknown', [nova('SOFT_DELETED')]],
  ['hcloud', 'running', [{ id: 42, status: 'running' }]],
  ['hcloud', 'off for now', [{ id: 42, status: 'off' }]],
  ['hcloud', 'unknown', [{ id: 42, status: 'starting' }]],
])('%s: %s (%#)', async (program, expected, reply) => {
  fakeProgram(program, reply);
  expect((await answersOf(clouds(), [IDS[program]])).map(brief)).toEqual([expected]);
});

describe('an instance that the list lacks', () => {
  /** For each program: its direct question, a list without the instance, that instance running, and "not found". */
  const CLOUDS = {
    aws: [
      '--instance-ids',
      { Reservations: [] },
      ec2('running'),
      'An error occurred (InvalidInstanceID.NotFound) when',
    ],
    az: [
      'virtualmachines/vm',
      { value: [] },
      azure('PowerState/running').value[0],
      'ERROR: Not Found({"error":{"code":"ResourceNotFound"}})',
    ],
    gcloud: [
      'describe',
      gce('RUNNING', { zone: 'https://x/zones/europe-west1-c' }),
      gce('RUNNING')[0],
      "The resource 'projects/shop-prod/zones/europe-west1-b/instances/vm' was not found",
    ],
    govc: ['vm.info', vm('another', 'poweredOn'), 'Name: vm', 'govc: no such VM'],
    openstack: ['show', [], { status: 'ACTIVE' }, `No Server found for ${UUID}`],
    hcloud: ['describe', [], { id: 42, status: 'running' }, 'hcloud: server not found: 42'],
  };
  const fails = (message: string) => `cat >&2 <<'END'\n${message}\nEND\nexit 1`;
  async function stateWhen(program: string, direct: string) {
    const [question, list] = CLOUDS[program];
    fakeProgram(
      program,
      `case "$*" in find*) ${lines(['/east', '/west'])};; *${question}*) ${direct}\n;; *) ${lines(list)};; esac`,
    );
    return (await answersOf(clouds(), [IDS[program]]))[0].state;
  }

  test.each(Object.keys(CLOUDS))('is gone only if %s, asked for its ID, does not find it', async (program) => {
    const [, list, running, notFound] = CLOUDS[program];
    expect(await stateWhen(program, fails(notFound))).toBe('gone');
    expect(await stateWhen(program, lines(running))).toBe(program === 'govc' ? 'unknown' : 'running');
    expect(await stateWhen(program, lines(list))).toBe('unknown');
    expect(await stateWhen(program, fails('HTTP 404: the endpoint was not found'))).toBe('unknown');
  });

  test.each([
    ['az', 'ERROR: Not Found({"error":{"code":"SubscriptionNotFound"}})'],
    ['gcloud', "The resource 'projects/shop-prod' was not found"],
  ])('is not gone if %s misses the whole account', async (program, message) => {
    expect(await stateWhen(program, fails(message))).toBe('unknown');
  });

  test('is not gone if another datacenter has it', async () => {
    expect(await stateWhen('govc', `case "$*" in */west*) exit 0;; esac\n${fails('govc: no such VM')}`)).toBe(
      'unknown',
    );
  });
});

test.each([
  ['respelled', 'azure:///westeurope/VM', IDS.az],
  ['different', 'azure:///westeurope/other', IDS.az],
  ['different', 'azure:///westeurope/vm', 'azure:///northeurope/vm'],
  [
    'different',
    'azure:///westeurope/3',
    `azure://${GROUP}/providers/Microsoft.Compute/virtualMachineScaleSets/a/virtualMachines/3`,
  ],
  ['different', IDS.az.replace('/shop/', '/other/'), IDS.az],
])('%s: %s and %s', (expected, a, b) => {
  expect([compareProviderIds(a, b), compareProviderIds(b, a)]).toEqual([expected, expected]);
});

describe('a program that fails gives unknown, with the reason', () => {
  test.each([
    [
      'an expired login',
      'echo "ExpiredToken: log in again" >&2; exit 255',
      /exited with 255: "ExpiredToken: log in again"/,
    ],
    ['throttling after part of a list', 'echo []; echo RequestLimitExceeded >&2; exit 1', /RequestLimitExceeded/],
    ['a crash', 'kill -9 $$', /was ended by SIGKILL/],
    ['a prompt', 'read code || exit 2', /exited with 2$/],
    ['a web page', 'echo "<html>a secret</html>"', /did not print the JSON that was expected( at 0)?$/],
    ['cut output', `echo '[{"id": 4'`, /did not print the JSON/],
    ['an error as JSON', `echo '{"error": "denied"}'`, /did not print the JSON/],
  ])('%s', async (_, script, reason) => {
    for (const [program, id] of Object.entries(IDS)) {
      fakeProgram(program, script);
      expect(await answersOf(clouds(), [id])).toMatchObject([
        { state: 'unknown', reason: expect.stringMatching(reason) },
      ]);
    }
  });

  test('a missing program', async () => {
    fakeProgram('other', '');
    expect(await answersOf(clouds(), [IDS.aws])).toMatchObject([
      { state: 'unknown', reason: 'aws is not installed, or not on PATH' },
    ]);
  });

  test('a path that cannot be run', async () => {
    const command = `${fakeProgram('ask', '').path}/below`;
    expect(await answersOf(clouds({ command }), [IDS.aws])).toMatchObject([
      { state: 'unknown', reason: 'below could not be run (ENOTDIR)' },
    ]);
  });

  test('a timeout, although the program ignores SIGTERM', async () => {
    fakeProgram('aws', 'trap "" TERM; exec sleep 600');
    const [{ state, reason }] = await answersOf(clouds({ timeoutMs: 1000 }), [IDS.aws]);
    expect([state, reason]).toEqual(['unknown', 'aws did not answer within 1s; --request-timeout sets that limit']);
  });

  test('closing the source ends the program', async () => {
    const program = fakeProgram('aws', 'exec sleep 600');
    const source = clouds();
    const answers = answersOf(source, [IDS.aws]);
    await expect.poll(program.calls, { timeout: 20_000 }).toHaveLength(1);
    source.close();
    expect(await answers).toMatchObject([{ state: 'unknown' }]);
  });
});

describe('provider IDs', () => {
  const SET = `${GROUP}/providers/microsoft.compute/virtualmachinescalesets/pool`;
  test.each([
    ['aws:///us-gov-west-1b/i-0abc', { place: 'us-gov-west-1', id: 'i-0abc' }],
    ['aws:///us-west-2-lax-1a/i-0abc', { place: 'us-west-2' }],
    ['aws:///eu-west-1/i-0abc', { place: 'eu-west-1' }],
    ['aws:////i-0abc', { place: '' }],
    ['aws:///i-0abc', { place: '' }],
    [IDS.az, { scope: GROUP }],
    [`azure://${SET}/virtualMachines/3`, { place: `${SET}/virtualMachines` }],
    ['gce:///example.com:shop/us-east1-b/vm', { place: 'example.com:shop', scope: 'example.com:shop/us-east1-b' }],
    [`openstack://RegionTwo/${UUID}`, { place: 'RegionTwo', id: UUID }],
    [`openstack:///RegionTwo/${UUID}`, { place: 'RegionTwo', id: UUID }],
    ['hcloud:///fsn1-dc14/42', { id: '42' }],
  ])('%s', (id, location) => expect(cloudOf(id).locate(id)).toMatchObject(location));

  test.each([
    'aws:///eu-west-1a/0123/fargate-ip-10-0-0-1',
    'aws:///eu-west-1a/i-0abc,i-0def',
    'aws:///eu-west-1a/i-*',
    'aws:///eu-west-1a/i-0abc\n',
    'azure:///westeurope/vm',
    `azure:///subscriptions/${UUID}/resourceGroups/../providers/Microsoft.Compute/virtualMachines/vm`,
    'gce://--project/europe-west1-b/vm',
    'hcloud://bm-42',
    'hrobot://42',
    'docker:////node-1',
  ])('no CLI is asked about %j', async (id) => {
    const program = fakeProgram(cloudOf(id)?.source ?? 'hcloud', []);
    expect(await answersOf(clouds(), [id])).toMatchObject([{ state: 'unknown' }]);
    expect(program.calls()).toEqual([]);
  });

  test('however one is damaged, what reaches a program is neither an option nor special to a shell or a URL', () => {
    const route = routerFor({ useCloudClis: true, command: 'program' });
    const junk = fc.constantFrom(...' \n;&|$`\'"*?#,<>\\%{}'.split(''), '--', '/../', '-x');
    fc.assert(
      fc.property(fc.constantFrom(...Object.values(IDS)), fc.nat(), fc.boolean(), junk, (id, at, cut, text) => {
        const index = at % (id.length + 1);
        const found = route((cut ? '' : id.slice(0, index)) + text + id.slice(index));
        for (const part of found.cloud ? [found.place, found.id] : []) {
          expect(part).toMatch(/^(?!-)(?!.*\/\.\.\/)[\w./:-]*$/);
        }
      }),
      { seed: SEED, numRuns: 3000 },
    );
  });
});

test("az follows a next link's query, and never its host", async () => {
  const first = { value: [], nextLink: 'https://elsewhere.example/path?skip=2' };
  const az = fakeProgram(
    'az',
    `case "$*" in *skip=2) ${lines(azure('PowerState/running'))};; *) ${lines(first)};; esac`,
  );
  expect(await answersOf(clouds(), [IDS.az])).toMatchObject([{ state: 'running' }]);
  expect(az.calls()[1]).toBe(
    `rest --method get --output json --url /subscriptions/${UUID}/providers/Microsoft.Compute/virtualMachines?skip=2`,
  );
});

describe('--instance-command', () => {
  test('gets the IDs as arguments, and only its three words count', async () => {
    const states = {
      'x://a': 'running',
      'x://b': 'off',
      'x://c': 'gone',
      'x://d': 'Gone',
      'x://e': null,
      [IDS.govc]: 'off',
    };
    const program = fakeProgram('ask', states);
    const ids = [...Object.keys(states), 'x://unanswered'];
    const answers = await answersOf(clouds({ command: program.path }), [...ids, '--help', 'x://$(id)']);
    expect(answers.map(brief).join()).toBe('running,off,gone,unknown,unknown,off for now,unknown,unknown,unknown');
    expect(program.calls()).toEqual([ids.join(' ')]);
  });

  test('with --check-instances, it gets only what no CLI takes', async () => {
    const program = fakeProgram('ask', { 'hrobot://1': 'off' });
    const answers = await answersOf(clouds({ command: program.path, useCloudClis: true }), [IDS.hcloud, 'hrobot://1']);
    expect(answers.map(({ source }) => source)).toEqual(['hcloud', 'ask']);
    expect(program.calls()).toEqual(['hrobot://1']);
  });

  test('a region is a scope, and a zone is not', async () => {
    const ids = ['eu-west-1a', 'eu-west-1b', 'us-east-1a'].map((zone) => `aws:///${zone}/i-1`);
    const [a, b, elsewhere] = await answersOf(clouds({ command: fakeProgram('ask', {}).path }), ids);
    expect([a.scope === b.scope, a.scope === elsewhere.scope]).toEqual([true, false]);
  });
});

describe('Metal3', () => {
  const off = { poweredOn: false };
  test.each([
    ['running', {}],
    ['running', {}, 'baremetalhost:///default/host/uid-1'],
    ['running', { uid: UUID }, `metal3://${UUID}`],
    ['off', { status: off, spec: { online: false } }],
    ['off for now', { status: off, annotations: { 'reboot.metal3.io/metal3-remediation-1': '' } }],
    ['off for now', { status: off }],
    ['off for now', { status: off, annotations: { 'reboot.metal3.io': '' } }],
    ['off for now', { status: off, spec: { online: false, disablePowerOff: true } }],
    ['unknown', { status: { ...off, operationalStatus: 'error' } }],
    ['unknown', { status: { ...off, provisioning: { state: 'deprovisioning' } } }],
    ['unknown', { status: off, annotations: { 'baremetalhost.metal3.io/paused': '' } }],
    ['unknown', { status: off, spec: { consumerRef: { name: 'another' } } }],
    ['unknown', {}, 'metal3://default/missing/m'],
  ] as any[])(
    '%s: %j %s',
    async (expected, { spec, status, annotations, uid = 'uid-1' }, id = 'metal3://default/host/m') => {
      const fleet = new Fleet('v1beta2');
      fleet.manage(
        namespaced(
          'metal3.io/v1alpha1',
          'BareMetalHost',
          'host',
          {
            metadata: { annotations },
            spec: { online: true, consumerRef: { name: 'm' }, ...spec },
            status: { poweredOn: true, operationalStatus: 'OK', provisioning: { state: 'provisioned' }, ...status },
          },
          { uid },
        ),
      );
      expect((await answersOf(clouds(), [id], sourceOf(fleet).management)).map(brief)).toEqual([expected]);
    },
  );
});
