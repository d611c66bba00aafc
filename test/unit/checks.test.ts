import { describe, expect, test } from 'vitest';
import { CHECK_NAMES } from '../../src/model/finding.ts';
import { CHECK_REFERENCE } from '../../src/reconcile/explain.ts';
import { evidenceOf } from '../../src/ui/text/causes.ts';
import { fleetOf } from '../cases/case.ts';
import { CASES } from '../cases/index.ts';
import { diagnose } from './support/offline.ts';

const distinct = (names) => [...new Set(names)].sort();

// That one needs a cloud, and has its cases in instances/.
describe.each(CHECK_NAMES.filter((name) => name !== 'leaked-instance'))('%s', (check) => {
  const own = CASES.filter((one) => one.check === check);
  const onEachApi = (cases) => cases.flatMap((one) => one.apis.map((api) => [one.title, api, one]));

  test('has a case where it fires and one where it does not', () => {
    expect(distinct(own.map(({ fires }) => Boolean(fires)))).toEqual([false, true]);
  });

  test.each(onEachApi(own.filter(({ fires }) => fires)))('fires: %s (%s)', async (_, api, one) => {
    const { subject = 'm', severity, says, offers, neverOffers = [], related, down, also = [] } = one.fires;
    const { findings } = await diagnose(fleetOf(one, api));
    expect(distinct(findings.map((finding) => finding.check))).toEqual(distinct([check, ...also]));

    const matching = findings.filter(
      (finding) => finding.check === check && [finding.subject.name, '*'].includes(subject),
    );
    expect(matching).toHaveLength(1);
    const [finding] = matching;
    const offered = finding.actions.map(({ action, risk }) => `${action}:${risk}`);
    if (severity) expect(finding.severity).toBe(severity);
    if (says) expect([finding.summary, ...evidenceOf(finding), finding.advice].join('\n')).toMatch(says);
    if (offers) expect(offered).toEqual(offers.length > 0 ? expect.arrayContaining(offers) : []);
    if (related) expect(finding.related.map(({ name }) => name)).toContain(related);
    expect(finding.appsDown.map(({ name }) => name)).toEqual(down ? [down] : []);
    for (const { action } of finding.actions) {
      expect(neverOffers).not.toContain(action);
      expect(CHECK_REFERENCE.find(({ name }) => name === check).actions).toContain(action);
    }
    expect(JSON.stringify([finding.summary, evidenceOf(finding), finding.advice, finding.command])).not.toMatch(
      /undefined|NaN|\[object/,
    );
  });

  test.each(onEachApi(own.filter(({ fires }) => !fires)))('not when: %s (%s)', async (_, api, one) => {
    const { findings } = await diagnose(fleetOf(one, api));
    expect(distinct(findings.map((finding) => finding.check))).toEqual(distinct(one.instead));
  });
});
