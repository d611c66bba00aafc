import { writeRecord } from '../../src/model/records.ts';
import { ATTACH_DETACH, budget, pod } from '../builders/builtin.ts';
import { CLUSTER_API, type Fleet } from '../builders/fleet.ts';
import { ago, condition } from '../builders/object.ts';
import { csiNode } from '../builders/scheduling.ts';
import { addDatabase, drainedByPlugin, MOUNTED, nodePlugin, RUNTIME_DOWN } from '../builders/volumes.ts';
import { casesOf } from './case.ts';

const pluginDown = casesOf('csi-plugin-down');
const attachStuck = casesOf('volume-attach-stuck');
const blocked = casesOf('drain-blocked');
const detachStuck = casesOf('volume-detach-stuck');
const unmanaged = casesOf('attach-detach-unmanaged');
const notReady = casesOf('node-not-ready');

const withoutDriver = (nodeName: string) => csiNode(nodeName, { name: 'other.example.com' });
const EXITED = { phase: 'Failed', deleted: ago('1m') };

/** The Machine `other` runs no volume, beside one that does. */
function besideDatabase(fleet: Fleet, ...objects: object[]) {
  fleet.machine('m', { node: MOUNTED });
  fleet.machine('other');
  addDatabase(fleet);
  fleet.add(csiNode('m-node'), withoutDriver('other-node'), ...objects);
}

function waitingOnM(fleet: Fleet, node = {}, podOptions = {}) {
  fleet.machine('m', { node: { ...MOUNTED, ...node } });
  addDatabase(fleet, { phase: 'Pending', ...podOptions });
}

function attaching(fleet: Fleet, since: string, message?: string) {
  waitingOnM(fleet);
  const status = { attached: false, attachError: message && { message } };
  fleet.change('VolumeAttachment', 'csi-pv', { metadata: { creationTimestamp: ago(since) }, status });
}

function movedAway(fleet: Fleet, arrived = '5m') {
  fleet.machine('m', { node: { ...MOUNTED, ...drainedByPlugin('6m') } });
  addDatabase(fleet, { on: 'cp-0-node', phase: 'Pending', created: ago(arrived) });
}

const ANNOTATED = { annotations: writeRecord('annotated', { at: ago('5m') }) };

