import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { howToEndInstance } from '../../src/dialects/none/removal.ts';
import { toNode } from '../../src/model/node.ts';
import { doctor } from '../../src/reconcile/inspect.ts';
import { budget, node, pod } from '../builders/builtin.ts';
import { ago, condition } from '../builders/object.ts';
import { EKS_GROUP, PlainCluster } from '../builders/plain.ts';
import { SEED } from '../seed.ts';
import { requestFor } from './support/offline.ts';

const CONTROL_PLANE = { 'node-role.kubernetes.io/control-plane': '' };
const DRAINED = { cordoned: true, annotations: { 'kubectl-machine/cordoned': JSON.stringify({ at: ago('5m') }) } };

type State = 'healthy' | 'dead' | 'crashing' | 'no etcd pod' | 'drained';

function controlPlane(states: readonly State[], { etcd = 'etcd' as string | false } = {}) {
  const cluster = new PlainCluster();
  for (const [index, state] of states.entries()) {
    const name = `cp-${index}`;
    const health = state === 'dead' ? { ready: 'Unknown' as const } : state === 'drained' ? DRAINED : {};
    cluster.node(name, { labels: CONTROL_PLANE, since: ago('1h'), ...health });
    const mirror = (component: string, ready = true) =>
      pod(`${component}-${name}`, name, {
        namespace: 'kube-system',
        owner: node(name),
        annotations: { 'kubernetes.io/config.mirror': 'x' },
        status: { conditions: [condition('Ready', ready, { since: ago('20m') })] },
      });
    cluster.add(mirror('kube-apiserver'));
    if (etcd && state !== 'no etcd pod') cluster.add(mirror(etcd, state !== 'crashing'));
  }
  return cluster;
}

async function preflightOf(cluster: PlainCluster, name: string) {
  const report = await doctor(cluster.source(), requestFor({ names: [name] }), { preflight: true });
  const [{ passed, items }] = report.preflights;
  return { passed, said: items.map(({ verdict, text }) => `${verdict}: ${text}`).join('\n') };
}

describe("etcd's members are the static pods", () => {
  test.each([
    [['healthy', 'healthy', 'healthy'], true, /ok: etcd keeps its quorum[^]*until it is removed from etcd/],
    [['healthy', 'healthy'], false, /1 of 2 members would be left healthy/],
    [['healthy'], false, /stop: it is the only Node of the control plane/],
    [['healthy', 'dead', 'healthy'], false, /cp-1: its Node is not Ready/],
    [['healthy', 'crashing', 'healthy'], false, /etcd-cp-1 is not Ready/],
    [['healthy', 'no etcd pod', 'healthy'], false, /cp-1: its Node has no etcd pod/],
    [['healthy', 'drained', 'healthy'], false, /cp-1: it is drained/],
    [['crashing', 'healthy', 'healthy'], true, /ok: etcd keeps its quorum/],
  ] as const)('the first of %j may go: %s', async (states, passed, said) => {
    expect(await preflightOf(controlPlane(states), 'cp-0')).toEqual({ passed, said: expect.stringMatching(said) });
  });

  test("kOps's are counted too", async () => {
    const cluster = controlPlane(['healthy', 'crashing', 'healthy'], { etcd: 'etcd-manager-main' });
    expect((await preflightOf(cluster, 'cp-0')).said).toMatch(/stop: .*etcd-manager-main-cp-1 is not Ready/);
  });

  test('an etcd that shows as no pod is never called healthy, and is taken to run on three hosts', async () => {
    const { passed, said } = await preflightOf(controlPlane(['healthy', 'healthy'], { etcd: false }), 'cp-0');
    expect([passed, said]).toEqual([true, expect.stringContaining('warn: etcd shows as no pod')]);
    expect(said).not.toContain('keeps its quorum');
    const degraded = controlPlane(['healthy', 'dead', 'healthy'], { etcd: false });
    expect((await preflightOf(degraded, 'cp-0')).passed).toBe(false);
  });

  test('a member may go exactly when the healthy ones that stay are a majority', async () => {
    const state = fc.constantFrom<State>('healthy', 'healthy', 'healthy', 'dead', 'crashing', 'drained');
    const holds = async (states: State[]) => {
      const staying = states.slice(1).filter((one) => one === 'healthy').length;
      expect((await preflightOf(controlPlane(states), 'cp-0')).passed).toBe(2 * staying > states.length);
    };
    await fc.assert(fc.asyncProperty(fc.array(state, { minLength: 1, maxLength: 6 }), holds), {
      seed: SEED,
      numRuns: 40,
    });
  });

  test.each([
    ['crashing', ['control-plane-unhealthy cp-1']],
    ['no etcd pod', ['control-plane-unhealthy cp-1']],
    ['healthy', []],
  ] as const)('doctor on a member that is %s finds %j', async (state, expected) => {
    const source = controlPlane(['healthy', state, 'healthy']).source();
    const { findings } = await doctor(source, requestFor(), { preflight: false });
    expect(findings.map(({ check, subject }) => `${check} ${subject.name}`)).toEqual(expected);
  });
});

test('a Node without a Machine gets the checks of pods and budgets that a Machine gets', async () => {
  const cluster = new PlainCluster().node('a', { group: 'general' }).add(pod('db-0', 'a', { app: 'db' }), budget('db'));
  expect(await preflightOf(cluster, 'a')).toEqual({ passed: false, said: expect.stringMatching(/stop: .*\/db\b/) });
  expect((await preflightOf(cluster, 'ok')).passed).toBe(true);
});

describe("the vendor's command for one instance", () => {
  const aws = 'aws autoscaling terminate-instance-in-auto-scaling-group --instance-id i-0a1b2c3d';
  const gke = 'gke-prod-web-1a2b3c4d-grp --instances=gke-prod-web-1a2b3c4d-x7k2 --zone=europe-west1-b --project=shop';
  const onGke = ['gce://shop/europe-west1-b/gke-prod-web-1a2b3c4d-x7k2', 'cloud.google.com/gke-nodepool'] as const;
  test.each([
    [
      'aws:///eu-west-2a/i-0a1b2c3d',
      EKS_GROUP,
      false,
      `${aws} --no-should-decrement-desired-capacity --region eu-west-2`,
    ],
    [
      'aws:///us-west-2-lax-1a/i-0a1b2c3d',
      EKS_GROUP,
      true,
      `${aws} --should-decrement-desired-capacity --region us-west-2`,
    ],
    ['aws:///us-east-1a/i-0a1b2c3d', 'kops.k8s.io/instancegroup', false, 'kops delete instance n --yes'],
    [...onGke, false, `gcloud compute instance-groups managed recreate-instances ${gke}`],
    [...onGke, true, `gcloud compute instance-groups managed delete-instances ${gke}`],
    [
      'azure:///subscriptions/1/virtualMachines/3',
      'kubernetes.azure.com/agentpool',
      true,
      'az aks nodepool delete-machines --resource-group RESOURCE_GROUP --cluster-name CLUSTER --name web --machine-names n',
    ],
    ['hcloud://4711', 'other', false, undefined],
    ['aws:///eu-west-2a/i-0a1b2c3d; reboot', EKS_GROUP, false, undefined],
  ])('%s with %s, shrinking: %s', (providerId, label, shrinks, expected) => {
    const { words } = howToEndInstance(
      toNode(node('n', { providerId, labels: { [label]: 'web' } }), undefined),
      shrinks,
    );
    expect(words?.join(' ')).toBe(expected);
  });
});
