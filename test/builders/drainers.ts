import { budget, daemonSet, deployment, type NodeOptions, pod } from './builtin.ts';
import { ago, condition, merge, namespaced, object, type Raw } from './object.ts';

/** The marks and objects of the programs that drain Nodes beside a Machine API. */

/** A cordon with the taint that the controller manager adds for it. */
export function cordoned(age: string, more: NodeOptions = {}): NodeOptions {
  const taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule', timeAdded: ago(age) };
  return { ...more, cordoned: true, taints: [taint, ...(more.taints ?? [])] };
}

/** Makes `manager` the one that cordoned the Node. */
export function cordonedBy(objects: Raw[], name: string, manager: string) {
  const { metadata } = objects.find((one) => one.kind === 'Node' && one.metadata.name === name);
  metadata.managedFields = [{ manager, fieldsV1: { 'f:spec': { 'f:unschedulable': {} } } }];
}

export const hardTaint = (key: string, value?: string) => ({ key, value, effect: 'NoSchedule' });

export const scaleDownTaint = (age: string) =>
  hardTaint('ToBeDeletedByClusterAutoscaler', String(Date.parse(ago(age)) / 1000));

/** One replica under a budget that needs it. */
export const singleReplica = (nodeName: string) => [pod('ledger', nodeName), deployment('ledger'), budget('ledger')];

/** A budget that has been used up for that long, while the replacement of another pod starts. */
export function spentBudget(nodeName: string, age: string) {
  const status = { conditions: [condition('DisruptionAllowed', false, { since: ago(age) })] };
  return [
    pod('shop', nodeName),
    deployment('shop', { replicas: 3, ready: 2 }),
    budget('shop', { minAvailable: 2, pods: 3, healthy: 2, status }),
  ];
}

export function unschedulable(name: string, age: string, { elsewhere = "node(s) didn't match", ...options }: Raw = {}) {
  const message = `0/2 nodes are available: 1 node(s) were unschedulable, 1 ${elsewhere}.`;
  const status = { conditions: [condition('PodScheduled', false, { since: ago(age), message })] };
  return pod(name, undefined, { phase: 'Pending', status, ...options });
}

export function nodeEvent(name: string, reason: string, age: string, fields: Raw = {}) {
  const involvedObject = { apiVersion: 'v1', kind: 'Node', name };
  const defaults = { involvedObject, reason, type: 'Normal', lastTimestamp: ago(age), ...fields };
  return namespaced('v1', 'Event', `${name}.${reason.toLowerCase()}`, defaults);
}

const [OLD, NEW] = ['rendered-worker-a1', 'rendered-worker-b2'];
const CONFIG_STATES = {
  waiting: { currentConfig: OLD, desiredConfig: OLD, state: 'Done' },
  done: { currentConfig: NEW, desiredConfig: NEW, state: 'Done' },
  draining: { state: 'Working', desiredDrain: `drain-${NEW}`, lastAppliedDrain: `uncordon-${OLD}` },
  rebooting: { state: 'Working', desiredDrain: `drain-${NEW}`, lastAppliedDrain: `drain-${NEW}` },
  degraded: { state: 'Degraded', reason: 'unexpected on-disk state validating against the rendered config' },
};

/** A Node of the pool `worker`. */
export function configured(state: keyof typeof CONFIG_STATES, more: NodeOptions = {}): NodeOptions {
  const notes = Object.entries({ currentConfig: OLD, desiredConfig: NEW, ...CONFIG_STATES[state] });
  const annotations = Object.fromEntries(
    notes.map(([key, value]) => [`machineconfiguration.openshift.io/${key}`, value]),
  );
  return merge({ annotations, labels: { 'node-role.kubernetes.io/worker': '' }, since: ago('1d') }, more);
}

/** It has had a new configuration for that long. */
export function configPool(age: string, spec: Raw = {}, ...more: Raw[]) {
  const since = ago(age);
  return object('machineconfiguration.openshift.io/v1', 'MachineConfigPool', 'worker', {
    spec: {
      nodeSelector: { matchLabels: { 'node-role.kubernetes.io/worker': '' } },
      configuration: { name: NEW },
      ...spec,
    },
    status: {
      conditions: [condition('Updated', false, { since }), condition('Updating', !spec.paused, { since }), ...more],
    },
  });
}

export const rebootLock = (nodeID: string, age: string, ttlMinutes = 0) => ({
  nodeID,
  metadata: { unschedulable: false },
  created: ago(age),
  TTL: ttlMinutes * 60e9,
});

export function kured(lock?: Raw, ...args: string[]) {
  const annotations = lock && { 'weave.works/kured-node-lock': JSON.stringify(lock) };
  const spec = { template: { spec: { containers: [{ command: ['/usr/bin/kured'], args }] } } };
  return daemonSet('kured', { namespace: 'kube-system', annotations, spec });
}

export function nodeMaintenance(nodeName: string, age: string, status: Raw) {
  const fields = { spec: { nodeName, reason: 'new disks' }, status };
  return object('nodemaintenance.medik8s.io/v1beta1', 'NodeMaintenance', 'disks', fields, { created: ago(age) });
}

export function upgradePlan(name: string, nodeName: string, spec: Raw = { drain: {} }, conditions: Raw[] = []) {
  const fields = { spec, status: { applying: [nodeName], conditions } };
  return namespaced('upgrade.cattle.io/v1', 'Plan', name, fields, { namespace: 'system-upgrade' });
}

export function upgradePod(plan: string, nodeName: string, age: string, phase = 'Pending') {
  const labels = { 'upgrade.cattle.io/controller': 'system-upgrade-controller', 'upgrade.cattle.io/plan': plan };
  const spec = { initContainers: [{ name: 'drain' }] };
  return pod(`apply-${plan}`, nodeName, { namespace: 'system-upgrade', labels, phase, spec, created: ago(age) });
}
