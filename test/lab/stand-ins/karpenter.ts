import { node } from '../../builders/builtin.ts';
import { KARPENTER, met, unmet } from '../../builders/karpenter.ts';
import { type Raw, timestamp, withConditions } from '../../builders/object.ts';
import { ignore, pathOf } from '../api.ts';
import { inform, workQueue } from '../informer.ts';
import { type ControllerContext, REQUEUE_MS } from './controller.ts';

const { apiVersion, finalizer, taint } = KARPENTER;

const stays = ({ spec }: Raw) =>
  spec.tolerations?.some(({ key, operator }) => key === taint.key || (!key && operator === 'Exists'));
const rank = ({ spec, metadata }: Raw) =>
  2 * Number((spec.priorityClassName ?? '').startsWith('system-')) +
  Number(metadata.ownerReferences?.[0].kind === 'DaemonSet');

/** Karpenter's termination. It launches nothing, and takes a terminationGracePeriod in seconds only. */
export async function startKarpenter(context: ControllerContext) {
  const { workload: api, cloud, signal } = context;
  const report = (claim: Raw, change: Raw) =>
    api.update(
      claim,
      ({ status: { conditions } }) =>
        conditions.some(({ type, status }) => type === change.type && status === change.status)
          ? undefined
          : {
              status: {
                conditions: withConditions(conditions, [{ ...change, lastTransitionTime: timestamp(Date.now()) }]),
              },
            },
      '/status',
    );

  /** True when nothing is left. */
  async function drain(pods: Raw[], isForced: boolean) {
    const left = pods.filter((pod) => !stays(pod));
    const due = left.filter((pod) => isForced || rank(pod) === Math.min(...left.map(rank)));
    for (const pod of due.filter(({ metadata }) => !metadata.deletionTimestamp)) {
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod.metadata.name } };
      if (isForced) await api.delete(pod);
      else if (pod.metadata.annotations?.[KARPENTER.doNotDisrupt] !== 'true') {
        await api.request('POST', `${pathOf(pod)}/eviction`, eviction).catch(ignore(404, 429, 500));
      }
    }
    return left.length === 0;
  }

  /** True once the instance may go. */
  async function empty(claim: Raw, found: Raw) {
    const { name } = found.metadata;
    const graceMs = 1000 * Number.parseInt(claim.spec.terminationGracePeriod, 10);
    const isForced = Date.now() > Date.parse(claim.metadata.deletionTimestamp) + graceMs;
    await api.delete(found);
    await api.update(found, ({ spec: { taints = [] } }) =>
      taints.some(({ key }) => key === taint.key) ? undefined : { spec: { taints: [...taints, taint] } },
    );
    const isDrained = await drain(await api.list('v1', 'Pod', { fieldSelector: `spec.nodeName=${name}` }), isForced);
    await report(claim, isDrained ? met('Drained') : unmet('Drained', 'Draining'));
    if (!isDrained) return false;
    const attachments = await api.list('storage.k8s.io/v1', 'VolumeAttachment');
    const isDetached = isForced || attachments.every(({ spec }) => spec.nodeName !== name);
    await report(claim, isDetached ? met('VolumesDetached') : unmet('VolumesDetached', 'AwaitingVolumeDetachment'));
    return isDetached;
  }

  const enqueue = workQueue(signal, async (name) => {
    const claim = await api.get({ apiVersion, kind: 'NodeClaim', metadata: { name } });
    const found = claim?.status?.nodeName && (await api.get(node(claim.status.nodeName)));
    if (!claim?.metadata.deletionTimestamp) return claim && found?.metadata.deletionTimestamp && api.delete(claim);
    if (found && !(await empty(claim, found))) return REQUEUE_MS;
    if (!(await cloud.terminate(context.instanceOf(claim)))) return REQUEUE_MS;
    await report(claim, met('InstanceTerminating'));
    if (found) await api.removeFinalizer(found, finalizer);
    await api.removeFinalizer(claim, finalizer);
  });
  await inform(api, apiVersion, 'NodeClaim', signal, ({ metadata }) => enqueue(metadata.name));
  await inform(
    api,
    'v1',
    'Node',
    signal,
    ({ metadata }) => metadata.ownerReferences && enqueue(metadata.ownerReferences[0].name),
  );
}
