import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import type { CustomKind } from '../../model/kinds.ts';
import type { ProviderPart } from '../../model/machine.ts';
import { commonNamespace } from '../../model/named-reads.ts';
import { conditionOf, groupOf, type KubeObject, refTo } from '../../model/object.ts';
import { fromStatus } from '../../model/observation.ts';
import { whatWasRead } from '../../model/read.ts';
import { DETAIL, type Reader } from '../../model/reader.ts';
import { listOf } from '../../model/words.ts';
import { faultsIn, isFailing } from '../shared/complaints.ts';
import { BARE_METAL_HOST, isSlowState, NO_FREE_HOST, unusableSpares } from '../shared/hosts.ts';
import { ADDRESS_CLAIM } from './kinds.ts';
import { allConditionsOf, failureOf, type ProviderObject, providerOfKind } from './objects.ts';
import { keyOfKind } from './references.ts';

/** Discovery finds a provider's other kinds in its own API group. These hand their work to another project. */
const ELSEWHERE: Readonly<Record<string, readonly CustomKind[]>> = {
  metal3: [BARE_METAL_HOST, { group: 'ipam.metal3.io', kind: 'IPClaim' }],
  tinkerbell: [
    { group: 'tinkerbell.org', kind: 'Workflow' },
    { group: 'bmc.tinkerbell.org', kind: 'Job' },
  ],
  kubevirt: [
    { group: 'kubevirt.io', kind: 'VirtualMachine' },
    { group: 'kubevirt.io', kind: 'VirtualMachineInstance' },
    { group: 'cdi.kubevirt.io', kind: 'DataVolume' },
  ],
  vsphere: [{ group: 'vmoperator.vmware.com', kind: 'VirtualMachine' }],
};

const ABOVE_OR_BESIDE = /(Machine|Template|Cluster|Identity|Pool|ControlPlane|Zone|Domain)$/;
const BAD_STATE = /fail|error|timeout|unschedulable|backoff|notfound/i;

/** The objects that a provider made for an infrastructure machine, the deepest first. */
export type Below = (infrastructure: ProviderObject, machine: KubeObject) => ProviderPart[];

export async function readBelow(reader: Reader, instances: readonly ProviderObject[]): Promise<Below> {
  const busy = instances.filter(
    ({ metadata, status }) => metadata.deletionTimestamp || !(status?.ready ?? status?.initialization?.provisioned),
  );
  const namespace = commonNamespace(busy.map(({ metadata }) => metadata));
  const kinds = await Promise.all(uniqueBy(busy, ({ kind }) => kind).map((one) => kindsBelow(reader, one)));
  const lists = await Promise.all(
    uniqueBy(kinds.flat(), keyOfKind).map((kind) => reader.list<ProviderObject>({ kind, namespace, ...DETAIL })),
  );
  const objects = lists.flatMap((list) => whatWasRead(list));
  const spares = groupBy(objects.filter(isFreeHost), ({ metadata }) => metadata.namespace ?? '');
  const links = objects.flatMap((object) => holdersOf(object).map((key) => ({ key, object })));
  const byHolder = groupBy(links, ({ key }) => key);

  if (byHolder.size === 0) return () => [];

  return (infrastructure, machine) => {
    const { metadata } = infrastructure;
    const heldBy = (key: string) => (byHolder.get(key) ?? []).map(({ object }) => object);
    const seen = new Set([...heldBy(keyOf(infrastructure)), ...heldBy(keyOf(machine)), ...heldBy(namesake(metadata))]);
    for (const object of seen) for (const child of heldBy(keyOf(object))) seen.add(child);
    const free = waitsForHost(infrastructure) ? (spares.get(metadata.namespace ?? '') ?? []) : [];
    return [
      ...[...seen].map((object) => toPart(object, infrastructure)).reverse(),
      ...unusableSpares(free.map((host) => ({ part: toPart(host, infrastructure), state: stateOf(host) }))),
    ];
  };
}

