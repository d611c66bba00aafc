import type { Action } from '../model/action.ts';
import { type Cluster, workloadOf } from '../model/cluster.ts';
import { once, present } from '../model/collections.ts';
import type { CheckName } from '../model/finding.ts';
import { type KubeObject, type ObjectRef, refTo, type StringMap } from '../model/object.ts';
import { whatWasRead } from '../model/read.ts';
import { isInForce, type Silence, silencesIn } from '../model/silence.ts';
import { componentsOf } from './stalls.ts';

/** An object that a finding can be about, and whose annotations were read. */
export interface Silenceable {
  readonly ref: ObjectRef;
  readonly annotations: StringMap;
  readonly side: Action['side'];
}

const silenceablesByUid = once((cluster: Cluster) => {
  const { machines, strays, nodePools = [], controller } = cluster;
  const workload = workloadOf(cluster);
  const byUid = new Map<string, Silenceable>();
  const add = (side: Action['side'], objects: readonly Omit<Silenceable, 'side'>[]) => {
    for (const { ref, annotations } of objects) if (ref.uid) byUid.set(ref.uid, { ref, annotations, side });
  };
  const plain = (object: KubeObject) => ({ ref: refTo(object), annotations: object.metadata.annotations ?? {} });
  const ofProviders = (controller.providers ?? []).flatMap(({ deployment, leases }) => [deployment, ...leases]);
  add('management', [...machines, ...componentsOf(cluster), ...strays, ...nodePools]);
  add('management', present<KubeObject>([...controller.leases, ...controller.deployments, ...ofProviders]).map(plain));
  if (workload) {
    const attachments = workload.attachments.read ? [...workload.attachments.value.values()].flat() : [];
    add('workload', workload.nodes);
    const { ccmLeases, ccmPods, drainers, autoscaling } = workload;
    const lists = [
      ccmLeases,
      ccmPods,
      drainers.configPools,
      drainers.plans,
      drainers.daemonSets,
      autoscaling?.statusMaps,
    ];
    add('workload', [...attachments, ...lists.flatMap((list) => whatWasRead<KubeObject>(list))].map(plain));
  }
  return byUid;
});

/** Undefined for what is gone, was not read, or is no Kubernetes object. */
export function silenceableOf(cluster: Cluster, { uid }: ObjectRef): Silenceable | undefined {
  return uid === undefined ? undefined : silenceablesByUid(cluster).get(uid);
}

function silencesInForce({ now }: Cluster, { ref, annotations }: Silenceable): Silence[] {
  return [...silencesIn(ref, annotations).values()].filter((silence) => isInForce(silence, now));
}

/** Every silence that is in force in a cluster, whether or not it covers a finding. */
export function silencesOf(cluster: Cluster): { readonly subject: ObjectRef; readonly silence: Silence }[] {
  return [...silenceablesByUid(cluster).values()].flatMap((object) =>
    silencesInForce(cluster, object).map((silence) => ({ subject: object.ref, silence })),
  );
}

/** Of those that cover a finding, the one that lasts longest. */
export function silenceOn(cluster: Cluster, subject: ObjectRef, check: CheckName): Silence | undefined {
  const object = silenceableOf(cluster, subject);
  return (object ? silencesInForce(cluster, object) : [])
    .filter((silence) => (silence.check ?? check) === check)
    .sort((a, b) => b.until - a.until)[0];
}
