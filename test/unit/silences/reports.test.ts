import { describe, expect, test } from 'vitest';
import { ACTORS } from '../../../src/model/finding.ts';
import { exitCodeOf } from '../../../src/model/report.ts';
import { silenceAnnotation } from '../../../src/model/silence.ts';
import { formatTime, HOUR } from '../../../src/model/time.ts';
import { history } from '../../../src/reconcile/history.ts';
import { reportJson } from '../../../src/ui/json.ts';
import { reportMarkdown } from '../../../src/ui/markdown.ts';
import { namesIn } from '../../../src/ui/print.ts';
import { PLAIN } from '../../../src/ui/style.ts';
import { reportLines } from '../../../src/ui/text/report.ts';
import { Fleet } from '../../builders/fleet.ts';
import { controlPlane, failing, find } from '../../builders/graph.ts';
import { ago, NOW } from '../../builders/object.ts';
import { checkOutput } from '../../schema.ts';
import { saved } from '../snapshot/redaction.ts';
import { diagnose, plan, requestFor, sourceOf } from '../support/offline.ts';

const now = new Date(NOW).getTime();
const SILENCE = { check: undefined, reason: 'ticket zebra', user: 'anabel', at: now - HOUR, until: now + HOUR };

function silence(fleet: Fleet, { kind, metadata }: any, terms = {}, edit = (value: string) => value) {
  const { key, value } = silenceAnnotation(metadata, { ...SILENCE, ...terms });
  fleet.change(kind, metadata.name, { metadata: { annotations: { [key]: edit(value) } } });
  return fleet;
}

function silencedOrphan(terms = {}, edit?: (value: string) => string) {
  const fleet = new Fleet('v1beta2');
  return silence(fleet, fleet.orphan('dead'), terms, edit);
}

const textOf = (report, wide = false) => reportLines(report, PLAIN, wide).join('\n');

describe('a silenced finding', () => {
  test('stays in JSON, is counted on the screen, and fails no exit code', async () => {
    const report = await diagnose(silencedOrphan());
    const until = formatTime(SILENCE.until);
    expect(checkOutput(JSON.parse(JSON.stringify(reportJson(report)))).findings).toMatchObject([
      { check: 'orphan-node', silenced: { reason: 'ticket zebra', user: 'anabel', until } },
    ]);
    expect([exitCodeOf(report, 'info'), namesIn(report), report.next]).toEqual([0, [], undefined]);
    expect(textOf(report)).toContain(`node/dead  orphan-node  until ${until} by anabel: "ticket zebra"`);
    expect(textOf(report)).toMatch(/\n1 finding is silenced\.$/);
    expect(textOf(report)).not.toContain('Its Machine is gone');
    expect(textOf(report, true)).toMatch(/Silenced until .*\n.*Its Machine is gone/);
    expect(reportMarkdown(report)).toMatch(/## Silenced\n\n- `node\/dead`.*ticket zebra/);
  });

  test('lends its advice to the symptom that now pages in its place', async () => {
    const fleet = new Fleet('v1beta2');
    const conditions = [failing('EtcdClusterHealthy', 'NotHealthy', 'no leader', { lastTransitionTime: ago('1h') })];
    controlPlane(fleet, { conditions, machines: { a: { node: { ready: 'Unknown', since: ago('2h') } }, b: {} } });
    const { findings } = await diagnose(silence(fleet, find(fleet, 'Machine', 'a')));
    const [cause, symptom] = ['node-not-ready', 'control-plane-unhealthy'].map((name) =>
      findings.find(({ check }) => check === name),
    );
    expect(symptom).toMatchObject({ advice: expect.stringContaining(cause.advice), command: cause.command });
  });

  test('is repaired only by its name', async () => {
    const outcomeOf = async (options) => (await plan(silencedOrphan(), options)).results.map(({ outcome }) => outcome);
    expect(await outcomeOf({})).toEqual(['skipped']);
    expect(await outcomeOf({ names: ['cluster/shop'] })).toEqual(['skipped']);
    expect(await outcomeOf({ names: ['node/dead'] })).toEqual(['planned']);
  });

  test('is not merged with the Machines that fail alike', async () => {
    const fleet = new Fleet('v1beta2');
    const [first] = ['a', 'b', 'c', 'd'].map((name) => fleet.machine(name, { stage: 'provisioning' }));
    const { findings } = await diagnose(silence(fleet, first));
    expect(findings.map(({ standsFor, silenced }) => [standsFor?.length, silenced?.reason])).toEqual([
      [3, undefined],
      [undefined, 'ticket zebra'],
    ]);
  });

  test('stays silenced in a snapshot, and a redacted one keeps neither reason nor user', async () => {
    const source = sourceOf(silencedOrphan({ check: 'orphan-node' }));
    const [plain, redacted] = [await saved(source, requestFor(), false), await saved(source, requestFor(), true)];
    expect(plain.report.findings[0].silenced).toEqual({ ...SILENCE, check: 'orphan-node' });
    expect(redacted.report.findings[0].silenced).toMatchObject({ check: 'orphan-node', until: SILENCE.until });
    expect(JSON.stringify(redacted.documents)).not.toMatch(/zebra|anabel/);
  });

  test('is in the history after its Event has expired', async () => {
    const report = await history(sourceOf(silencedOrphan()), requestFor());
    expect(report.history).toMatchObject([
      { action: 'silence', user: 'anabel', at: SILENCE.at, target: { name: 'dead' } },
    ]);
    expect(textOf(report)).toMatch(/In force: Silence every finding on Node dead until .*"ticket zebra"/);
  });
});

test.each<[string, object, ((value: string) => string)?]>([
  ['has ended', { until: now }],
  ['is for another check', { check: 'stale-node' }],
  ['is for a check that does not exist', { check: 'other' }],
  ['was edited to last for years', { until: now + 20_000 * HOUR }],
  ['was edited to begin in the future', { at: now + 20_000 * HOUR, until: now + 20_001 * HOUR }],
  ['has no reason', { reason: '' }],
  ['has no end', {}, (value) => value.replace('until', 'other')],
  ['is not JSON', {}, (value) => value.slice(1)],
  ['is null', {}, () => 'null'],
])('a silence that %s covers nothing', async (_, terms, edit) => {
  expect(exitCodeOf(await diagnose(silencedOrphan(terms, edit)), 'warning')).toBe(3);
});

test("an owner's silence, once copied, does not overwrite an object's own", () => {
  const keyOn = (uid: string) => silenceAnnotation({ uid } as never, SILENCE).key;
  expect(keyOn('1b4e28ba-2fa1')).not.toBe(keyOn('6fa459ea-ee8a'));
});

test('the schema lists the actors', async () => {
  const { default: schema } = await import('../../../schema/report.schema.json');
  expect(schema.definitions.finding.properties.actor.enum).toEqual(ACTORS);
});
