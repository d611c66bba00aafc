import { deployment, lease, pod } from './builtin.ts';
import type { Fleet } from './fleet.ts';
import { ago, merge, type Raw } from './object.ts';

/** A pod of that Deployment, whose containers run. */
export function controllerPod(
  app: string,
  namespace: string,
  suffix: string,
  containers = ['manager'],
  status: Raw = {},
) {
  const spec = { containers: containers.map((name) => ({ name, image: 'example.com/controller' })) };
  return pod(`${app}-5d8f7c-${suffix}`, undefined, { app, namespace, spec, status });
}

/** The machine controller with two replicas. Gives the leader's pod. */
export function runController(fleet: Fleet, { downSince, status = {} }: { downSince?: string; status?: object } = {}) {
  const { controller } = fleet.api;
  const [[namespace, leaseName], [name, common]] = [controller.lease, controller.deployment];
  const [standby, leader] = ['bbbbb', 'zzzzz'].map((suffix) =>
    controllerPod(name, namespace, suffix, undefined, status),
  );
  const holderIdentity = `${leader.metadata.name}_1b4e28ba`;
  fleet.manage(
    deployment(name, common),
    merge(lease(namespace, leaseName, downSince), { spec: { holderIdentity } }),
    standby,
    leader,
  );
  return leader;
}

/** An error that a controller retries, as the kubelet serves it. */
export function retriedError(name: string, error: string, times = ['15m', '8m', '1m'].map(ago)) {
  return times
    .map(
      (at) =>
        `${at} E0115 00:00:00.000000 1 controller.go:329] "Reconciler error" err=${JSON.stringify(error)} name="${name}"\n`,
    )
    .join('');
}
