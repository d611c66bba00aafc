import { expect, test } from 'vitest';
import { deployment, lease } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { failing, infrastructureCluster, providerManager } from '../builders/graph.ts';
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
  expect(kept.size).toBeGreaterThan(4);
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
