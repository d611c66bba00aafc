import { pod } from '../builders/builtin.ts';
import { configPool, configured, cordoned, hardTaint, singleReplica, unschedulable } from '../builders/drainers.ts';
import { ago } from '../builders/object.ts';
import { casesOf } from './case.ts';

/** Other people's drains of a Machine's Node. unit/drainers has every drainer, on Nodes without Machines. */

const blocked = casesOf('drain-blocked');
const stalled = casesOf('upgrade-stalled');
const abandoned = casesOf('drain-abandoned');
const cordon = casesOf('node-cordoned');

const withNode =
  (node, ...objects) =>
  (fleet) => {
    fleet.machine('m', { node });
    fleet.add(...structuredClone(objects));
  };

const SPOT = { taints: [hardTaint('aws-node-termination-handler/spot-itn')] };
const PINNED = { spec: { nodeSelector: { 'kubernetes.io/hostname': 'm-node' } } };

export const OUTSIDE_DRAIN_CASES = [
  blocked.fires(
    "a budget holds the Machine Config Operator's drain",
    withNode(configured('draining', cordoned('2h')), ...singleReplica('m-node')),
    {
      says: /Machine Config Operator is draining Node m-node\. \w*Budget default\/ledger/,
      neverOffers: ['skip-drain'],
    },
  ),
  blocked.not(
    'a cordoned Node still has a pod that could be evicted',
    withNode(cordoned('2h'), ...singleReplica('m-node'), pod('web', 'm-node')),
  ),

  stalled
    .on(['openshift'])
    .fires('a paused pool has an update', withNode(configured('waiting'), configPool('3d', { paused: true })), {
      subject: 'worker',
      says: /paused, and 1 Node waits/,
    }),
  stalled.fires('the update of a Node has failed', withNode(configured('degraded')), { says: /on-disk state/ }),
  stalled.not(
    'a Node reboots for its update',
    withNode(configured('rebooting', cordoned('15m', { ready: 'Unknown', since: ago('12m') }))),
  ),

  abandoned.fires('an instance has outlived its Spot notice', withNode(cordoned('3h', SPOT)), { offers: [] }),
  abandoned.not('a Spot notice has just come', withNode(cordoned('1m', SPOT))),

  cordon.fires('a cordon strands a pod', withNode(cordoned('2d'), unschedulable('db', '3h', PINNED)), {
    severity: 'error',
    related: 'db',
  }),
  cordon.fires('a cordon is weeks old', withNode(cordoned('20d', { created: ago('90d') })), { severity: 'warning' }),
  cordon.not('a cordon of yesterday does no harm', withNode(cordoned('1d'), pod('web', 'm-node'))),
];