export const VOLUME_CASES = [
  pluginDown.fires(
    'it crashes on a Node that has no volume yet',
    (fleet) => besideDatabase(fleet, ...nodePlugin('other-node')),
    { subject: 'other', severity: 'warning', says: /disk-csi-node-other-node is in CrashLoopBackOff[^]*cordon/ },
  ),
  pluginDown.fires(
    'a pod waits on a Node where the driver is not registered',
    (fleet) => [waitingOnM(fleet), fleet.add(withoutDriver('m-node'))],
    { severity: 'error', down: 'db', says: /disk\.csi\.example\.com is not registered on Node m-node/ },
  ),
  pluginDown.fires(
    'the attach fails for it, and the crashed plugin is still registered',
    (fleet) => [attaching(fleet, '5m', 'no such node'), fleet.add(csiNode('m-node'), ...nodePlugin('m-node'))],
    { down: 'db', related: 'disk-csi-node-m-node' },
  ),
  pluginDown.not('the Node is not meant to run the driver', (fleet) => besideDatabase(fleet)),
  pluginDown.not("the pod that crashes is another driver's", (fleet) =>
    besideDatabase(fleet, ...nodePlugin('other-node', { name: 'nfs-csi-node' })),
  ),
  pluginDown.not('the Node has only just joined', (fleet) => [
    waitingOnM(fleet, { since: ago('10s') }),
    fleet.add(withoutDriver('m-node')),
  ]),

  attachStuck.fires('the driver reports an error', (fleet) => attaching(fleet, '1m', 'too many disks'), {
    says: /too many disks[^]*default\/db/,
    down: 'db',
  }),
  attachStuck.fires('the driver does not answer', (fleet) => attaching(fleet, '5m'), {
    says: /has recorded no result/,
    down: 'db',
  }),
  attachStuck.not('the attach has just begun', (fleet) => attaching(fleet, '1m')),
  attachStuck.not('its first try has failed', (fleet) => attaching(fleet, '5s', 'still in use')),

  blocked
    .except('karpenter')
    .except('kubermatic')
    .fires(
      'a pod has exited, and the node plugin is down',
      (fleet) => {
        fleet.machine('m', { deleting: 'drain', node: MOUNTED });
        addDatabase(fleet, EXITED);
        fleet.add(...nodePlugin('m-node'));
      },
      {
        says: /has exited, but its volume cannot be unmounted.*disk-csi-node/,
        down: 'db',
        neverOffers: ['force-delete-pod'],
      },
    ),
  blocked.on(CLUSTER_API).fires(
    "the same holds this plugin's drain",
    (fleet) => {
      fleet.machine('m', { node: { ...MOUNTED, ...drainedByPlugin('1m') } });
      addDatabase(fleet, { ...EXITED, deleted: ago('-20s') });
      fleet.add(...nodePlugin('m-node'));
    },
    { says: /has exited/, down: 'db', offers: [] },
  ),
  blocked.fires(
    "a budget holds this plugin's drain",
    (fleet) => [fleet.machine('m', { node: drainedByPlugin() }), fleet.add(pod('web', 'm-node'), budget('web'))],
    { related: 'web', neverOffers: ['skip-drain'], also: ['left-behind'] },
  ),
  blocked.not(
    "this plugin's drain was stopped before a pod that could go",
    (fleet) => [fleet.machine('m', { node: drainedByPlugin() }), fleet.add(pod('web', 'm-node'))],
    'left-behind',
  ),
  blocked.on(CLUSTER_API).fires(
    'the container runtime is down',
    (fleet) => {
      fleet.machine('m', { deleting: 'drain', node: RUNTIME_DOWN });
      fleet.add(pod('web', 'm-node', { deleted: ago('5m') }));
    },
    { says: /Restart the container runtime/, neverOffers: ['out-of-service', 'force-delete-pod'] },
  ),
  blocked.on(CLUSTER_API).fires(
    'an older controller waits for a pod on an unreachable Node',
    (fleet) => {
      fleet.machine('m', { deleting: 'drain', node: { ready: 'Unknown' } });
      fleet.add(pod('web', 'm-node', { deleted: ago('2m') }));
    },
    { says: /default\/web cannot finish terminating: Node m-node is unreachable/ },
  ),
  blocked.on(CLUSTER_API).fires(
    'a long grace period has run out on a Node without a network plugin',
    (fleet) => {
      const status = { conditions: [condition('Ready', false, { message: 'NetworkPluginNotReady' })] };
      fleet.machine('m', { deleting: 'drain', node: { status } });
      fleet.add(pod('web', 'm-node', { deleted: ago('5m') }));
    },
    { says: /the kubelet has not stopped it/, neverOffers: ['out-of-service'] },
  ),

  detachStuck.fires("a busy mount holds this plugin's drain", (fleet) => movedAway(fleet), {
    says: /has not unmounted it[^]*pod default\/db[^]*keeps the mount busy/,
    down: 'db',
    offers: [],
  }),
  detachStuck.fires(
    'the pod has gone, and the node plugin is down',
    (fleet) => [movedAway(fleet), fleet.add(...nodePlugin('m-node'))],
    { says: /cannot be unmounted, since the node plugin/, down: 'db' },
  ),
  detachStuck.not("this plugin's drain has only just moved the pod", (fleet) => movedAway(fleet, '5s')),

  unmanaged.fires(
    'the kubelet has the setting off, and a pod waits',
    (fleet) => {
      waitingOnM(fleet, { annotations: { [ATTACH_DETACH]: null } });
      fleet.workloadSource.kubelets = { 'm-node': { enableControllerAttachDetach: false } };
    },
    { says: /enableControllerAttachDetach to true.*restart the kubelet/, down: 'db', offers: [] },
  ),
  unmanaged.fires('the annotation was added, and the pod still waits', (fleet) => waitingOnM(fleet, ANNOTATED), {
    says: /still waits[^]*enableControllerAttachDetach/,
    down: 'db',
    offers: [],
  }),
  unmanaged.not('the annotation has helped, and a later pod is starting', (fleet) =>
    waitingOnM(fleet, ANNOTATED, { created: ago('5s') }),
  ),

  notReady.fires('its container runtime is down', (fleet) => fleet.machine('m', { node: RUNTIME_DOWN }), {
    says: /Restart the container runtime/,
  }),
  notReady.fires(
    'it has no network plugin',
    (fleet) => {
      const message = 'container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady';
      fleet.machine('m', { node: { status: { conditions: [condition('Ready', false, { message })] } } });
    },
    { says: /Install or repair the network plugin/ },
  ),
];
