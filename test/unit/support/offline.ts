import { doctor } from '../../../src/reconcile/inspect.ts';
import { planRepair } from '../../../src/reconcile/operations/repair.ts';
import { objectsIn } from '../../../src/sources/snapshot/objects.ts';
import { storedSource } from '../../../src/sources/snapshot/stored-source.ts';
import type { Fleet } from '../../builders/fleet.ts';
import { NOW } from '../../builders/object.ts';

/** A fleet as a source. Its objects go through the same trimming and checks as a snapshot's. */
export function sourceOf(fleet: Fleet, { complete = true } = {}) {
  const workload = `clusters/${fleet.id}`;
  const parts = new Map([['management', objectsIn([fleet.management], 'management')]]);
  if (!fleet.api.sharesCluster) parts.set(workload, objectsIn([fleet.workload], 'workload'));
  const sources = fleet.api.sharesCluster
    ? { management: { complete, ...fleet.workloadSource } }
    : { management: { complete }, [workload]: { complete, ...fleet.workloadSource } };
  return storedSource('fleet', { format: 1, takenAt: NOW, sources }, parts);
}

export function requestFor({ stuckAfterMs = 600_000, ...selection } = {}) {
  const everything = {
    names: [],
    namespace: undefined,
    allNamespaces: true,
    labels: undefined,
    clusterNames: [],
    dialect: undefined,
  };
  return {
    selection: { ...everything, ignoreNotFound: false, checks: [], ...selection },
    stuckAfterMs,
    invocation: { connectionFlags: [], workloadFlags: [], thresholdFlags: [] },
    signal: new AbortController().signal,
  };
}

export function diagnose(fleet: Fleet, { preflight = false, complete = true, ...selection }: Record<string, any> = {}) {
  return doctor(sourceOf(fleet, { complete }), requestFor(selection), { preflight });
}

export function plan(
  fleet: Fleet,
  { allow = [], instancesGone = [], maxDisruptions = 5, ...selection }: Record<string, any> = {},
) {
  return planRepair(sourceOf(fleet), requestFor(selection), {
    dryRun: true,
    timeoutMs: 0,
    allow,
    instancesGone,
    maxDisruptions,
  });
}
