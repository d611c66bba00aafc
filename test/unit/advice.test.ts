import { expect, test } from 'vitest';
import { verdictLine } from '../../src/ui/text/summary.ts';
import { deployment, lease } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { controlPlane, failing, infrastructureCluster, machineDeployment, providerManager } from '../builders/graph.ts';
import { merge } from '../builders/object.ts';
import { fleetOf } from '../cases/case.ts';
import { CASES } from '../cases/index.ts';
import { diagnose } from './support/offline.ts';

/** Advice, and the command that carries it out. Where no controller is in sight, the first step is to find it. */
const PROMISES = [
  [/\b(read|check)\b[^.]*\b(the log of|its log|provider's log)/i, / (logs|get (pods|deployments))\b/],
  [
    /^(Fix that, or |The instance will not come back: )?delete the (Machine|NodeClaim)(?!, or undo)/i,
    / (machine delete|logs kube-\S+|logs etcd-\S+)( |$)/,
  ],
  [/\bunpaus/i, / (annotate .*(paused|initializers)-|patch .*"paused":false)/],
  [/^Delete this object/, /^kubectl delete /],
  [/^Remove the (annotation|taint)/, / (annotate|taint|edit|repair) /],
  [/^Cordon the Node/, / cordon /],
  [/^(Relax the budget|Raise )/, / edit /],
];

const everyCase = CASES.flatMap((one) => (one.fires ? one.apis.map((api) => fleetOf(one, api)) : []));
const flatten = (findings) => findings.flatMap((finding) => [finding, ...flatten(finding.symptoms)]);

test("each finding's command does what its advice says", { timeout: 60_000 }, async () => {
  const [broken, kept] = [new Set(), new Set()];
  for (const fleet of everyCase) {
    for (const { check, advice, command, actions } of flatten((await diagnose(fleet)).findings)) {
      const offered = command ?? actions[0]?.command ?? '';
      const promise = PROMISES.find(([words]) => words.test(advice));
      if (promise?.[1].test(offered)) kept.add(promise);
      else if (promise) broken.add(`${check}: ${advice} -> ${offered}`);
    }
  }
  expect([...broken]).toEqual([]);
  expect(kept.size).toBeGreaterThan(5);
});

test("a provider's log is read from its own Deployment", async () => {
  const fleet = new Fleet('v1beta1');
  providerManager(fleet, 'infrastructure-lab');
  infrastructureCluster(fleet, 'LabCluster', { status: { ready: false, conditions: [failing('Ready', 'Denied')] } });
  expect((await diagnose(fleet)).findings[0].command).toBe(
    'kubectl logs deployment/infrastructure-lab-manager -n infrastructure-lab-system --all-containers --tail=200',
  );
});

test("of several replicas, the leader's log is read", async () => {
  const fleet = new Fleet('karpenter');
  const { controller } = fleet.api;
  const holder = { spec: { holderIdentity: 'karpenter-6d9f-x2k4p_0b6e7c1a' } };
  fleet.manage(deployment(...controller.deployment), merge(lease(...controller.lease), holder));
  fleet.machine('m', { deleting: 'unreported' });
  expect((await diagnose(fleet)).findings[0].command).toMatch(/^kubectl logs pod\/karpenter-6d9f-x2k4p -n kube-system/);
});

test.each([
  [
    'ControlPlaneIsStable',
    'v1.33.4-k0s.0',
    /^Make the versions of KubeadmControlPlane cp agree/,
    'edit kubeadmcontrolplane',
  ],
  ['ControlPlaneIsStable', 'v1.32.0', /^Find out why KubeadmControlPlane cp has not/, 'describe kubeadmcontrolplane'],
  ['KubeadmVersionSkew', 'v1.33.4', /^Bring the version of MachineDeployment md in line/, 'edit machinedeployment'],
])(
  'the preflight check %s, beside a control plane at %s, is mended where it is wrong',
  async (name, version, advice, command) => {
    const fleet = new Fleet('v1beta1');
    controlPlane(fleet, { status: { version } });
    const conditions = [failing('MachinesCreated', 'PreflightCheckFailed', `("${name}" preflight check failed)`)];
    machineDeployment(fleet, 'md', { replicas: 2, sets: { set: { replicas: 2, machines: { m: {} }, conditions } } });
    const finding = flatten((await diagnose(fleet)).findings).find(({ subject }) => subject.name === 'set');
    expect(finding).toMatchObject({ advice: expect.stringMatching(advice), command: expect.stringContaining(command) });
  },
);

test.each([
  [
    'a lost watch',
    'v1beta1',
    { deleting: 'infrastructure', infrastructure: false },
    /"repair" can fix/,
    /machine repair/,
  ],
  [
    'an error of the cloud',
    'openshift',
    { deleting: 'infrastructure', error: 'denied' },
    /needs a person/,
    /^kubectl (logs|get)/,
  ],
])('a resync is called a fix only where it removes the cause: %s', async (_, api, state, verdict, next) => {
  const fleet = new Fleet(api);
  fleet.machine('m', state);
  const report = await diagnose(fleet);
  expect(report.findings[0].actions[0].action).toBe('resync');
  expect(verdictLine(report, true)).toMatch(verdict);
  expect(report.next.command).toMatch(next);
});
