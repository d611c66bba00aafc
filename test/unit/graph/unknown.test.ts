import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { unread } from '../../../src/model/read.ts';
import { exitCodeOf } from '../../../src/model/report.ts';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { trim, trimChecked } from '../../../src/sources/trim.ts';
import { type ApiName, Fleet } from '../../builders/fleet.ts';
import { controlPlane, machineDeployment, machineSet, providerManager } from '../../builders/graph.ts';
import { SEED } from '../../seed.ts';
import { diagnose, requestFor, sourceOf } from '../support/offline.ts';

const APIS: ApiName[] = ['v1beta1', 'v1beta2', 'kubermatic', 'openshift', 'gardener'];

function healthy(api: ApiName): Fleet {
  const fleet = new Fleet(api);
  (api === 'openshift' ? machineSet : machineDeployment)(fleet, 'md', { machines: { a: {}, b: {} } });
  if (api.startsWith('v1beta')) {
    controlPlane(fleet);
    providerManager(fleet, 'infrastructure-lab');
  }
  return fleet;
}

/** Diagnoses a fleet whose management cluster does not give up these kinds. */
function without(fleet: Fleet, kinds: RegExp, cause: 'forbidden' | 'uncollected' | 'failed') {
  const source = sourceOf(fleet);
  const list = source.management.list.bind(source.management);
  source.management.list = async (query) => (kinds.test(query.kind.kind) ? unread(cause, cause) : list(query));
  return doctor(source, requestFor(), { preflight: false });
}

describe.each(APIS)('a healthy %s cluster', (api) => {
  const NEWER_KINDS = /^(MachineSet|MachineDeployment|ControlPlaneMachineSet|KubeadmControlPlane|.*Template)$/;

  test.each(['forbidden', 'uncollected'] as const)('passes with a note where its owners are %s', async (cause) => {
    const report = await without(healthy(api), NEWER_KINDS, cause);
    expect([report.findings, exitCodeOf(report, 'info')]).toEqual([[], 0]);
    expect(report.notes.map(({ text }) => text)).toEqual([expect.stringMatching(/^Not checked.*machinesets\./)]);
  });

  test('does not pass where reading its owners fails', async () => {
    const report = await without(healthy(api), /^MachineSet$/, 'failed');
    expect(report.findings).toEqual([]);
    expect(report.blindSpots.map(({ resource }) => resource)).toEqual([expect.stringMatching(/^machinesets\./)]);
  });

  test('gets no finding from a dump that has dropped the spec or the status of any one kind', async () => {
    const kinds = new Set([...healthy(api).management, ...healthy(api).workload].map(({ kind }) => kind));
    const alarms = [];
    for (const [kind, fields] of [...kinds].flatMap((kind) =>
      [['spec'], ['status'], ['spec', 'status']].map((fields) => [kind, fields]),
    )) {
      const fleet = healthy(api);
      for (const object of [...fleet.management, ...fleet.workload]) {
        if (object.kind === kind) for (const field of fields) delete object[field];
      }
      const { findings } = await diagnose(fleet);
      alarms.push(...findings.map(({ check, summary }) => `${kind} without ${fields.join()}: ${check}: ${summary}`));
    }
    expect(alarms).toEqual([]);
  });
});

test('a bootstrap object that cannot be read is not taken for one that is gone', async () => {
  const fleet = new Fleet('v1beta1');
  fleet.machine('m', { deleting: 'infrastructure', infrastructure: false, bootstrap: {}, conditions: [] });
  fleet.change('Machine', 'm', {
    status: { conditions: [{ type: 'PreTerminateDeleteHookSucceeded', status: 'True' }] },
  });
  const report = await without(fleet, /^LabConfig$/, 'forbidden');
  expect(report.findings.map(({ check }) => check)).not.toContain('lost-watch');
  expect(report.blindSpots.map(({ resource }) => resource)).toEqual(['labconfigs.bootstrap.cluster.x-k8s.io']);
});

describe('declared fields', () => {
  const objects = APIS.flatMap((api) => [...healthy(api).management, ...healthy(api).workload]);
  const FIELDS = ['conditions', 'replicas', 'version', 'ready', 'template', 'addresses', 'userData', 'password'];

  test('whatever a field holds, trimming twice changes nothing more and finds nothing wrong', () => {
    const change = fc.tuple(
      fc.constantFrom(...objects),
      fc.constantFrom('spec', 'status'),
      fc.constantFrom(...FIELDS),
      fc.jsonValue(),
    );
    fc.assert(
      fc.property(change, ([object, part, field, value]) => {
        const once = trim({ ...object, [part]: { ...object[part], [field]: value } }, object.apiVersion, object.kind);
        expect(trimChecked(once, object.apiVersion, object.kind)).toEqual({ object: once, mismatch: undefined });
        expect(JSON.stringify(once)).not.toMatch(/userData|password/);
      }),
      { seed: SEED, numRuns: 300 },
    );
  });

  test("a provider's field of another type costs only that field", () => {
    const status = { version: { major: 1 }, conditions: [{ type: 'Ready', status: 'False' }] };
    expect(trimChecked({ metadata: { name: 'a' }, status }, 'example.com/v1', 'OddMachine')).toEqual({
      object: expect.objectContaining({ status: { conditions: status.conditions } }),
      mismatch: undefined,
    });
  });
});
