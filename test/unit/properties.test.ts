import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exitCodeOf, type Report } from '../../src/model/report.ts';
import { doctor } from '../../src/reconcile/inspect.ts';
import { reportJson } from '../../src/ui/json.ts';
import { fleets, withObjects } from '../arbitrary-fleets.ts';
import type { Fleet } from '../builders/fleet.ts';
import { NOW } from '../builders/object.ts';
import { checkOutput } from '../schema.ts';
import { SEED } from '../seed.ts';
import { diagnose, requestFor, sourceOf } from './support/offline.ts';

const RUNS = { seed: SEED, numRuns: 300 };

const absences = ({ findings }: Report) =>
  findings
    .filter(({ check }) =>
      [
        'orphan-node',
        'node-missing',
        'dependency-missing',
        'orphan-infrastructure',
        'dangling-attachment',
        'lost-watch',
      ].includes(check),
    )
    .map(({ check, subject }) => `${check} ${subject.name}`);
const deletions = ({ findings }: Report) =>
  findings.flatMap(({ actions }) => actions).filter(({ action }) => /^(force-)?delete-/.test(action));

test('removing any kinds concludes no new absence, offers no new deletion, and hides no fault without saying so', async () => {
  const withLosses = fleets.chain((fleet) =>
    fc.tuple(
      fc.constant(fleet),
      fc.subarray([...new Set([...fleet.management, ...fleet.workload].map(({ kind }) => kind))]),
    ),
  );
  await fc.assert(
    fc.asyncProperty(withLosses, async ([fleet, lost]) => {
      const whole = await diagnose(fleet);
      // The other kinds are known to have had no objects, as an empty typed List says.
      const rest = withObjects(fleet, (objects) =>
        [...objects, ...EMPTY_LISTS].filter(({ kind }: any) => !lost.includes(kind.replace(/List$/, ''))),
      );
      const partial = await diagnose(rest, { complete: false }).catch((error) =>
        expect(error.message).toContain('no Machine API'),
      );
      if (!partial) return;
      // Without Events, an absence that is only seconds old cannot be dated, and is reported at once.
      expect(absences({ ...whole, findings: [...whole.findings, ...whole.waits] })).toEqual(
        expect.arrayContaining(absences(partial)),
      );
      const before = deletions(whole).map(({ action, risk, target }) => [`${action} ${target.name}`, risk]);
      for (const { action, risk, target } of deletions(partial)) {
        expect(before).toContainEqual([`${action} ${target.name}`, risk === 'dangerous' ? expect.any(String) : risk]);
      }
      if (lost.some((kind) => ['Node', 'Machine', 'Cluster', 'VolumeAttachment'].includes(kind))) {
        expect(exitCodeOf(partial, 'warning')).not.toBe(0);
      }
      const restsOnOptional = whole.findings.some(({ check }) =>
        ['controller-down', 'dependency-missing'].includes(check),
      );
      if (exitCodeOf(whole, 'warning') === 3 && !restsOnOptional && exitCodeOf(partial, 'warning') === 0) {
        // The released roles and snapshots lack some kinds. Those change no exit code, and are named in a note.
        expect(partial.notes.map(({ text }) => text).join()).toMatch(/not checked/i);
      }
    }),
    RUNS,
  );
});

const EMPTY_LISTS = Object.entries({
  v1: ['Pod', 'PersistentVolume', 'Namespace', 'Event'],
  'apps/v1': ['Deployment', 'StatefulSet', 'DaemonSet'],
  'policy/v1': ['PodDisruptionBudget'],
  'storage.k8s.io/v1': ['VolumeAttachment'],
  'certificates.k8s.io/v1': ['CertificateSigningRequest'],
  'cluster.x-k8s.io/v1beta1': ['MachinePool', 'MachineDrainRule', 'MachineHealthCheck'],
}).flatMap(([apiVersion, kinds]) => kinds.map((kind) => ({ apiVersion, kind: `${kind}List`, items: [] })));

test('the order of objects changes nothing in the report, which fits the schema', async () => {
  await fc.assert(
    fc.asyncProperty(fleets, fc.infiniteStream(fc.double({ noNaN: true })), async (fleet, keys) => {
      const shuffled = withObjects(fleet, (objects) =>
        objects
          .map((object) => ({ object, key: keys.next().value }))
          .sort((a, b) => a.key - b.key)
          .map(({ object }) => object),
      );
      const asJson = async (one: Fleet) =>
        checkOutput(JSON.parse(JSON.stringify(reportJson(await diagnose(one, { preflight: true })))));
      expect(await asJson(shuffled)).toEqual(await asJson(fleet));
    }),
    { ...RUNS, numRuns: 150 },
  );
});

test('no deleting Machine is ever passed over in silence', async () => {
  await fc.assert(
    fc.asyncProperty(fleets, async (fleet) => {
      const { findings, waits } = await diagnose(fleet);
      const mentioned = [...findings, ...waits]
        .flatMap(({ subject, related }) => [subject, ...related])
        .map(({ uid }) => uid);
      const deleting = fleet.management.filter(
        ({ kind, metadata }) => kind === 'Machine' && metadata.deletionTimestamp,
      );
      expect(mentioned).toEqual(expect.arrayContaining(deleting.map(({ metadata }) => metadata.uid)));
    }),
    RUNS,
  );
});

/** Only a live cluster is read one Machine at a time, so the fleet poses as one. */
async function diagnoseAsLive(fleet: Fleet, names: string[] = []) {
  const stored = sourceOf(fleet);
  let listedMachines = false;
  const management = {
    now: () => stored.management.now(),
    kinds: (group) => stored.management.kinds(group),
    subresource: (...asked) => stored.management.subresource(...asked),
    list(query) {
      listedMachines ||= ['Machine', 'NodeClaim'].includes(query.kind.kind) && !query.name;
      return stored.management.list(query);
    },
  };
  const source = { ...stored, management, origin: { type: 'live', context: 'test', server: 'https://test' } } as const;
  const { findings } = await doctor(source, requestFor({ names }), { preflight: false });
  return { findings, listedMachines };
}

test("a Machine's findings are the same whether it is read alone or with its whole fleet", async () => {
  let readAlone = 0;
  await fc.assert(
    fc.asyncProperty(fleets, async (fleet) => {
      const whole = await diagnoseAsLive(fleet);
      const machines = fleet.management.filter(({ kind }) => ['Machine', 'NodeClaim'].includes(kind));
      for (const { kind, metadata } of machines.slice(0, 6)) {
        const named = await diagnoseAsLive(fleet, [`${kind}/${metadata.name}`]);
        const own = ({ findings }) =>
          findings
            .flatMap((finding) => [finding, ...finding.symptoms])
            .filter(({ subject, lateAt }) => subject.uid === metadata.uid && lateAt <= Date.parse(NOW))
            .map(({ symptoms, ...finding }) => finding)
            .sort((a, b) => a.id.localeCompare(b.id));
        expect(own(named)).toEqual(own(whole));
        if (!named.listedMachines && own(whole).length > 0) readAlone++;
      }
    }),
    { ...RUNS, numRuns: 100 },
  );
  expect(readAlone, 'Machines with findings that were read alone').toBeGreaterThan(10);
});
