import { describe, expect, test } from 'vitest';
import { silenceableOf } from '../../../src/analysis/silences.ts';
import { exitCodeOf } from '../../../src/model/report.ts';
import { silenceAnnotation } from '../../../src/model/silence.ts';
import { HOUR } from '../../../src/model/time.ts';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { planRepair } from '../../../src/reconcile/operations/repair.ts';
import { survey } from '../../../src/reconcile/survey.ts';
import { changed, collections, folders } from '../support/every-incident.ts';
import { requestFor } from '../support/offline.ts';

const REPAIR = { dryRun: true, timeoutMs: 0, allow: [], instancesGone: [], maxDisruptions: 1000 };

/** The annotation goes on every object, as if controllers had copied it everywhere. */
const silencing = (subject) => (object, now) => {
  const silence = { check: undefined, reason: 'known', user: 'ana', at: now - HOUR, until: now + HOUR };
  const { key, value } = silenceAnnotation(subject, silence);
  return { ...object, metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, [key]: value } } };
};

async function outcomeOf(source, request) {
  const report = await doctor(source, request, { preflight: false });
  const { results } = await planRepair(source, request, REPAIR);
  const { preflights } = await doctor(source, request, { preflight: true }).catch(() => ({ preflights: [] }));
  return { report, results, preflights, findings: (await survey(source, request)).findings };
}

const idsIn = (entries) => entries.flatMap((one) => [...(one.standsFor ?? [one]), ...one.symptoms]).map(({ id }) => id);
const byId = (findings) => Object.fromEntries(findings.map((one) => [one.id, { ...one, silenced: undefined }]));

describe.each(Object.keys(collections))('in all %s', (collection) => {
  const loading = collections[collection]();
  const isAbsent = collection === 'incidents' && folders.length === 0;

  test.skipIf(isAbsent)('a silence lifts no refusal, and hides no finding on another object', async () => {
    const seen = { silences: 0, uncovered: 0, refusals: 0, repairs: 0 };
    for (const [index, { title, source, stuckAfterMs }] of (await loading).entries()) {
      const request = requestFor({ stuckAfterMs });
      const { findings, fleet } = await survey(source, request);
      const subjects = findings
        .map(({ subject }) => subject)
        .filter((subject) => fleet.clusters.some((cluster) => silenceableOf(cluster, subject)));
      // A case with one finding has little to hide, so a third of those suffice.
      const isSpared = collection === 'cases' && findings.length === 1 && index % 3 > 0;
      if (subjects.length === 0 || isSpared) continue;
      const before = await outcomeOf(source, request);
      // Causes come first, and the deepest symptoms last.
      for (const subject of new Map([subjects[0], subjects.at(-1)].map((one) => [one.uid, one])).values()) {
        const after = await outcomeOf(changed(source, silencing(subject)), request);
        const others = before.findings.filter((one) => one.subject.uid !== subject.uid);
        const loud = after.findings.filter(({ silenced }) => !silenced);
        expect(byId(after.findings), title).toEqual(byId(before.findings));
        expect(byId(loud), title).toEqual(byId(others));

        const shown = idsIn(after.report.findings.filter(({ silenced }) => !silenced));
        expect(shown, title).toEqual(expect.arrayContaining(others.map(({ id }) => id)));
        const fails = others.some(({ severity }) => severity !== 'info');
        expect(exitCodeOf(after.report, 'warning') === 3, title).toBe(fails);

        expect(after.preflights, title).toEqual(before.preflights);
        const planned = ({ results }) => results.filter(({ outcome }) => outcome === 'planned');
        const wasPlanned = planned(before).map(({ description }) => description);
        const ofOthers = planned(before).filter((one) => one.subject.uid !== subject.uid);
        const isPlanned = planned(after).map(({ description }) => description);
        expect(wasPlanned, title).toEqual(expect.arrayContaining(isPlanned));
        expect(isPlanned, title).toEqual(expect.arrayContaining(ofOthers.map(({ description }) => description)));
        expect(
          planned(after).filter((one) => one.subject.uid === subject.uid),
          title,
        ).toEqual([]);

        seen.silences++;
        seen.uncovered += Number(others.some(({ causedBy }) => causedBy?.subject.uid === subject.uid));
        seen.refusals += Number(before.preflights.some(({ passed }) => !passed));
        seen.repairs += Number(wasPlanned.length > isPlanned.length);
      }
    }
    for (const [what, times] of Object.entries(seen)) expect(times, what).toBeGreaterThan(2);
  });

  test.skipIf(isAbsent)('only a subject that is gone, or a Namespace, cannot be silenced', async () => {
    const others = [];
    for (const { title, source, stuckAfterMs } of await loading) {
      const { findings, fleet } = await survey(source, requestFor({ stuckAfterMs }));
      for (const { check, subject } of findings) {
        const isGone = check === 'app-down' || subject.uid === undefined;
        if (isGone || subject.kind === 'Namespace') continue;
        if (!fleet.clusters.some((cluster) => silenceableOf(cluster, subject))) {
          others.push(`${title}: ${check} ${subject.kind}`);
        }
      }
    }
    expect(others).toEqual([]);
  });
});
