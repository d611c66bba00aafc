import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exitCodeOf, type Report } from '../../src/model/report.ts';
import { reportJson } from '../../src/ui/json.ts';
import { ALL, Fleet } from '../builders/fleet.ts';
import { CASES } from '../cases/index.ts';
import { checkOutput } from '../schema.ts';
import { diagnose } from './support/offline.ts';

const RUNS = { seed: 20_260_115, numRuns: 300 };

/** Several cases in one cluster, each under names of its own. */
const fleets = fc.constantFrom(...ALL).chain((api) =>
  fc
    .array(fc.constantFrom(...CASES.filter(({ apis }) => apis.includes(api))), { minLength: 1, maxLength: 5 })
    .map((cases) => {
      const merged = new Fleet(api);
      const shared = new Set([...merged.management, ...merged.workload].map(({ metadata }) => metadata.uid));
      cases.forEach((one, index) => {
        const own = new Fleet(api);
        one.build(own);
        const renamed = (objects) =>
          JSON.parse(
            JSON.stringify(objects.filter(({ metadata }) => !shared.has(metadata.uid)))
              .replace(/\b(m|web|db|pv|logs|cp-[12]|csr)\b/g, `$1x${index}`)
              .replace(/"10\.0\.0\.(?!1")/g, `"10.${index + 1}.0.`)
              .replace(/"([\da-f]{8}-[\da-f-]{27})"/g, (quoted, uid) =>
                shared.has(uid) ? quoted : `"${uid}-${index}"`,
              ),
          );
        merged.manage(...renamed(own.management));
        if (!own.api.sharesCluster) merged.add(...renamed(own.workload));
      });
      return Object.assign(merged, {
        [fc.toStringMethod]: () => `${api}: ${cases.map(({ title }) => title).join('; ')}`,
      });
    }),
);

function withObjects(fleet: Fleet, change: (objects: object[]) => object[]) {
  const management = change(fleet.management);
  return Object.assign(new Fleet(fleet.name), {
    management,
    workload: fleet.api.sharesCluster ? management : change(fleet.workload),
  });
}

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

test('removing any kinds concludes no new absence, offers no new deletion, and is never healthy where it was not', async () => {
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
      expect(absences(whole)).toEqual(expect.arrayContaining(absences(partial)));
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
      if (exitCodeOf(whole, 'warning') === 3 && !restsOnOptional) expect(exitCodeOf(partial, 'warning')).not.toBe(0);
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

test("a Machine's findings are the same whether or not it is named", async () => {
  await fc.assert(
    fc.asyncProperty(fleets, async (fleet) => {
      const { findings } = await diagnose(fleet);
      for (const { subject } of findings.filter((finding) => finding.subject.kind === 'Machine').slice(0, 2)) {
        const own = (all) => all.filter((finding) => finding.subject.uid === subject.uid).map(({ summary }) => summary);
        expect(own((await diagnose(fleet, { names: [`machine/${subject.name}`] })).findings)).toEqual(own(findings));
      }
    }),
    { ...RUNS, numRuns: 100 },
  );
});
