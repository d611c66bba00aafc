import { ownerNamed, ownersOf } from '../analysis/owners.ts';
import { titleOf } from '../analysis/replacement.ts';
import { type Cluster } from '../model/cluster.ts';
import { groupBy, once, present, uniqueBy } from '../model/collections.ts';
import { isMachineRef } from '../model/dialect.ts';
import { type CheckName, type Finding, isAtLeast } from '../model/finding.ts';
import { keyOf, type ObjectRef } from '../model/object.ts';
import { count, listOf } from '../model/words.ts';

/** A finding, with what its check knows of its place in the graph. */
export interface Lead {
  readonly finding: Finding;
  readonly waitsFor: readonly ObjectRef[];
  readonly below: readonly ObjectRef[];
}

/** These are true of a Machine without holding anything up. */
const NEVER_A_CAUSE: readonly CheckName[] = [
  'attach-detach-unmanaged',
  'late-node',
  'taint-stuck',
  'remediation-blocked',
];
const MOST_OWNERS_QUOTED = 8;

/** A failed Machine that is kept on purpose is no problem in itself, yet it keeps its place in a rollout. */
const mayBeCause = ({ check, severity }: Finding) =>
  !NEVER_A_CAUSE.includes(check) && (severity !== 'info' || check === 'machine-failed');

/** Reports each stall once, at the deepest finding that explains it, and gives every finding its chain. */
export function foldIntoCauses(cluster: Cluster, leads: readonly Lead[]): Finding[] {
  const isLate = ({ finding }: Lead) => finding.lateAt <= cluster.now;
  const candidates = groupBy(
    leads.filter(({ finding }) => mayBeCause(finding)),
    ({ finding }) => keyOf(finding.subject),
  );
  const directCause = (symptom: Lead): Lead | undefined => {
    // A repair that can run unasked must stay with its Machine.
    if (symptom.finding.actions.some(({ risk }) => risk !== 'dangerous')) return undefined;
    const causes = symptom.waitsFor
      .flatMap((ref) => candidates.get(keyOf(ref)) ?? [])
      .filter((cause) => cause !== symptom && (cause.finding.check !== 'controller-down' || isLate(cause)));
    return causes.find(isLate) ?? causes[0];
  };

  // Each lead is linked once. One that would close a circle stays a root.
  const roots = new Map<Lead, Lead>();
  const rootOf = (lead: Lead): Lead => {
    const known = roots.get(lead);
    if (known) return known;
    roots.set(lead, lead);
    const cause = directCause(lead);
    const root = cause ? rootOf(cause) : lead;
    roots.set(lead, root);
    return root;
  };
  const symptomsOf = groupBy(leads, rootOf);
  return leads.flatMap((lead) => {
    const symptoms = symptomsOf.get(lead)?.filter((other) => other !== lead);
    return symptoms ? withSymptoms(cluster, lead, symptoms, isLate) : [];
  });
}

function withSymptoms(
  cluster: Cluster,
  cause: Lead,
  symptoms: readonly Lead[],
  isLate: (lead: Lead) => boolean,
): Finding {
  const { finding } = cause;
  const held = symptoms.map((symptom) => symptom.finding);
  const [first] = held;
  const path =
    finding.check === 'controller-down' && first
      ? [...chainTo(cluster, first.subject), finding.subject]
      : chainTo(cluster, finding.subject);
  const chain = [...path, ...cause.below];
  const machines = held.filter(({ subject }) => isMachineRef(cluster.dialect, subject));
  const owners = held.filter(({ subject }) => !isMachineRef(cluster.dialect, subject));
  // An owner is named the way operators know it: by its deployment and its Cluster.
  const above =
    isMachineRef(cluster.dialect, finding.subject) || finding.check === 'controller-down' ? [] : path.slice(0, -1);
  if (held.length === 0) {
    return {
      ...finding,
      chain,
      related: uniqueBy([...finding.related, ...(isComponent(cluster, finding.subject) ? above : [])], keyOf),
    };
  }

  const affects = uniqueBy([...(finding.affects ?? []), ...held.map(({ subject }) => subject)], keyOf);
  const isWorse = symptoms.some((symptom) => isLate(symptom) && isAtLeast(symptom.finding.severity, 'error'));
  const [machine] = machines;
  const names = listOf(machines.map(({ subject }) => subject.name));
  return {
    ...finding,
    severity: isWorse ? 'error' : finding.severity,
    chain,
    affects,
    related: uniqueBy([...finding.related, ...affects, ...above], keyOf),
    evidence: present([
      ...finding.evidence,
      machine &&
        `This holds up ${machines.length > 1 ? `${count(machines.length, machine.subject.kind)}, ${names}. The first` : titleOf(machine.subject)}: ${machine.summary}`,
      ...ownersHeldUp(cluster, finding, owners).slice(0, MOST_OWNERS_QUOTED),
    ]),
  };
}

/** A deployment and its set are one thing to an operator, and the set knows more. */
function ownersHeldUp(cluster: Cluster, cause: Finding, owners: readonly Finding[]): string[] {
  const parentOf = ({ subject }: Finding) => ownerNamed(cluster, ownerNamed(cluster, subject)?.parent)?.ref;
  const spokenFor = new Set(present(owners.map(parentOf)).map(keyOf));
  const causeParent = parentOf(cause);
  return owners
    .filter(({ subject }) => !spokenFor.has(keyOf(subject)))
    .map((owner) => {
      const parent = parentOf(owner);
      const title = parent ? `${titleOf(parent)} and its ${titleOf(owner.subject)}` : titleOf(owner.subject);
      const isEcho = causeParent && keyOf(causeParent) === keyOf(owner.subject) && owner.check === cause.check;
      return `This holds up ${title}${isEcho ? '.' : `: ${owner.summary}`}`;
    });
}

const placesIn = once((cluster: Cluster) => {
  const root = cluster.ref.kind === 'Namespace' ? [] : [cluster.ref];
  const places = new Map<string, readonly ObjectRef[]>(root.map((ref) => [keyOf(ref), root]));
  const infrastructure = cluster.object?.infrastructure?.ref;
  if (infrastructure) places.set(keyOf(infrastructure), [...root, infrastructure]);
  for (const { ref, parent, parts } of cluster.owners ?? []) {
    const path = [...root, ...present([ownerNamed(cluster, parent)?.ref]), ref];
    places.set(keyOf(ref), path);
    for (const part of parts) places.set(keyOf(part.ref), [...path, part.ref]);
  }
  return { root, places, machines: new Map(cluster.machines.map((machine) => [keyOf(machine.ref), machine])) };
});

function isComponent(cluster: Cluster, ref: ObjectRef): boolean {
  return placesIn(cluster).places.has(keyOf(ref));
}

/** From the Cluster down to this object. */
function chainTo(cluster: Cluster, ref: ObjectRef): readonly ObjectRef[] {
  const { root, places, machines } = placesIn(cluster);
  const machine = machines.get(keyOf(ref));
  const owners = machine ? ownersOf(cluster, machine).map((owner) => owner.ref) : [];
  return places.get(keyOf(ref)) ?? [...root, ...owners.reverse(), ref];
}
