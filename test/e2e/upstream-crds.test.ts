import { describe, expect, onTestFinished, test } from 'vitest';
import type { ApiName } from '../builders/fleet.ts';
import { object } from '../builders/object.ts';
import { fleetOf } from '../cases/case.ts';
import { CASES } from '../cases/index.ts';
import { collectionPath, ignore } from '../lab/api.ts';
import { installCrds, readList } from '../lab/crds.ts';
import { startControlPlane } from '../lab/servers/control-plane.ts';
import { sharedPath } from '../shared-folder.ts';

describe.skipIf(!sharedPath('crds'))('the upstream CRDs accept every object that the cases build, unpruned', () => {
  test.each<[ApiName[], string[]]>([
    [
      ['v1beta1', 'kubermatic', 'karpenter'],
      ['cluster-api-v1.10.2', 'kubermatic-machine-controller', 'karpenter'],
    ],
    [
      ['v1beta2', 'openshift', 'gardener'],
      ['cluster-api-v1.13.4', 'openshift-machine-api', 'gardener-mcm'],
    ],
  ])('%j', async (apis, files) => {
    const { api, stop } = await startControlPlane();
    onTestFinished(stop);
    const built = CASES.flatMap((one) =>
      one.apis.filter((name) => apis.includes(name)).flatMap((name) => fleetOf(one, name).management),
    );
    const isOf = ({ spec }, { apiVersion, kind }) =>
      apiVersion.startsWith(`${spec.group}/`) && kind === spec.names.kind;
    const crds = files
      .flatMap((file) => readList(sharedPath('crds', `${file}.json.gz`)))
      .filter((crd: any) => built.some((one: any) => isOf(crd, one)));
    // Without the status subresource, one create has the status validated too.
    const plain = (versions) =>
      versions.filter(({ storage }) => storage).map(({ subresources, ...version }) => version);
    await installCrds(
      api,
      crds.map((crd) => ({ ...crd, spec: { ...crd.spec, conversion: undefined, versions: plain(crd.spec.versions) } })),
    );

    const distinct = new Map(
      built
        .filter((one: any) => crds.some((crd: any) => isOf(crd, one)))
        .map((one) => [JSON.stringify([one.kind, one.spec, one.status]), one]),
    );
    expect(distinct.size).toBeGreaterThan(50);
    for (const namespace of new Set(built.map(({ metadata }) => metadata.namespace ?? 'default'))) {
      await api.create(object('v1', 'Namespace', namespace)).catch(ignore(409));
    }
    const refusals = [];
    for (const {
      metadata: { resourceVersion, ...metadata },
      ...one
    } of distinct.values()) {
      const path = `${collectionPath(one.apiVersion, one.kind, metadata.namespace)}?dryRun=All&fieldValidation=Strict`;
      await api.request('POST', path, { ...one, metadata }).catch((error) => refusals.push(error.message));
    }
    // That field is only in the CRD of clusters with the MachineAPIMigration feature gate.
    expect(refusals.filter((refusal) => !refusal.endsWith('unknown field "status.authoritativeAPI"'))).toEqual([]);
  });
});
