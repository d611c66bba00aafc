import { attachment, deployment, pod, volume } from '../test/builders/builtin.ts';
import { ago, NOW } from '../test/builders/object.ts';
import { PlainCluster } from '../test/builders/plain.ts';
import { listFile } from './example.ts';

/** The files of examples/eks: a made-up cluster without a Machine API, with two faults. */
export function nodesExampleFiles(): Record<string, string> {
  const cluster = new PlainCluster();
  cluster.objects.length = 0;
  const node = (host: number, group: string, options = {}) =>
    cluster.node(`ip-10-0-1-${host}`, { group, providerId: `aws:///eu-west-1a/i-0a${host}c4e7`, ...options });
  for (const host of [11, 12]) node(host, 'system');
  for (const host of [21, 22]) node(host, 'general');

  node(23, 'general', { ready: 'Unknown', since: ago('26m') });
  const [namespace, volumes] = ['pay', [{ name: 'data', persistentVolumeClaim: { claimName: 'db' } }]];
  cluster.add(
    deployment('db', { namespace, ready: 0, podSpec: { volumes } }),
    pod('db-m2x9c', 'ip-10-0-1-23', { app: 'db', namespace, claim: 'db', ready: false, deleted: ago('20m') }),
    volume('pv-db', 'db', {}, namespace),
    attachment('pv-db', 'ip-10-0-1-23'),
  );

  const value = String(Date.parse(ago('5h')) / 1000);
  node(24, 'general', { taints: [{ key: 'ToBeDeletedByClusterAutoscaler', value, effect: 'NoSchedule' }] });
  const manifest = { format: 1, takenAt: NOW, sources: { management: { complete: true } } };
  return {
    'snapshot.json': `${JSON.stringify(manifest, null, 2)}\n`,
    'management/objects.json': listFile(cluster.objects),
  };
}
