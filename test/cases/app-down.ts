import { toApplicationsRecord } from '../../src/model/application.ts';
import { writeRecord } from '../../src/model/records.ts';
import { deployment, event, node, pod } from '../builders/builtin.ts';
import type { Fleet } from '../builders/fleet.ts';
import { ago, condition, merge } from '../builders/object.ts';
import { casesOf } from './case.ts';

const appDown = casesOf('app-down');

const DB = { kind: 'Deployment', namespace: 'default', name: 'db', ready: 1, waiting: 0, stranded: 0, isTask: false };
const record = (app = {}) => writeRecord('displaced', toApplicationsRecord([{ ...DB, ...app }], ago('5m')));
const unschedulable = { conditions: [condition('PodScheduled', false, { message: '0/2 nodes are available' })] };

function drained(fleet: Fleet, { cordoned = true, replicas = 1, app = {} } = {}) {
  fleet.machine('m', { annotations: record(app), node: { cordoned } });
  fleet.add(deployment('db', { replicas, ready: 0 }));
}

export const APP_DOWN_CASES = [
  appDown.fires(
    'a drained Node was the only one with room',
    (fleet) => [drained(fleet), fleet.add(pod('db', undefined, { phase: 'Pending', status: unschedulable }))],
    { severity: 'error', down: 'db', says: /0\/2 nodes are available/ },
  ),
  appDown.fires(
    'its Machine has been deleted since',
    (fleet) => {
      const metadata = { labels: { 'kubectl-machine/action': 'mark-node' }, annotations: record() };
      fleet.add(merge(event(node('gone'), 'MarkNode', '', 'Normal'), { metadata }), deployment('db', { ready: 0 }));
    },
    { subject: 'gone', down: 'db' },
  ),
  appDown.not('it runs elsewhere', (fleet) => [drained(fleet), fleet.add(pod('db', 'cp-0-node'))]),
  appDown.not('it was scaled to zero', (fleet) => drained(fleet, { replicas: 0 })),
  appDown.not('it was deleted', (fleet) => drained(fleet, { app: { name: 'other' } })),
  appDown.not('it was down before', (fleet) => drained(fleet, { app: { ready: 0 } })),
  appDown.not('somebody has uncordoned the Node', (fleet) => drained(fleet, { cordoned: false })),
];
