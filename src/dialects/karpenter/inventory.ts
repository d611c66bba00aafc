import type { EventObject, NodeObject, Pod } from '../../model/builtin-objects.ts';
import type { ControllerObjects, ManagedCluster } from '../../model/cluster.ts';
import { groupBy, leastBy, present } from '../../model/collections.ts';
import type { InventoryRequest } from '../../model/dialect.ts';
import { KINDS } from '../../model/kinds.ts';
import type { MachineEvent } from '../../model/machine.ts';
import { lookupIn, NOT_ASKED, readNamed } from '../../model/named-reads.ts';
import type { NodePool } from '../../model/node-pool.ts';
import { conditionOf, qualifiedName } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { DETAIL, type Reader } from '../../model/reader.ts';
import { MINUTE, parseTime } from '../../model/time.ts';
import { namespaceCluster, readController } from '../shared/cluster.ts';
import { readEvents, toMachineEvent } from '../shared/events.ts';
import { isAutoMode, toMachine } from './claim.ts';
import { type ClassReference, NODE_POOL, type NodeClaim, type NodeClass, type NodePoolObject } from './kinds.ts';
import { attemptsByPool } from './launches.ts';
import { toNodePool, toOwner } from './pool.ts';

const NAME = 'karpenter';
/** The pool's name follows as `: "NAME"`, or in later versions as ` (NodePool=NAME)`. */
const AT_LIMIT = /(?:exceed limits|limits have been exhausted) for nodepool(?:: "| \(NodePool=)([\w.-]+)/g;
/** Karpenter repeats a nomination every two minutes for as long as it holds. */
const NOMINATION_MS = 10 * MINUTE;
const OUT_OF_SIGHT: ControllerObjects = { leases: [], deployments: [], uncollected: false };

const classOf = (pool: NodePoolObject) => pool.spec?.template?.spec?.nodeClassRef;

/** All of Karpenter's kinds are cluster-scoped, so an API server holds one cluster, which is in no namespace. */
export async function inventory({ reader, machines, partial }: InventoryRequest): Promise<ManagedCluster[]> {
  const claims: readonly NodeClaim[] = machines;
  const leaving = claims.flatMap(({ metadata, status }) =>
    metadata.deletionTimestamp && status?.nodeName ? { name: status.nodeName } : [],
  );
  const [pools, controller, eventsOf, nodeNamed] = await Promise.all([
    reader.list<NodePoolObject>({ kind: NODE_POOL, neededFor: 'a drain' }).then(whatWasRead),
    readController(reader, { name: `${NAME}-leader-election` }, { labels: `app.kubernetes.io/name=${NAME}` }),
    readEvents(reader, claims),
    readNamed<NodeObject>(reader, KINDS.node, leaving, DETAIL),
  ]);
  const converted = claims.map((claim) => {
    const name = claim.metadata.deletionTimestamp && claim.status?.nodeName;
    return toMachine(claim, eventsOf(claim), name ? nodeNamed({ name }) : NOT_ASKED);
  });
  // A move to EKS Auto Mode leaves the Lease and the Deployment of the Karpenter that ran before.
  const classes = [...pools.map(classOf), ...claims.map(({ spec }) => spec?.nodeClassRef)];
  const isOutOfSight = classes.length > 0 && classes.every(isAutoMode);
  const owners = pools.map(toOwner);
  return [
    {
      ...namespaceCluster('kube-system', NAME, converted, isOutOfSight ? OUT_OF_SIGHT : controller, owners),
      id: NAME,
      namespace: '',
      nodePools: await readNodePools(reader, pools, partial ? undefined : claims),
    },
  ];
}

/** Without all the `claims`, nothing is said about launches or about pods that wait for one. */
async function readNodePools(
  reader: Reader,
  pools: readonly NodePoolObject[],
  claims: readonly NodeClaim[] | undefined,
) {
  if (pools.length === 0) return [];
  const eventsOn = async (kind: string) =>
    claims ? whatWasRead(await listEvents(reader, `involvedObject.kind=${kind}`)) : [];
  const [classNamed, claimEvents, poolEvents, pending] = await Promise.all([
    readClasses(reader, present(pools.map(classOf))),
    eventsOn('NodeClaim'),
    eventsOn('NodePool'),
    claims ? readPending(reader) : [],
  ]);
  const attempts = attemptsByPool(claims ?? [], claimEvents);
  const eventsByPool = groupBy(poolEvents, ({ involvedObject }) => involvedObject?.name);
  return pools.map((pool) =>
    toNodePool(pool, {
      now: reader.now(),
      nodeClass: classNamed(classOf(pool)),
      events: eventsByPool.get(pool.metadata.name) ?? [],
      attempts: attempts.get(pool.metadata.name) ?? [],
      pending,
    }),
  );
}

function listEvents(reader: Reader, fields: string) {
  return reader.list<EventObject>({ kind: KINDS.event, fields, ...DETAIL });
}

async function readClasses(reader: Reader, references: readonly ClassReference[]) {
  const keyOf = ({ group, kind }: ClassReference) => (group && kind ? `${kind}.${group}` : undefined);
  const lists = await Promise.all(
    [...groupBy(references, keyOf)].map(async ([key, [{ group = '', kind = '' } = {}]]) => {
      const all = await reader.list<NodeClass>({ kind: { group, kind, namespaced: false }, ...DETAIL });
      return [key, lookupIn(all)] as const;
    }),
  );
  const lookups = new Map<string | undefined, (typeof lists)[number][1]>(lists);
  return (reference: ClassReference = {}) =>
    lookups.get(keyOf(reference))?.({ name: reference.name ?? '' }) ?? NOT_ASKED;
}

/** The pods that Karpenter tries to find a Node for: IsProvisionable, in pkg/utils/pod/scheduling.go. */
function isProvisionable({ metadata, spec, status }: Pod): boolean {
  const isPinned = metadata.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node');
  const isUnschedulable = conditionOf(status?.conditions, 'PodScheduled')?.reason === 'Unschedulable';
  return isUnschedulable && !spec?.nodeName && !status?.nominatedNodeName && !isPinned;
}

/** Why it launches nothing for a pod, Karpenter says only in an Event on that pod. */
async function readPending(reader: Reader): Promise<NodePool['pending']> {
  const pods = whatWasRead(await reader.list<Pod>({ kind: KINDS.pod, fields: 'status.phase=Pending', ...DETAIL }));
  const waiting = pods.filter(isProvisionable);
  if (waiting.length === 0) return [];
  const reads = await Promise.all(
    ['FailedScheduling', 'Nominated'].map((reason) => listEvents(reader, `involvedObject.kind=Pod,reason=${reason}`)),
  );
  const isAnswer = ({ reason, message, at }: MachineEvent) =>
    reason === 'Nominated' ? at > reader.now() - NOMINATION_MS : message.startsWith('Failed to schedule pod');
  const byPod = groupBy(
    reads.flatMap((read) => whatWasRead(read)),
    ({ involvedObject: { namespace, name = '' } = {} }) => qualifiedName({ namespace, name }),
  );
  return waiting.map((pod) => {
    const scheduled = conditionOf(pod.status?.conditions, 'PodScheduled');
    const answers = (byPod.get(qualifiedName(pod.metadata)) ?? []).map(toMachineEvent).filter(isAnswer);
    const { reason, message = '' } = leastBy(answers, ({ at }) => -at) ?? {};
    return {
      pod,
      since: parseTime(scheduled?.lastTransitionTime ?? pod.metadata.creationTimestamp) ?? 0,
      isRefused: reads.every(({ read }) => read) ? reason === 'FailedScheduling' : undefined,
      expectedOn: reason === 'Nominated' ? { node: /\bnode\/([\w.-]+)/.exec(message)?.[1] } : undefined,
      fullPools: [...message.matchAll(AT_LIMIT)].map(([, name = '']) => name),
    };
  });
}
