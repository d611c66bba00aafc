import { writeRecord } from '../../src/model/records.ts';
import { attachment, CSI_DRIVER, daemonSet, deployment, type PodOptions, pod, volume } from './builtin.ts';
import type { Fleet } from './fleet.ts';
import { ago, condition } from './object.ts';

export const waitingIn = (reason: string) => ({ containerStatuses: [{ state: { waiting: { reason } } }] });

/** The options of a Node whose kubelet has the volume `pv` mounted. */
export const MOUNTED = { status: { volumesInUse: [`kubernetes.io/csi/${CSI_DRIVER}^pv`] } };

export const RUNTIME_DOWN = {
  status: { conditions: [condition('Ready', false, { message: 'container runtime is down' })] },
};

export const drainedByPlugin = (since = '20m') => ({
  cordoned: true,
  annotations: writeRecord('cordoned', { at: ago(since) }),
});

/** The pod of the driver's node plugin, with its DaemonSet. It crashes unless `ready`. */
export function nodePlugin(nodeName: string, { ready = false, name = 'disk-csi-node', ...options } = {}) {
  const owner = daemonSet(name);
  const status = ready ? {} : waitingIn('CrashLoopBackOff');
  return [owner, pod(`${name}-${nodeName}`, nodeName, { owner, ready, status, ...options })];
}

/** The application `db`, whose volume `pv` is attached to `m-node`. Its pod is there too, unless it is `on` another Node. */
export function addDatabase(fleet: Fleet, { on = 'm-node', ...options }: PodOptions & { on?: string } = {}) {
  const podSpec = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'db' } }] };
  const ready = (options.phase ?? 'Running') === 'Running' ? 1 : 0;
  fleet.add(
    deployment('db', { ready, podSpec }),
    pod('db', on, { claim: 'db', ...options }),
    volume('pv', 'db'),
    attachment('pv', 'm-node'),
  );
}
