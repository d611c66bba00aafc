import { expect, test } from 'vitest';
import { CCM_TAINT, pod } from '../builders/builtin.ts';
import { useHostedControlPlane } from './cluster/fixture.ts';
import { IMAGE } from './host/image.ts';

const startFleet = useHostedControlPlane();

test("doctor reads why a cloud controller manager crashes from a real kubelet's previous log", async () => {
  const fleet = await startFleet();
  const { host, node } = await fleet.machine('worker');
  const script = `echo "F0102 15:04:05.000000 1 main.go:84] Cloud provider could not be initialized: password=hunter2" >&2; exit 1`;
  const spec = {
    containers: [{ name: 'main', image: IMAGE, command: ['sh', '-c', script] }],
    tolerations: [{ operator: 'Exists' }],
  };
  await fleet.workload.create(
    pod('cloud-controller-manager', host.name, { app: null, namespace: 'kube-system', spec, status: null }),
  );
  await fleet.workload.patch(node, { spec: { taints: [CCM_TAINT] } });

  const logsOf = async () => {
    const { report } = await fleet.run('doctor -o json --stuck-after 0s --log-timeout 0');
    return report.findings.find(({ check }) => check === 'ccm-uninitialized')?.logs?.[0];
  };
  await expect.poll(logsOf, { timeout: 90_000, interval: 2000 }).toMatchObject({
    source: 'kube-system/cloud-controller-manager/main (previous)',
    text: 'Cloud provider could not be initialized: password=***',
  });
});
