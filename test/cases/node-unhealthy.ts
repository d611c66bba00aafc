import { deployment, event, type NodeOptions, pod } from '../builders/builtin.ts';
import { CLUSTER_API, type Fleet } from '../builders/fleet.ts';
import { ago, condition, merge, type Raw } from '../builders/object.ts';
import { casesOf } from './case.ts';

const unhealthy = casesOf('node-unhealthy');

export const reporting = (...conditions: Raw[]): NodeOptions => ({
  status: { conditions: [condition('Ready', true, { since: ago('1d') }), ...conditions] },
});

const withConditions =
  (...conditions: Raw[]) =>
  (fleet: Fleet) =>
    fleet.machine('m', { node: reporting(...conditions) });

/** One Event about the Node `m-node`, which has been repeated. */
export function repeated(reason: string, count: number, first: string, last: string, more: Raw = {}) {
  const about = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'm-node' } };
  const span = { count, firstTimestamp: ago(first), lastTimestamp: ago(last), source: { component: 'kubelet' } };
  return merge(event(about, reason, '', 'Normal'), { ...span, ...more });
}

function flapping(fleet: Fleet, ...events: Raw[]) {
  fleet.machine('m', { node: { since: ago('2m') } });
  fleet.add(...events);
}

const READ_ONLY = condition('ReadonlyFilesystem', true, { reason: 'FilesystemIsReadOnly', since: ago('5m') });

export const NODE_UNHEALTHY_CASES = [
  unhealthy.fires('the filesystem has turned read-only', withConditions(READ_ONLY), {
    severity: 'warning',
    related: 'm-node',
    says: /read-only filesystem[^]*Nothing keeps new pods off it[^]*Drain it/,
  }),
  unhealthy.fires(
    "an application's only pod cannot start on a broken host",
    (fleet) => {
      withConditions(READ_ONLY)(fleet);
      const status = { conditions: [condition('Ready', false, { since: ago('2m') })] };
      fleet.add(deployment('web', { ready: 0 }), pod('web', 'm-node', { phase: 'Pending', status }));
    },
    { severity: 'error', down: 'web', says: /Not Ready on it since then: default\/web/ },
  ),
  unhealthy.fires('the disk has been full for an hour', withConditions(condition('DiskPressure', true)), {
    says: /short of disk space/,
  }),
  unhealthy.fires('a condition that is well while True is False', withConditions(condition('NetworkingReady', false)), {
    says: /NetworkingReady=False/,
  }),
  unhealthy.fires(
    'the detector of a condition was uninstalled',
    withConditions({ ...condition('KernelDeadlock', true, { since: ago('9d') }), lastHeartbeatTime: ago('8d') }),
    { severity: 'info', says: /nothing has written since/ },
  ),
  unhealthy.fires(
    'a failing runtime has made the Node not Ready',
    (fleet) => {
      const conditions = [condition('Ready', false), condition('ContainerRuntimeUnhealthy', true)];
      fleet.machine('m', { node: { status: { conditions } } });
    },
    { says: /ContainerRuntimeUnhealthy=True/ },
  ),
  unhealthy.fires(
    'a Node that is Ready now keeps turning NotReady',
    (fleet) => flapping(fleet, repeated('NodeNotReady', 14, '2h', '4m')),
    { says: /flapping: it has been NotReady 14 times/ },
  ),
  unhealthy.fires(
    'disk pressure comes and goes',
    (fleet) => {
      withConditions(condition('DiskPressure', false, { since: ago('3m') }))(fleet);
      fleet.add(repeated('NodeHasDiskPressure', 9, '3h', '8m'));
    },
    { says: /reported DiskPressure 9 times/ },
  ),
  unhealthy.on(CLUSTER_API).not(
    'its Machine reports the pressure too',
    (fleet) => {
      withConditions(condition('DiskPressure', true))(fleet);
      fleet.change('Machine', 'm', {
        status: {
          conditions: [
            condition('NodeHealthy', false, { reason: 'NodeNotHealthy', message: 'Node.DiskPressure is True' }),
          ],
        },
      });
    },
    'machine-unhealthy',
  ),
  unhealthy.not("a new Node's network is not set up yet, by a condition with a time of zero", (fleet) => {
    const unavailable = condition('NetworkUnavailable', true, { since: '0001-01-01T00:00:00Z' });
    fleet.machine('m', { node: { created: ago('1m'), ...reporting(unavailable) } });
  }),
  unhealthy.not('the pressure is recent', withConditions(condition('MemoryPressure', true, { since: ago('2m') }))),
  unhealthy.not(
    'detectors report that all is well, in either polarity',
    withConditions(
      condition('KernelDeadlock', false),
      condition('KernelReady', true),
      condition('StorageReady', 'Unknown'),
    ),
  ),
  unhealthy.not(
    'conditions are notices, or of unknown types',
    withConditions(
      ...['SysctlChanged', 'DeprecatedUsingV1Alpha2Cri', 'VMEventScheduled', 'AcmeProblem'].map((type) =>
        condition(type, true),
      ),
      condition('AcmeReady', false),
    ),
  ),
  unhealthy.not(
    'the Node has stopped reporting',
    (fleet) => {
      const conditions = [condition('Ready', 'Unknown'), condition('KernelDeadlock', true)];
      fleet.machine('m', { node: { ready: 'Unknown', status: { conditions } } });
    },
    'node-not-ready',
  ),
  unhealthy.not('the kubelet and the node controller both report two reboots', (fleet) => {
    const ofController = { metadata: { name: 'other' }, source: { component: 'node-controller' } };
    flapping(fleet, repeated('NodeNotReady', 2, '30m', '3m'), repeated('NodeNotReady', 2, '31m', '4m', ofController));
  }),
  unhealthy.not('the flapping has ended', (fleet) => flapping(fleet, repeated('NodeNotReady', 8, '55m', '40m'))),
  unhealthy.not('a Node is rebooted once a week', (fleet) => flapping(fleet, repeated('NodeNotReady', 5, '28d', '3m'))),
];
