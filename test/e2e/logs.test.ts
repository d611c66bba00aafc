import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { CCM_TAINT, pod } from '../builders/builtin.ts';
import { retriedError } from '../builders/logs.ts';
import { timestamp } from '../builders/object.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import { kubectl, restrictTo } from '../lab/roles.ts';

const CCM = 'cloud-controller-manager';

/** A Node that the cloud controller manager does not initialize. Its kubelet answers a request for a log with `serve`. */
async function uninitializedNode() {
  const fleet = await startFleet('v1beta1');
  const { nodeName } = await fleet.machine('new', { node: { taints: [CCM_TAINT] } });
  const spec = { tolerations: [{ operator: 'Exists' }] };
  const manager = await fleet.workload.create(pod(CCM, nodeName, { app: null, namespace: 'kube-system', spec }));
  onTestFinished(async () => {
    await fleet.workload.delete(manager);
  });
  const log = retriedError(nodeName, 'instance not found', [timestamp(Date.now())]);
  const serve = (answer: (response: ServerResponse) => unknown) => fleet.lab.podLogs.set(CCM, answer);
  serve((response) => response.end(log));
  return { fleet, serve };
}

test('a log that is endless, silent or forbidden changes no exit code, and the role for logs opens it', async () => {
  const { fleet, serve } = await uninitializedNode();
  const doctor = async (limit = '0') =>
    (await expectExit(3, fleet.run(`doctor --stuck-after 0s --log-timeout ${limit}`))).stdout;
  await restrictTo(fleet, 'read');
  expect(await doctor()).toMatch(/needs\s+get\s+on\s+pods\/log/);

  const binding = ['rolebinding', 'logs', '-n', 'kube-system'];
  const grant = ['--clusterrole=kubectl-machine-logs', '--serviceaccount=kubectl-machine:kubectl-machine'];
  await kubectl(fleet, fleet.lab.workload, 'create', ...binding, ...grant);
  onTestFinished(async () => {
    await kubectl(fleet, fleet.lab.workload, 'delete', ...binding);
  });
  await expect.poll(doctor).toContain('"instance not found"');

  serve(() => {});
  expect(await doctor('300ms')).toContain('--log-timeout');
  const endless = function* () {
    for (;;) yield `${'all is well '.repeat(100)}\n`.repeat(100);
  };
  serve((response) => Readable.from(endless()).pipe(response));
  expect(await doctor()).toContain('There is nothing about it');
});

test('watch reads a log once, when its finding opens', async () => {
  const { fleet } = await uninitializedNode();
  const requests = await fleet.requestsDuring(async () => {
    const watch = fleet.start('watch --stuck-after 0s --log-timeout 0');
    const opened = () => watch.events().map(({ finding }) => finding);
    await expect.poll(opened).toMatchObject([{ check: 'ccm-uninitialized', logs: [{ text: 'instance not found' }] }]);
    await fleet.machine('slow', { stage: 'provisioning' });
    await expect.poll(opened).toHaveLength(2);
  });
  expect(requests.filter(({ resource }) => resource === 'pods/log')).toHaveLength(1);
});