const isFreeHost = ({ kind, spec }: ProviderObject) => kind.endsWith('Host') && !spec?.consumerRef;

function waitsForHost(infrastructure: ProviderObject): boolean {
  const said = [
    failureOf(infrastructure),
    ...allConditionsOf(infrastructure)
      .filter(isFailing)
      .map(({ message }) => message),
  ];
  return !infrastructure.metadata.deletionTimestamp && said.some((message = '') => NO_FREE_HOST.test(message));
}

async function kindsBelow(reader: Reader, { apiVersion, kind }: KubeObject): Promise<CustomKind[]> {
  const [group, provider] = [groupOf(apiVersion), providerOfKind(kind)];
  const own = whatWasRead(await reader.kinds(group))
    .filter((other) => other.toLowerCase().startsWith(provider) && !ABOVE_OR_BESIDE.test(other))
    .map((other) => ({ group, kind: other }));
  return [ADDRESS_CLAIM, ...own, ...((Object.hasOwn(ELSEWHERE, provider) && ELSEWHERE[provider]) || [])];
}

const keyOf = ({ kind, metadata }: KubeObject) => `${kind}/${metadata.namespace}/${metadata.name}`;
const namesake = ({ namespace, name }: KubeObject['metadata']) => `/${namespace}/${name}`;

/** A host names its consumer, and an object that may live in another cluster only shares the name. */
function holdersOf({ metadata, spec }: ProviderObject): string[] {
  const holders = present([...(metadata.ownerReferences ?? []), spec?.consumerRef]);
  if (holders.length === 0) return [namesake(metadata)];
  return holders.map(({ kind, name }) => `${kind}/${metadata.namespace}/${name}`);
}

function stateOf({ spec, status }: ProviderObject): string | undefined {
  return (
    status?.provisioning?.state ??
    spec?.status?.provisioningState ??
    status?.printableStatus ??
    status?.state ??
    status?.phase
  );
}

function toPart(object: ProviderObject, infrastructure: KubeObject): ProviderPart {
  const { kind, metadata, spec, status } = object;
  const ref = refTo(object);
  const state = stateOf(object);
  const failure = failureOf(object) ?? spec?.status?.errorMessage;
  const conditions = allConditionsOf(object).filter(({ type }) => !type.endsWith('Migratable'));
  // What a ready object holds against itself is about something optional.
  const faults = conditionOf(conditions, 'Ready')?.status === 'True' ? [] : faultsIn(ref, conditions);
  const pool = spec?.poolRef ?? spec?.pool;
  const lacksAddress = pool && /^IP.*Claim$/.test(kind) && !(status?.addressRef ?? status?.address)?.name;
  const inState = state && fromStatus(ref, { meaning: `its state is ${state}` });
  const errors = present([
    failure && fromStatus(ref, { message: failure }),
    ...faults.filter(({ isProgress }) => !isProgress),
    state && BAD_STATE.test(state) && inState,
  ]);
  const isSlow = errors.length === 0 && isSlowState(state);
  const { deletionTimestamp, finalizers = [] } = metadata;
  const waits = present([
    deletionTimestamp && finalizers.length > 0 && fromStatus(ref, { meaning: `it is held by ${listOf(finalizers)}` }),
    !isSlow && faults[0],
    inState,
  ]);
  const noAddress = lacksAddress && {
    ...(errors[0] ?? fromStatus(ref, {})),
    meaning: `it has no address from ${pool.kind ?? 'pool'} ${pool.name}`,
  };
  const isNeverRetried = lacksAddress && errors.length > 0 && providerOfKind(infrastructure.kind) === 'metal3';
  return {
    ref,
    complaints: noAddress ? [noAddress] : errors.length > 0 ? errors : waits.slice(0, 1),
    isError: errors.length > 0 || Boolean(lacksAddress),
    isSlow,
    advice: isNeverRetried
      ? 'Make sure that the pool has a free address, then delete the Machine or the claim: Metal3 never retries a claim that has failed.'
      : undefined,
  };
}
