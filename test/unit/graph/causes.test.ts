import { describe, expect, test } from 'vitest';
import { ownersOf } from '../../../src/analysis/owners.ts';
import { whyNoReplacement } from '../../../src/analysis/replacement.ts';
import { exitCodeOf } from '../../../src/model/report.ts';
import { silenceAnnotation } from '../../../src/model/silence.ts';
import { namesOf } from '../../../src/reconcile/completion.ts';
import { requireMachines, survey } from '../../../src/reconcile/survey.ts';
import { event, node } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import { controlPlane, find, machineDeployment, providerManager } from '../../builders/graph.ts';
import { ago, condition } from '../../builders/object.ts';
import { diagnose, requestFor, sourceOf } from '../support/offline.ts';

const titles = (refs) => refs.map(({ kind, name }) => `${kind}/${name}`);
const refused = (index: number) => ({ stage: 'provisioning', error: `quota exceeded, request 7f${index}a` }) as const;

function shop(machines = {}, api: 'v1beta1' | 'v1beta2' = 'v1beta2') {
  const fleet = new Fleet(api);
  controlPlane(fleet);
  machineDeployment(fleet, 'md', { machines: { ok: {}, ...machines } });
  machineDeployment(fleet, 'gpu', { machines: { g: {} } });
  return fleet;
}

describe('one cause', () => {
  test('the chain runs from the Cluster to the object that reports the error', async () => {
    const { findings } = await diagnose(shop({ m: refused(1) }));
    expect(titles(findings[0].chain)).toEqual([
      'Cluster/shop',
      'MachineDeployment/md',
      'MachineSet/md-a',
      'Machine/m',
      'LabMachine/m',
    ]);
  });

  test('Machines that fail alike are one finding, and another error stays apart', async () => {
    const fleet = shop({
      a: refused(1),
      b: refused(2),
      c: refused(3),
      d: { stage: 'provisioning', error: 'no such image' },
    });
    const { findings, summary } = await diagnose(fleet);
    expect(findings.map(({ subject, affects = [] }) => [subject.name, ...affects.map(({ name }) => name)])).toEqual([
      ['md-a', 'a', 'b', 'c'],
      ['d'],
    ]);
    expect(summary.stuck).toBe(4);
    const named = await diagnose(fleet, { names: ['a', 'b', 'c'] });
    expect(named.findings.map(({ subject }) => subject.name)).toEqual(['a', 'b', 'c']);
  });

  test("a Machine's name finds the cause that it waits for", async () => {
    const fleet = shop({ m: { stage: 'provisioning' } });
    providerManager(fleet, 'infrastructure-lab', { downSince: ago('1h') });
    const { findings } = await diagnose(fleet, { names: ['m'] });
    expect(findings.map(({ check, chain }) => [check, titles(chain).at(-2)])).toEqual([
      ['controller-down', 'Machine/m'],
      ['provisioning-stuck', 'MachineSet/md-a'],
    ]);
    expect(findings[1].causedBy.id).toBe(findings[0].id);
  });
});

