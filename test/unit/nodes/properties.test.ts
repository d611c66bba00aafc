import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exitCodeOf } from '../../../src/model/report.ts';
import { CCM_TAINT } from '../../builders/builtin.ts';
import { PlainCluster } from '../../builders/plain.ts';
import { SEED } from '../../seed.ts';
import { diagnose, jsonOf } from './support.ts';

const LABELS = {
  bare: {},
  grouped: { 'kubernetes.azure.com/agentpool': 'user' },
  member: { 'node-role.kubernetes.io/control-plane': '' },
  virtual: { type: 'virtual-kubelet' },
};
const TAINTS = ['node.cloudprovider.kubernetes.io/shutdown', 'ToBeDeletedByClusterAutoscaler', CCM_TAINT.key];

const nodes = fc.array(
  fc.record({
    sort: fc.constantFrom(...Object.keys(LABELS)),
    ready: fc.constantFrom<boolean | 'Unknown'>(true, false, 'Unknown'),
    taints: fc.subarray(TAINTS),
    instance: fc.constantFrom('running', 'off', 'gone', 'unknown'),
  }),
  { maxLength: 6 },
);

test('without a Machine API, only a silent worker whose instance is gone is deleted unasked', async () => {
  await fc.assert(
    fc.asyncProperty(nodes, fc.boolean(), fc.boolean(), async (all, asksCloud, isWorkloadCluster) => {
      const cluster = new PlainCluster();
      for (const [index, { sort, ready, taints }] of all.entries()) {
        cluster.node(`${index}`, {
          ready,
          labels: LABELS[sort],
          taints: taints.map((key) => ({ key, effect: 'NoSchedule' })),
        });
      }
      if (asksCloud) cluster.cloudSays(Object.fromEntries(all.map(({ instance }, index) => [index, instance])));
      if (isWorkloadCluster) cluster.node('marked', { annotations: { 'cluster.x-k8s.io/machine': 'm' } });
      const report = await diagnose(cluster);
      jsonOf(report);

      const findings = report.findings.flatMap((one) => [one, ...one.symptoms]);
      expect(findings.filter(({ subject }) => all[subject.name]?.sort === 'virtual')).toEqual([]);
      const deletions = findings.flatMap(({ actions }) => actions).filter(({ action }) => action === 'delete-node');
      if (isWorkloadCluster) expect([deletions, exitCodeOf(report, 'warning') === 0]).toEqual([[], false]);
      for (const { target, risk, needsInstanceGone } of deletions) {
        const { sort, ready, instance } = all[target.name];
        expect(ready).toBe('Unknown');
        if (!needsInstanceGone) expect([asksCloud, instance]).toEqual([true, 'gone']);
        if (needsInstanceGone || sort === 'member') expect(risk).toBe('dangerous');
      }
    }),
    { seed: SEED, numRuns: 200 },
  );
});
