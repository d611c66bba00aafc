import { expect, test } from 'vitest';
import { known } from '../../../src/model/read.ts';
import { commandLineOf, survey } from '../../../src/reconcile/survey.ts';
import { Explainer } from '../../../src/reconcile/watch/explainer.ts';
import { Fleet } from '../../builders/fleet.ts';
import { retriedError, runController } from '../../builders/logs.ts';
import { ago } from '../../builders/object.ts';
import { requestFor, sourceOf } from '../support/offline.ts';

async function watching(log: () => Promise<string>) {
  const fleet = new Fleet('kubermatic');
  for (const name of ['web-1', 'web-2']) fleet.machine(name, { stage: 'provisioning', created: ago('1h') });
  runController(fleet);
  const source = sourceOf(fleet);
  source.management.subresource = async () => known(await log()) as any;
  const seen = await survey(source, requestFor());
  const emitted: string[] = [];
  const explainer = new Explainer(
    source,
    commandLineOf(source, requestFor()),
    { timeoutMs: 0 },
    {
      event: ({ type, finding }: any) =>
        emitted.push(`${type} ${finding.subject.name} ${finding.logs?.excerpts[0].message}`),
      log() {},
    },
  );
  const publish = (type, index: number) =>
    explainer.publish([{ type, at: 0, finding: seen.findings[index] }], seen.fleet.clusters);
  return { explainer, publish, emitted };
}

test('findings that open one after the other share a read, and events keep their order', async () => {
  let reads = 0;
  const { publish, emitted } = await watching(async () => {
    reads++;
    return retriedError('web-1', 'no image') + retriedError('web-2', 'no subnet');
  });
  await Promise.all([publish('opened', 0), publish('resolved', 0)]);
  await publish('opened', 1);
  expect(emitted).toEqual(['opened web-1 no image', 'resolved web-1 no image', 'opened web-2 no subnet']);
  expect(reads).toBe(1);
});

test('a watch that ends while a log is silent still reports its events', async () => {
  const { explainer, publish, emitted } = await watching(() => new Promise(() => {}));
  void publish('opened', 0);
  explainer.flush();
  expect(emitted).toEqual(['opened web-1 undefined']);
});