describe("an owner's name", () => {
  const outline = ({ ref, state, size, children, healthy }) => [
    ref.name,
    state,
    size,
    healthy,
    ...children.map(outline),
  ];

  test('draws the tree, folded where it is healthy', async () => {
    const { trees } = await diagnose(shop({ m: refused(1) }), { names: ['cluster/shop'] });
    expect(outline(trees[0])).toEqual([
      'shop',
      'stalled',
      undefined,
      0,
      ['shop', 'ok', undefined, 0],
      ['cp', 'ok', '1 of 1 ready', 0],
      ['gpu', 'ok', '1 of 1 ready', 0],
      ['md', 'stalled', '1 of 2 ready', 0, ['md-a', 'stalled', '1 of 2 ready', 1, ['m', 'cause', undefined, 0]]],
    ]);
  });

  test('does not call a symptom the cause once its cause is silenced', async () => {
    const fleet = new Fleet('v1beta2');
    const sets = { 'md-a': { machines: { m: refused(1) } } };
    machineDeployment(fleet, 'md', { sets, replicas: 2, status: { upToDateReplicas: 0 } });
    const { metadata } = find(fleet, 'Machine', 'm');
    const { takenAt: at } = await diagnose(fleet);
    const silence = { check: undefined, reason: 'known', user: 'operator', at, until: at + 3_600_000 };
    const { key, value } = silenceAnnotation(metadata, silence);
    metadata.annotations = { ...metadata.annotations, [key]: value };
    const { trees, findings } = await diagnose(fleet, { names: ['cluster/shop'] });
    expect(findings.map(({ subject }) => subject.name).sort()).toEqual(['m', 'md']);
    expect(outline(trees[0]).flat(Infinity).join(' ')).toMatch(/ md stalled .* md-a stalled .* m cause /);
  });

  test.each([
    ['md/md', ['m', 'ok'], 1],
    ['machinedeployments.cluster.x-k8s.io/gpu', ['g'], 0],
    ['ms/md-a', ['m', 'ok'], 1],
    ['kcp/cp', ['cp-0'], 0],
    ['cl/shop', ['cp-0', 'g', 'm', 'ok'], 1],
  ])('%s selects the Machines below it, and their findings', async (name, machines, findings) => {
    const seen = await survey(sourceOf(shop({ m: refused(1) })), requestFor({ names: [name] }));
    expect(seen.members.map(({ machine }) => machine.name)).toEqual(machines);
    expect(seen.findings).toHaveLength(findings);
    expect(() => requireMachines(seen)).toThrow(/is not a Machine/);
  });

  test('is completed', async () => {
    expect(await namesOf(sourceOf(shop()), 'owners', undefined)).toEqual(
      expect.arrayContaining(['cluster/shop', 'machinedeployment/md']),
    );
  });
});

describe('whether an owner could replace a Machine', () => {
  async function judge(change: (fleet: Fleet) => unknown) {
    const fleet = shop();
    fleet.change('MachineSet', 'md-a', {
      spec: { template: { spec: { version: 'v1.33.4' } } },
      status: { conditions: [condition('ScalingUp', false)] },
    });
    change(fleet);
    const [{ cluster, machine }] = (await survey(sourceOf(fleet), requestFor({ names: ['ok'] }))).members;
    return { why: whyNoReplacement(cluster, machine), sizer: ownersOf(cluster, machine).at(-1).sizer?.by };
  }
  const upgrade = (fleet: Fleet) => fleet.change('KubeadmControlPlane', 'cp', { spec: { version: 'v1.33.5' } });

  test.each([
    [/workers does not exist/, (fleet) => fleet.change('LabMachineTemplate', 'workers', null)],
    [/ControlPlaneIsStable/, upgrade],
    [
      /is paused/,
      (fleet) => fleet.change('MachineSet', 'md-a', { metadata: { annotations: { 'cluster.x-k8s.io/paused': '' } } }),
    ],
    [
      /infrastructure-lab-manager is not running/,
      (fleet) => providerManager(fleet, 'infrastructure-lab', { downSince: ago('1h') }),
    ],
  ])('not while %s', async (reason, change) => {
    expect((await judge(change)).why).toMatch(reason);
  });

  test('it could where the preflight check is waived', async () => {
    const annotations = { 'machineset.cluster.x-k8s.io/skip-preflight-checks': 'ControlPlaneIsStable' };
    expect(
      (await judge((fleet) => [upgrade(fleet), fleet.change('MachineSet', 'md-a', { metadata: { annotations } })])).why,
    ).toBeUndefined();
  });

  const topology = (replicas?: number) => (fleet: Fleet) => {
    const labels = { 'topology.cluster.x-k8s.io/owned': '', 'topology.cluster.x-k8s.io/deployment-name': 'web' };
    fleet.change('MachineDeployment', 'md', { metadata: { labels } });
    fleet.change('Cluster', 'shop', {
      spec: { topology: { workers: { machineDeployments: [{ name: 'web', replicas }] } } },
    });
  };
  const managedBy = (manager: string, spec: object) => (fleet: Fleet) =>
    fleet.change('MachineDeployment', 'md', {
      metadata: { managedFields: [{ manager, fieldsV1: { 'f:spec': spec } }] },
    });

  test.each([
    ["the Cluster's topology", topology(1)],
    [undefined, topology()],
    ['argocd-controller', managedBy('argocd-controller', { 'f:replicas': {} })],
    [undefined, managedBy('argocd-controller', { 'f:template': {} })],
  ])('its size is set by %s', async (sizer, change) => {
    expect((await judge(change)).sizer).toBe(sizer);
  });
});

