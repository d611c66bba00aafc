import { objectsIn } from '../src/sources/snapshot/objects.ts';
import {
  ATTACH_DETACH,
  attachment,
  BOOTSTRAP_TAINT,
  budget,
  deployment,
  pod,
  volume,
} from '../test/builders/builtin.ts';
import { Fleet } from '../test/builders/fleet.ts';
import { ago, NOW } from '../test/builders/object.ts';

/** The files of examples/stuck-fleet: a made-up cluster with five faults. */
export function exampleFiles(): Record<string, string> {
  const fleet = new Fleet('v1beta2');
  const namespace = 'pay';
  const machine = (name: string, vm: number, options = {}) =>
    fleet.machine(name, { nodeName: `vm-${vm}`, providerId: `aws:///eu-west-1a/i-0a${vm}c4e7`, ...options });
  const mounting = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
  machine('cp-1', 2, { role: 'control-plane' });
  machine('cp-2', 3, { role: 'control-plane' });
  machine('md-0-n5v6z', 10);

  machine('md-0-q4m8d', 11, { deleting: 'detach', since: ago('18m') });
  fleet.add(
    volume('pv-db', 'db', {}, namespace),
    attachment('pv-db', 'vm-11', { error: 'volume is busy', deleted: ago('18m') }),
    deployment('csi-disk', { namespace: 'kube-system' }),
  );
  fleet.add(
    deployment('db', { namespace, ready: 0, podSpec: mounting('db') }),
    pod('db-m2x9c', 'vm-10', { app: 'db', namespace, claim: 'db', phase: 'Pending' }),
  );

  machine('md-0-x7k2p', 12, { deleting: 'drain', since: ago('42m') });
  const pin = { nodeSelector: { 'kubernetes.io/hostname': 'vm-12' } };
  fleet.add(
    deployment('ledger', { namespace, podSpec: pin }),
    pod('ledger-27nvc', 'vm-12', { app: 'ledger', namespace, spec: pin }),
    budget('ledger', { namespace }),
  );

  machine('md-0-h9t3c', 13, { deleting: 'infrastructure', since: ago('7m'), infrastructure: false, node: false });
  machine('md-0-b2r7w', 14, { node: { annotations: { [ATTACH_DETACH]: null } } });
  fleet.node('vm-09', {
    ready: 'Unknown',
    since: ago('2h'),
    providerId: 'aws:///eu-west-1a/i-0a09c4e7',
    taints: [BOOTSTRAP_TAINT],
  });

  const workload = `clusters/${fleet.id}`;
  const sources = {
    management: { complete: true },
    [workload]: { complete: true, kubelets: { 'vm-14': { enableControllerAttachDetach: true } } },
  };
  return {
    'snapshot.json': `${JSON.stringify({ format: 1, takenAt: NOW, sources }, null, 2)}\n`,
    'management/objects.json': listFile(fleet.management),
    [`${workload}/objects.json`]: listFile(fleet.workload),
  };
}

export function listFile(objects: object[]): string {
  const lines = objectsIn([objects], 'example').objects.map((object) => JSON.stringify(object));
  return `{"apiVersion":"v1","kind":"List","items":[\n${lines.join(',\n').replaceAll('LabMachine', 'AWSMachine').replaceAll('LabCluster', 'AWSCluster').replaceAll('labmachine', 'awsmachine')}\n]}\n`;
}
