import { ownerNamed, ownersOf } from '../../analysis/owners.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { Component } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import type { ObjectRef } from '../../model/object.ts';
import type { Candidate } from './check.ts';

const MOST_REPORTS = 3;

/** Any finding also shows what is wrong above the graph: with the object that its subject is made from, or its namespace. */
export function withSurroundings(cluster: Cluster, machine: Machine | undefined, candidate: Candidate): Candidate {
  const origin = originOf(cluster, machine, candidate.subject);
  const errors = origin?.faults.filter(({ isProgress }) => !isProgress).slice(0, MOST_REPORTS) ?? [];
  const evidence = present([
    ...errors,
    cluster.isNamespaceDeleting &&
      `Namespace ${cluster.namespace} is being deleted, which takes the Secrets that the providers need, and lets them leave no Event.`,
  ]);
  if (evidence.length === 0) return candidate;
  return {
    ...candidate,
    related: [...(candidate.related ?? []), ...(origin && errors.length > 0 ? [origin.ref] : [])],
    evidence: [...evidence, ...(candidate.evidence ?? [])],
  };
}

/** A Machine that has joined, or is going, no longer depends on it. */
function originOf(cluster: Cluster, machine: Machine | undefined, subject: ObjectRef): Component | undefined {
  if (!machine) return (subject === cluster.object?.ref ? cluster.object : ownerNamed(cluster, subject))?.madeFrom;
  if (machine.joined || machine.deletion) return undefined;
  return ownersOf(cluster, machine).find(({ madeFrom }) => madeFrom)?.madeFrom;
}
