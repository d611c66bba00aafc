import type { Cluster } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { Machine } from '../model/machine.ts';
import { ownerNamed, ownersOf } from '../policy/owners.ts';
import { titleOf } from '../policy/replacement.ts';
import type { Candidate } from './check.ts';

const MOST_REPORTS = 3;

/** A finding on an owner, or on a Machine that is coming up, also shows the errors of the object that it is made from. */
export function withManager(cluster: Cluster, machine: Machine | undefined, candidate: Candidate): Candidate {
  if (machine?.joined || machine?.deletion) return candidate;
  const owners = machine ? ownersOf(cluster, machine) : [ownerNamed(cluster, candidate.subject)];
  const [manager] = present(owners.map((owner) => owner?.manager));
  const errors = manager?.faults.filter(({ isProgress }) => !isProgress).slice(0, MOST_REPORTS) ?? [];
  if (!manager || errors.length === 0) return candidate;
  return {
    ...candidate,
    related: [...(candidate.related ?? []), manager.ref],
    evidence: [...errors.map(({ text }) => `${titleOf(manager.ref)} reports ${text}`), ...(candidate.evidence ?? [])],
  };
}
