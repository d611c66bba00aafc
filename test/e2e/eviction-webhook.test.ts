import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { object } from '../builders/object.ts';
import { addApp } from '../lab/apps.ts';
import { expectExit } from '../lab/fixture.ts';
import type { LiveFleet } from '../lab/live-fleet.ts';
import { twoWorkers } from './support.ts';

/** Denies each eviction in the fleet's namespace as Strimzi's Drain Cleaner does, and lists those that were meant. */
async function denyEvictions({ lab, workload, namespace }: LiveFleet) {
  const denied: string[] = [];
  const deny = async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    if (!request.dryRun && !request.object.deleteOptions?.dryRun) denied.push(request.name);
    const response = { uid: request.uid, allowed: false, status: { code: 500, message: 'the operator will roll it' } };
    outgoing.setHeader('content-type', 'application/json').end(JSON.stringify({ apiVersion, kind, response }));
  };
  const server = createServer(lab.workload.tls, (...exchange) => void deny(...exchange)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const webhook = {
    name: 'cleaner.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'NoneOnDryRun',
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(workload.connection.ca) },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/eviction'] }],
  };
  const configuration = await workload.create(
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', namespace, { webhooks: [webhook] }),
  );
  onTestFinished(async () => {
    await workload.delete(configuration);
    server.close().closeAllConnections();
  });
  return denied;
}

test("a webhook's denial is foreseen, and the drain waits until its operator has moved the pod", async () => {
  const { fleet, doomed } = await twoWorkers();
  await addApp(fleet, 'broker', doomed);
  const denied = await denyEvictions(fleet);
  await expect
    .poll(async () => (await fleet.run('drain doomed --dry-run')).text)
    .toMatch(/cleaner\.example\.com[^]*operator\s+will\s+roll\s+it/);

  const drain = fleet.start('drain doomed --yes --allow delete-pod');
  await expect.poll(() => denied.length).toBeGreaterThan(1);
  const [pod] = await fleet.workload.list('v1', 'Pod', { namespace: fleet.namespace, labelSelector: 'app=broker' });
  expect([pod.metadata.name, pod.metadata.deletionTimestamp]).toEqual([denied[0], undefined]);
  await fleet.workload.delete(pod);
  await expectExit(0, drain.finished);
});
