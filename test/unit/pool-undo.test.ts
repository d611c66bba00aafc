import { expect, test } from 'vitest';
import { planUndo } from '../../src/plan/pools/undo.ts';
import { survey } from '../../src/reconcile/survey.ts';
import { Fleet } from '../builders/fleet.ts';
import { machineSet } from '../builders/graph.ts';
import { ago, condition, NOW, type Raw } from '../builders/object.ts';
import { requestFor, sourceOf } from './support/offline.ts';

const RAISED = {
  at: NOW,
  method: 'surge',
  size: '2',
  replicas: '3',
  outgoing: '1',
  others: '1',
  ready: '1',
  lowered: '',
};
const OUTGOING = { annotations: { 'kubectl-machine/outgoing': JSON.stringify({ at: NOW }) } };
const UNHEALTHY = { conditions: [condition('NodeHealthy', false)] };
const JOINED = { created: ago('1m') };
const STARTING = { ...JOINED, stage: 'provisioned' };
const DELETING = { ...OUTGOING, deleting: 'drain' };

const cases: [string, machines: Raw, expected: string, options?: Raw][] = [
  ['restores the size while the successor has no Node', { old: OUTGOING, kept: {}, fresh: STARTING }, 'restore'],
  ['leaves the size once it has one', { old: OUTGOING, kept: {}, fresh: JOINED }, 'call-off'],
  ['leaves the size beside an unhealthy Machine', { old: OUTGOING, kept: UNHEALTHY, fresh: STARTING }, 'call-off'],
  ['lets a deleting Machine take the size down', { old: DELETING, kept: {}, fresh: JOINED }, 'restore'],
  [
    'does not where an unhealthy one ranks level with it',
    { old: DELETING, kept: UNHEALTHY, fresh: JOINED },
    'call-off',
  ],
  ['leaves a size that somebody else has set', { old: OUTGOING, kept: {}, fresh: STARTING }, 'end', { replicas: 5 }],
];

for (const [title, machines, expected, options] of cases) {
  test(`undo of a replace on Cluster API v1.6 ${title}`, async () => {
    const fleet = new Fleet('v1beta1');
    const annotations = { 'kubectl-machine/pool': JSON.stringify(RAISED) };
    machineSet(fleet, 'pool', { machines, annotations, spec: { deletePolicy: 'Oldest' }, ...options });
    const [cluster] = (await survey(sourceOf(fleet), requestFor())).fleet.clusters;
    expect(planUndo(cluster, cluster.owners[0]).type).toBe(expected);
  });
}
