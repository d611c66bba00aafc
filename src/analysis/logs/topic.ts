import type { VolumeAttachment } from '../../model/builtin-objects.ts';
import { type Cluster, nodeOf, workloadOf } from '../../model/cluster.ts';
import { once, present, uniqueBy } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { type Machine, stateOf } from '../../model/machine.ts';
import { keyOf, type ObjectRef } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import type { Named } from './parse.ts';
import type { Neighbours } from './searchable.ts';

interface Sought extends Named {
  readonly reach: 'object' | 'mention' | 'child';
}

/** What to look for in a log, for one finding. */
export interface Topic {
  /** Its subject and what that owns, the deepest first. */
  readonly own: readonly Sought[];
  /** Its owners and its cluster, whose failure would hold it up. */
  readonly above: readonly Sought[];
  /** The names of the Machines that are well, with those of their Nodes and their providers' objects. */
  readonly others: Neighbours;
  /** The kinds whose controllers work on it, the deepest first. */
  readonly kinds: readonly string[];
  /** Its subject, or else the Machines below it that have not joined. */
  readonly machines: readonly Machine[];
  readonly attachments: readonly VolumeAttachment[];
  readonly since: number;
  /** No line from before this can bear on it. */
  readonly historyFrom: number;
  /** The controller has given up on it, so the reason may be of any age. */
  readonly hasFailed: boolean;
}

const MOST_RELATED = 20;

const machinesIn = once(({ machines }: Cluster) => new Map(machines.map((machine) => [keyOf(machine.ref), machine])));
const ownersIn = once(({ owners = [] }: Cluster) => new Map(owners.map((owner) => [keyOf(owner.ref), owner])));
const settledIn = once(
  (cluster: Cluster) =>
    new Map(
      cluster.machines
        .filter(({ joined, deletion, failure }) => joined && !deletion && !failure)
        .flatMap((machine) => namesOf(cluster, machine).map(({ name }) => [name, machine.name] as const)),
    ),
);

export function topicOf(cluster: Cluster, { subject, related, chain = [], since }: Finding): Topic {
  const machine = machinesIn(cluster).get(keyOf(subject));
  const owner = ownersIn(cluster).get(keyOf(subject));
  const depth = chain.findIndex((ref) => keyOf(ref) === keyOf(subject));
  const infrastructure = cluster.object?.infrastructure?.ref;
  const higher = present([...chain.slice(0, Math.max(0, depth)).reverse(), infrastructure]);
  const beside = related.slice(0, MOST_RELATED).filter((ref) => !higher.some((one) => keyOf(one) === keyOf(ref)));
  const isBelow = ({ owner: parent }: Machine) =>
    parent?.name === subject.name ||
    cluster.owners?.some(({ ref, parent: above }) => ref.name === parent?.name && above?.name === subject.name);
  const machines = machine
    ? [machine]
    : cluster.machines.filter((one) => !one.joined && isBelow(one)).slice(0, MOST_RELATED);
  const sets = owner ? (cluster.owners ?? []).filter(({ parent }) => parent?.name === subject.name) : [];
  const parts = [...(owner?.parts ?? []), ...sets].map(({ ref }) => ref);
  const attachments = attachmentsOf(
    cluster,
    machine ? (nodeOf(cluster, machine)?.name ?? machine.nodeName) : subject.name,
  );
  const sought = (reach: Sought['reach'], objects: readonly Named[]) =>
    objects.map(({ name, namespace }) => ({ name, namespace, reach }));
  const own = [
    ...sought('child', machine ? [] : [...parts, subject]),
    ...sought('mention', [...machines.flatMap((one) => namesOf(cluster, one)), ...volumeNames(cluster, attachments)]),
    ...sought('mention', [...instanceNamesOf(cluster, subject), ...beside]),
  ];
  const kinds = [
    ...machines.flatMap(refsOf),
    ...parts,
    ...chain.slice(depth + 1),
    subject,
    ...(owner?.needs ?? []),
    ...higher,
    ...(subject.kind === cluster.ref.kind ? (cluster.owners ?? []).map(({ ref }) => ref) : []),
  ];
  return {
    own: uniqueBy(own, ({ name }) => name),
    above: uniqueBy(sought('object', higher), ({ name }) => name),
    others: settledIn(cluster),
    kinds: [...new Set(kinds.map(({ kind }) => kind))],
    machines,
    attachments,
    since,
    historyFrom: machine?.failure ? machine.createdAt : since,
    hasFailed: machine?.failure !== undefined,
  };
}

function refsOf({ ref, dependents, parts = [] }: Machine): ObjectRef[] {
  const below = dependents.flatMap((dependent) => [...(stateOf(dependent)?.parts ?? []), dependent]);
  return [...[...parts, ...below].map((part) => part.ref), ref];
}

function namesOf(cluster: Cluster, machine: Machine): Named[] {
  const names = present([nodeOf(cluster, machine)?.name ?? machine.nodeName, instanceNameIn(machine.providerId)]);
  return [...refsOf(machine), ...names.map((name) => ({ name }))];
}

function instanceNameIn(providerId: string | undefined): string | undefined {
  const name = providerId?.split('/').at(-1);
  return name && name.length > 5 ? name : undefined;
}

/** A cloud's errors name the instance, where no Machine links that to the Node. */
function instanceNamesOf(cluster: Cluster, subject: ObjectRef): Named[] {
  const node = subject.kind === 'Node' ? workloadOf(cluster)?.nodes.find(({ ref }) => ref === subject) : undefined;
  return present([instanceNameIn(node?.providerId)]).map((name) => ({ name }));
}

function attachmentsOf(cluster: Cluster, node: string | undefined): readonly VolumeAttachment[] {
  const attachments = workloadOf(cluster)?.attachments;
  return (node !== undefined && attachments?.read && attachments.value.get(node)) || [];
}

/** The attacher logs an attachment's name, and the driver the volume's handle. */
function volumeNames(cluster: Cluster, attachments: readonly VolumeAttachment[]): Named[] {
  return attachments.flatMap(({ metadata, spec }) => {
    const name = spec?.source?.persistentVolumeName;
    const volume = whatWasRead(workloadOf(cluster)?.volumes).find((one) => one.metadata.name === name);
    return present([metadata.name, name, volume?.spec?.csi?.volumeHandle?.split('/').at(-1)]).map((one) => ({
      name: one,
    }));
  });
}
