import { expect, test } from 'vitest';
import { known, unread } from '../../../src/model/read.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { recordSource } from '../../../src/sources/snapshot/recorder.ts';
import { redact } from '../../../src/sources/snapshot/redact/redact.ts';
import { saveRecording } from '../../../src/sources/snapshot/save.ts';
import { NOW } from '../../builders/object.ts';
import { folderOf, scratchFolder } from './support.ts';

const pod = { apiVersion: 'v1', kind: 'Pod', namespace: 'initech', name: 'manager' };
const node = (name: string) => ({ apiVersion: 'v1', kind: 'Node', name });
const CONFIG = known({ kubeletconfig: { enableControllerAttachDetach: false } });
const REFUSED = unread('forbidden', 'forbidden: needs get on nodes/proxy cluster-wide');

async function recorded() {
  const answers = { manager: known('failed to reach initech\n'), open: CONFIG, closed: REFUSED };
  const { source, finish } = recordSource({ management: { subresource: async ({ name }) => answers[name] } } as any);
  await source.management.subresource(pod, 'log', { tailLines: 5, container: 'manager' });
  for (const name of ['open', 'closed']) await source.management.subresource(node(name), 'proxy/configz');
  return finish([], Date.parse(NOW), undefined);
}

async function reopened(recording) {
  const path = scratchFolder();
  await saveRecording(recording, path);
  return (await openSnapshot(path, process.stdin)).management;
}

test('a snapshot replays the subresources that were read, and no others', async () => {
  const reader = await reopened(await recorded());
  expect(await reader.subresource(pod, 'log', { container: 'manager', tailLines: 5 })).toEqual(
    known('failed to reach initech\n'),
  );
  expect(await reader.subresource(pod, 'log', { previous: true })).toMatchObject({ cause: 'uncollected' });
  expect(await reader.subresource(node('open'), 'proxy/configz')).toEqual(CONFIG);
  expect(await reader.subresource(node('closed'), 'proxy/configz')).toEqual(REFUSED);
});

test('so does a redacted one, under the new names', async () => {
  const { rename, ...recording } = redact(await recorded());
  const reader = await reopened(recording);
  const namespace = rename('initech');
  expect(await reader.subresource({ ...pod, namespace }, 'log', { container: 'manager', tailLines: 5 })).toEqual(
    known(`failed to reach ${namespace}\n`),
  );
  expect(await reader.subresource(node(rename('open')), 'proxy/configz')).toEqual(CONFIG);
});

test("the kubelets of a released version's snapshot are read as subresources", async () => {
  const kubelets = {
    open: { enableControllerAttachDetach: false },
    closed: { error: REFUSED.reason, cause: 'forbidden' },
  };
  const folder = folderOf({
    'snapshot.json': JSON.stringify({ format: 1, takenAt: NOW, sources: { management: { kubelets } } }),
    'management/objects.json': '{"apiVersion":"v1","kind":"List","items":[]}',
  });
  const { management } = await openSnapshot(folder, process.stdin);
  expect(await management.subresource(node('open'), 'proxy/configz')).toEqual(CONFIG);
  expect(await management.subresource(node('closed'), 'proxy/configz')).toEqual(REFUSED);
});
