import type { Lease, Pod } from '../../model/builtin-objects.ts';
import { present } from '../../model/collections.ts';
import type { LogPlace } from '../../model/log.ts';
import { MINUTE, parseTime } from '../../model/time.ts';
import { isReady } from '../pods.ts';

/** Which pods, and which of their containers, have something to say. */

export interface Wanted {
  readonly place: LogPlace;
  /** It has exited, or is not ready. */
  readonly hasStopped: boolean;
  readonly isGuess?: boolean;
}

const MOST_REPLICAS = 3;
const RECENT_MS = 20 * MINUTE;
/** Sidecars that know nothing of Machines or of attached volumes. */
const BYSTANDER = /proxy|liveness|resizer|snapshotter|provisioner|registrar|health-monitor/;

/** A holder is `HOST_UUID`, or the bare name. On the host's network, that is the Node's name and not the pod's. */
export function holderOf({ spec }: Lease): string | undefined {
  return spec?.holderIdentity?.split('_')[0] || undefined;
}

function leads({ metadata, spec }: Pod, leases: readonly Lease[]): boolean {
  const names = [metadata.name, spec?.nodeName, spec?.nodeName?.split('.')[0]];
  return present(leases.map(holderOf)).some((holder) => names.includes(holder));
}

export function belongsTo({ metadata }: Pod, deployment: string): boolean {
  const owner = metadata.ownerReferences?.[0]?.name ?? metadata.name.replace(/-[^-]+$/, '');
  return owner === deployment || owner.replace(/-[^-]+$/, '') === deployment;
}

/** After a failover, the former leader has the history. */
export function hasFailedOver(leases: readonly Lease[], since: number): boolean {
  return leases.some(({ spec }) => (parseTime(spec?.acquireTime) ?? 0) > since);
}

/** Only the leader works. While none is Ready, any replica may say why. */
export function workingReplicas(pods: readonly Pod[], leases: readonly Lease[], since: number): Pod[] {
  const started = pods.filter(({ status }) => status?.phase !== 'Pending');
  const leaders = started.filter((pod) => leads(pod, leases));
  if (leaders.some(isReady) && !hasFailedOver(leases, since)) return leaders;
  return [...new Set([...leaders, ...started])].slice(0, MOST_REPLICAS);
}

/** A container that has restarted since the trouble began has its history in the previous log. */
export function containersOf(pod: Pod, side: LogPlace['side'], since: number, now: number): Wanted[] {
  const { metadata, spec, status } = pod;
  const names = present([...(spec?.containers ?? []), ...(status?.containerStatuses ?? [])].map(({ name }) => name));
  const isUnready = (name: string) => status?.containerStatuses?.some((one) => one.name === name && !one.ready);
  const telling = [...new Set(names)].filter((name) => !BYSTANDER.test(name) || isUnready(name));
  return (telling.length > 0 ? telling : [names[0]]).flatMap((container) => {
    const place = { side, namespace: metadata.namespace, name: metadata.name, container };
    const {
      state,
      lastState,
      ready,
      restartCount = 0,
    } = status?.containerStatuses?.find(({ name }) => name === container) ?? {};
    const exitedAt = parseTime(lastState?.terminated?.finishedAt);
    const isDown = Boolean(state?.waiting ?? state?.terminated);
    // One restart, as for a lost Lease, is no pattern.
    const crashes =
      restartCount > 0 && (isDown || ready === false || (restartCount > 1 && now - (exitedAt ?? 0) < RECENT_MS));
    return present([
      (crashes || (exitedAt ?? 0) > since) && { place: { ...place, previous: true }, hasStopped: crashes },
      { place, hasStopped: isDown || (ready === false && !crashes) },
    ]);
  });
}
