import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { exitCodeOf } from '../../../src/model/report.ts';
import { budget, pod, signingRequest } from '../../builders/builtin.ts';
import { type ApiName, Fleet } from '../../builders/fleet.ts';
import { checksIn, folderOf, read } from './support.ts';

function stuckFleet(api: ApiName) {
  const fleet = new Fleet(api);
  fleet.machine('well');
  fleet.machine('m', { deleting: 'drain' });
  fleet.add(pod('web', 'm-node'), budget('web'));
  fleet.orphan('o');
  return fleet;
}

const EXPECTED = ['drain-blocked m', 'orphan-node o'];

/** One file for each object, at `FOLDER/NAMESPACE/KIND/NAME.yaml`. */
const filesIn = (folder: string, objects) =>
  Object.fromEntries(
    objects.map((object) => {
      const { namespace, name } = object.metadata;
      return [[folder, namespace, object.kind, `${name}.yaml`].filter(Boolean).join('/'), stringify(object)];
    }),
  );

describe("the artifacts of Cluster API's tests", () => {
  const { management, workload } = stuckFleet('v1beta2');
  const bootstrapNode = new Fleet('v1beta2').node('kind-control-plane');

  test.each<[string, Record<string, string>]>([
    [
      'with a bootstrap cluster',
      {
        ...filesIn('_artifacts/clusters/bootstrap/resources', [...management, bootstrapNode]),
        ...filesIn('_artifacts/clusters/shop/resources', workload),
        '_artifacts/clusters/bootstrap/logs/capi-system/manager/manager-log-metadata.json': '{"job":"manager"}',
      },
    ],
    [
      'with every object under the bootstrap cluster',
      filesIn('clusters/bootstrap/resources', [...management, ...workload]),
    ],
    ['of a cluster that manages itself', filesIn('clusters/shop/resources', [...management, ...workload])],
  ])('%s', async (_, files) => {
    const plain = await read(
      folderOf({ ...filesIn('management', management), ...filesIn('clusters/default/shop', workload) }),
    );
    const report = await read(folderOf(files));
    expect([checksIn(report), report.summary.nodes]).toEqual([['drain-blocked m'], 4]);
    expect(report.findings.map(({ summary }) => summary)).toEqual(plain.findings.map(({ summary }) => summary));
  });

  test("never give one cluster another's Nodes", async () => {
    const files = {
      ...filesIn('clusters/bootstrap/resources', management),
      ...filesIn('clusters/other/resources', workload),
    };
    const report = await read(folderOf(files));
    expect(report.summary.nodes).toBe(0);
    expect(report.blindSpots).toContainEqual(expect.objectContaining({ cluster: 'default/shop', resource: 'nodes' }));
  });
});

describe('a malformed file', () => {
  const clean = filesIn('dump', stuckFleet('openshift').management);
  const owned = 'metadata:\n  ownerReferences:\n  - apiVersion: apps/v1\n    kind: Deployment\n  name: "cut';

  test.each([
    ['dump/a/configmaps.yaml', `apiVersion: v1\nkind: ConfigMap\n${owned}`],
    [
      'namespaces/a/core/configmaps.yaml',
      'apiVersion: v1\nitems:\n- apiVersion: v1\n  data:\n    a: |\n      kind: Pod\n  kind: ConfigMap\n',
    ],
    ['dump/routes.json', '{"kind":"Route","metadata":{"ownerReferences":[{"kind":"Deployment"}],"na'],
    ['dump/services.json', '{\n  "kind": "ServiceList",\n  "items": [\n    {\n      "spec": {\n        "kind": "Pod",'],
    ['chart/Chart.yaml', 'apiVersion: v2\nname: shop\n'],
    ['chart/templates/a.yaml', '{{- if .Values.a }}\n\ta: ['],
    ['namespaces/a/metrics.json', '\0\0\0'],
  ])('about something else is a note: %s', async (path, content) => {
    const [report, whole] = [await read(folderOf({ ...clean, [path]: content })), await read(folderOf(clean))];
    expect(report.findings).toEqual(whole.findings);
    expect(report.blindSpots).toEqual(whole.blindSpots);
    expect(report.notes.map(({ text }) => text)).toContainEqual(expect.stringContaining(path));
  });

  test.each([
    ['dump/a.yaml', `apiVersion: v1\nkind: Node\n${owned}`],
    ['dump/a.yaml', 'apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Service\n- apiVersion: v1\n  kind: Pod\n'],
    ['dump/a.json', '{\n  "items": [\n    {\n      "kind": "Service"\n    },\n    {\n      "kind": "Pod",'],
    ['dump/a.json', '{"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta2","kind":"AWSMachine","sp'],
    ['dump/nodes/a.json', '{"metadata":{"na'],
    ['dump/pod-disruption-budgets/a.json', '[{"metadata":{"na'],
    ['dump/machines.machine.openshift.io.json', '{"apiVer'],
  ])('that a diagnosis may need is an error: %s %j', async (path, content) => {
    await expect(read(folderOf({ ...clean, [path]: content }))).rejects.toThrow(path);
  });
});

test('a certificate request may lack its request, or have it overwritten', async () => {
  const fleet = stuckFleet('openshift');
  const [without, overwritten] = [signingRequest('a', 'x'), signingRequest('b', 'y')];
  delete without.spec.request;
  overwritten.spec.request = 'UkVEQUNURUQ=';
  fleet.add(without, overwritten);
  expect(checksIn(await read(folderOf(filesIn('dump', fleet.management))))).toEqual(EXPECTED);
});

test('an OpenShift Insights archive: Nodes without a kind, masked provider IDs, and only some pods', async () => {
  const fleet = new Fleet('openshift');
  fleet.machine('well');
  fleet.machine('m', { deleting: 'drain' });
  fleet.orphan('o');
  fleet.add(pod('operator', 'well-node'));
  const files = fleet.management.map(({ apiVersion, kind, ...rest }) => {
    const masked = kind === 'Machine' ? { ...rest, spec: { ...rest.spec, providerID: 'x'.repeat(37) } } : rest;
    const saved = ['Node', 'Pod'].includes(kind) ? masked : { apiVersion, kind, ...masked };
    return [`config/${kind.toLowerCase()}/${rest.metadata.name}.json`, JSON.stringify(saved)];
  });
  const report = await read(folderOf(Object.fromEntries(files)));
  expect(report.summary).toMatchObject({ machines: 3, nodes: 4 });
  expect(checksIn(report).filter((finding) => !finding.endsWith(' m'))).toEqual(['orphan-node o']);
  expect(report.blindSpots.map(({ resource }) => resource)).toContain('pods');
});

test.each<ApiName>(['v1beta1', 'v1beta2', 'kubermatic', 'openshift', 'gardener'])(
  'a running Machine whose spec was dropped is no finding: %s',
  async (api) => {
    const fleet = new Fleet(api);
    fleet.machine('a');
    fleet.machine('b');
    fleet.change('Machine', 'a', { spec: null });
    const report = await read(folderOf(filesIn('dump', [...fleet.management, ...fleet.workload])));
    expect(checksIn(report)).toEqual([]);
    expect(exitCodeOf(report, 'warning')).not.toBe(3);
  },
);
