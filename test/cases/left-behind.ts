import { writeRecord } from '../../src/model/records.ts';
import type { Fleet } from '../builders/fleet.ts';
import { machineSet } from '../builders/graph.ts';
import { ago, NOW, timestamp } from '../builders/object.ts';
import { casesOf } from './case.ts';

const leftBehind = casesOf('left-behind');

const drained = (fleet: Fleet, age: string, cordoned = true) =>
  fleet.machine('m', { node: { cordoned, annotations: writeRecord('cordoned', { at: ago(age) }) } });

const HOLD = {
  'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true',
  ...writeRecord('held-scale-down', { at: ago('2d') }),
};

function inMaintenance(fleet: Fleet, until: string, node = {}) {
  const annotations = {
    ...writeRecord('cordoned', { at: ago('3h') }),
    ...writeRecord('maintenance', { reason: 'firmware', until }),
  };
  fleet.machine('m', { node: { cordoned: true, annotations, ...node } });
}

const IN_AN_HOUR = timestamp(Date.parse(NOW) + 3_600_000);

export const LEFT_BEHIND_CASES = [
  leftBehind.fires('a Node was drained an hour ago', (fleet) => drained(fleet, '1h'), { severity: 'info' }),
  leftBehind.fires('a Node was drained days ago', (fleet) => drained(fleet, '2d'), { severity: 'warning' }),
  // A NodePool has no size to raise.
  leftBehind.except('karpenter').fires(
    'a replace was abandoned with its pool raised',
    (fleet) => {
      const counts = { size: '1', replicas: '2', outgoing: '1', others: '0', ready: '0', lowered: '' };
      const annotations = writeRecord('pool', { at: ago('2d'), method: 'surge', ...counts });
      machineSet(fleet, 'pool', { annotations, machines: { old: {}, fresh: {} } });
    },
    { subject: 'pool', severity: 'warning', says: /at 2 replicas, and should end at 1/ },
  ),
  leftBehind
    .except('karpenter')
    .fires('a drained Node was uncordoned by hand', (fleet) => fleet.machine('m', { node: { annotations: HOLD } }), {
      severity: 'warning',
      says: /holds off the cluster autoscaler/,
    }),
  leftBehind.fires('a maintenance has overrun', (fleet) => inMaintenance(fleet, ago('1m')), {
    severity: 'warning',
    says: /"firmware", was to end at /,
  }),
  leftBehind.fires(
    'a Node is not back after its maintenance',
    (fleet) => inMaintenance(fleet, ago('1m'), { ready: 'Unknown' }),
    { also: ['node-not-ready'] },
  ),
  leftBehind.not('a Node is in maintenance', (fleet) => inMaintenance(fleet, IN_AN_HOUR)),
  leftBehind.not('a Node is rebooting in its maintenance', (fleet) =>
    inMaintenance(fleet, IN_AN_HOUR, { ready: 'Unknown' }),
  ),
  leftBehind.not('the drain is recent', (fleet) => drained(fleet, '1m')),
  leftBehind.not('somebody has uncordoned the Node', (fleet) => drained(fleet, '2d', false)),
  leftBehind.not('somebody else has cordoned it since', (fleet) => {
    drained(fleet, '2d');
    const managedFields = [{ manager: 'kubectl', fieldsV1: { 'f:spec': { 'f:unschedulable': {} } } }];
    fleet.change('Node', 'm-node', { metadata: { managedFields } });
  }),
];