describe("Kubermatic's Machines", () => {
  test('one that has recreated its instance is timed from the new one', async () => {
    const fleet = new Fleet('kubermatic');
    const machine = fleet.machine('m', { stage: 'provisioned' });
    const conflict = event(machine, 'ReconcilingError', 'Operation cannot be fulfilled: the object has been modified');
    fleet.manage(
      { ...event(machine, 'Created', 'Successfully created instance', 'Normal'), lastTimestamp: ago('2m') },
      conflict,
    );
    const { findings, waits } = await diagnose(fleet);
    expect(findings).toEqual([]);
    expect(waits.map(({ check, since, evidence }) => [check, since, evidence])).toEqual([
      ['never-joined', Date.parse(ago('2m')), []],
    ]);
  });

  test.each([
    ['an Event', (fleet) => fleet.manage(event(node('m'), 'RemovingNode', 'Removing Node m', 'Normal'))],
    [
      'its last write',
      (fleet) =>
        fleet.change('Machine', 'm', {
          metadata: { managedFields: [{ manager: 'machine-controller', time: ago('1m') }] },
        }),
    ],
  ])('one that has just lost its Node is timed from %s', async (_, leaveTrace) => {
    const fleet = new Fleet('kubermatic');
    fleet.machine('m', { stage: 'provisioned', status: { conditions: [condition('Ready', true)] } });
    leaveTrace(fleet);
    const { findings, waits } = await diagnose(fleet);
    expect([findings, waits.map(({ since }) => since)]).toEqual([[], [Date.parse(ago('1m'))]]);
  });

  test('one whose deletion the cloud has refused can be resynced', async () => {
    const fleet = new Fleet('kubermatic');
    fleet.machine('m', { deleting: 'infrastructure', error: 'the instance is locked' });
    const { findings } = await diagnose(fleet);
    expect(findings.map(({ check, actions }) => [check, actions[0].action])).toEqual([
      ['infrastructure-stuck', 'resync'],
    ]);
  });
});

test("Rancher's kubeconfig, which leads into the management cluster, is no outage", async () => {
  const fleet = new Fleet('v1beta1');
  controlPlane(fleet, { kind: 'RKEControlPlane' });
  fleet.workloadSource = { error: 'connect ETIMEDOUT 10.43.0.7:443', cause: 'unreachable' };
  const report = await diagnose(fleet);
  expect(report.findings.map(({ severity }) => severity)).toEqual(['info']);
  expect(report.findings[0].summary + report.findings[0].advice).toMatch(
    /inside the management cluster.*--workload-kubeconfig/,
  );
  expect(report.blindSpots).toHaveLength(1);
  expect(exitCodeOf(report, 'warning')).not.toBe(0);
});

test('a marked Machine that nothing replaces is not promised a replacement', async () => {
  const fleet = shop({ m: { node: { ready: 'Unknown' } } }, 'v1beta1');
  const { apiVersion, metadata } = find(fleet, 'Machine', 'm');
  fleet.manage({
    apiVersion,
    kind: 'MachineHealthCheck',
    metadata: { ...metadata, ownerReferences: [] },
    spec: { unhealthyConditions: [{ type: 'Ready', status: 'Unknown' }] },
  });
  fleet.change('LabMachineTemplate', 'workers', null);
  const { findings } = await diagnose(fleet, { checks: ['node-not-ready'] });
  expect(findings[0].summary).toMatch(/may not replace it.*workers does not exist/);
});
