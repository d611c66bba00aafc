import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseDuration } from '../../../src/model/time.ts';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { redactChecked } from '../../../src/reconcile/redaction.ts';
import { survey } from '../../../src/reconcile/survey.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { recordSource } from '../../../src/sources/snapshot/recorder.ts';
import { fleets } from '../../arbitrary-fleets.ts';
import { Fleet } from '../../builders/fleet.ts';
import { NOW } from '../../builders/object.ts';
import { CASES } from '../../cases/index.ts';
import { SEED } from '../../seed.ts';
import { sharedPath } from '../../shared-folder.ts';
import { requestFor, sourceOf } from '../support/offline.ts';
import { expectRedacts, saved } from './redaction.ts';

test('a redacted fleet gives the same findings, and holds none of its names, addresses or IDs', async () => {
  await fc.assert(
    fc.asyncProperty(fleets, async (fleet) => {
      expect(await expectRedacts(sourceOf(fleet), requestFor())).toBeGreaterThan(3);
    }),
    { seed: SEED, numRuns: Number(process.env.FUZZ_RUNS ?? 40) },
  );
}, 120_000);

test("what only a message or a cloud's answer holds goes too, and the sentence stays readable", async () => {
  const fleet = new Fleet('v1beta2');
  const secrets = [
    '123456789012',
    'alice',
    'acme',
    '203.0.113.7',
    'fd00:17::9',
    '0f3b9c',
    'Payroll',
    'zürich',
    'de:ad:be:ef:0a:1b',
  ];
  const error = `arn:aws:iam::123456789012:user/alice is not authorized to use subnet-0f3b9c of "Payroll" after 3 tries in 1m30s: https://vc.acme.example:443 (203.0.113.7, fd00:17::9, de:ad:be:ef:0a:1b) site=zürich lookup acme.gr7.eu-west-1.eks.amazonaws.com`;
  fleet.machine('m', {
    stage: 'provisioning',
    error,
    labels: { 'acme.example/team': 'Payroll' },
    preDrainHooks: { acme: 'alice' },
  });
  fleet.orphan('o', { providerId: 'aws:///eu-west-1a/i-0f3b9c0f3b9c' });
  const answer = (providerId: string, state: string) => ({
    providerId,
    state,
    source: 'acme-cli',
    scope: '123456789012/eu-west-1',
  });
  const answers = [answer('aws:///eu-west-1a/i-0f3b9c0f3b9c', 'gone'), answer('aws:///zone-a/i-cp-0', 'running')];
  const tagged = [
    {
      ...answer('aws:///eu-west-1a/i-77', 'running'),
      name: 'Payroll',
      tag: 'kubernetes.io/cluster/acme=owned',
      deleteCommand: 'aws ec2 terminate-instances --profile alice',
    },
  ];
  const instances = { ask: async () => ({ answers, tagged: { read: true, value: tagged } }) };

  const { documents, report, notes } = await saved({ ...sourceOf(fleet), instances }, requestFor(), true);
  const content = JSON.stringify(documents).toLowerCase();
  expect(secrets.filter((secret) => content.includes(secret.toLowerCase()))).toEqual([]);
  expect(content).toMatch(/is not authorized to use \S+ of \S+ after 3 tries in 1m30s: https:\/\/\S+:443/);
  expect(report.findings.find(({ check }) => check === 'orphan-node').instance.state).toBe('gone');
  expect(notes[0].text).toContain('gives the same findings');
});

test('a finding that redaction changes is named', async () => {
  const fleet = new Fleet('v1beta2');
  fleet.orphan('o');
  const { findings } = await doctor(sourceOf(fleet), requestFor(), { preflight: false });
  const healthy = new Fleet('v1beta2');
  const recording = {
    manifest: { format: 1, takenAt: NOW, sources: { management: { complete: true } } } as const,
    objects: new Map([['management', [...healthy.management, ...healthy.workload]]]),
  };
  const { notes } = await redactChecked(recording, findings, requestFor());
  expect(notes[0].text).toContain('other findings for orphan-node');
});

// A check that recognizes a name or a value fails here until its words are public: see redact/vocabulary.ts.
test('so does every case', async () => {
  const changed = [];
  for (const [index, { title, apis, build }] of CASES.entries()) {
    for (const api of process.env.FUZZ_RUNS ? apis : [apis[index % apis.length]]) {
      const fleet = new Fleet(api);
      build(fleet);
      const { source, finish } = recordSource(sourceOf(fleet));
      const seen = await survey(source, requestFor());
      const recording = finish(seen.fleet.clusters, seen.fleet.now, undefined);
      const { notes } = await redactChecked(recording, seen.findings, requestFor());
      if (!notes[0].text.includes('the same findings')) changed.push(`${api}: ${title}`);
    }
  }
  expect(changed).toEqual([]);
}, 120_000);

describe.each(['incidents', 'captures', 'cases/nodes'])('so does each of the %s', (collection) => {
  const folder = sharedPath(collection);
  const names = folder ? readdirSync(folder).filter((name) => statSync(join(folder, name)).isDirectory()) : [];
  test.skipIf(!folder).each(folder ? names : ['in the shared folder'])('%s', async (name) => {
    const { args = [] } = JSON.parse(readFileSync(join(folder, name, 'expected.json'), 'utf8'));
    const stuckAfterMs = args.includes('--stuck-after')
      ? parseDuration(args[args.indexOf('--stuck-after') + 1])
      : undefined;
    await expectRedacts(await openSnapshot(join(folder, name), process.stdin), requestFor({ stuckAfterMs }));
  });
});
