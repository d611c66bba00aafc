import type { Candidate } from '../checks/check.ts';
import { HIDES } from '../checks/hides.ts';
import { CHECKS } from '../checks/index.ts';
import { withInstance } from '../checks/instance.ts';
import type { Action, Risk } from '../model/action.ts';
import type { Cluster } from '../model/cluster.ts';
import { groupBy, present, uniqueBy } from '../model/collections.ts';
import type { CommandLine } from '../model/command-line.ts';
import { type CheckName, type Finding, findingId, SEVERITIES } from '../model/finding.ts';
import type { Machine } from '../model/machine.ts';
import { keyOf } from '../model/object.ts';
import { latest, SECOND } from '../model/time.ts';
import { compareText } from '../model/words.ts';
import { vetoOf } from '../policy/safety.ts';
import { MANAGEMENT } from './observe/noting-reader.ts';

export interface Diagnosis {
  readonly findings: readonly Finding[];
  /** Would be findings, but are not late yet. */
  readonly waits: readonly Finding[];
}

export interface DiagnoseOptions {
  readonly stuckAfterMs: number;
  readonly commands: CommandLine;
  /** The keys of subjects that have just been repaired: what that uncovers is not given another 30 seconds. */
  readonly repaired?: ReadonlySet<string> | undefined;
}

const BRIEF_MS = 30 * SECOND;
const RISKS: readonly Risk[] = ['safe', 'disruptive', 'dangerous'];

export function diagnoseCluster(cluster: Cluster, options: DiagnoseOptions): Diagnosis {
  const machines = new Map(cluster.machines.map((machine) => [keyOf(machine.ref), machine]));
  const all = CHECKS.flatMap((check) =>
    check.find(cluster, options.commands).map((candidate) => {
      const machine = machines.get(keyOf(candidate.subject));
      return toFinding(cluster, machine, check.explanation.name, withInstance(cluster, machine, candidate), options);
    }),
  );
  const isLate = (finding: Finding) => finding.lateAt <= cluster.now;
  const bySubject = groupBy(all, ({ subject }) => keyOf(subject));
  const clusterWide = all.filter(({ check }) => HIDES[check]?.within === 'cluster');
  // A cause that is not late yet must not silence a finding, except the one that only says "unexplained".
  const hides = (cause: Finding, symptom: Finding) =>
    HIDES[cause.check]?.symptoms.includes(symptom.check) &&
    (isLate(cause) || !isLate(symptom) || symptom.check === 'deletion-stuck');
  const shown = all.filter(
    (symptom) =>
      ![...clusterWide, ...(bySubject.get(keyOf(symptom.subject)) ?? [])].some((cause) => hides(cause, symptom)),
  );
  return { findings: shown.filter(isLate), waits: shown.filter((finding) => !isLate(finding)) };
}

function toFinding(
  cluster: Cluster,
  machine: Machine | undefined,
  check: CheckName,
  { patience, notBefore, ...candidate }: Candidate,
  { stuckAfterMs, commands, repaired }: DiagnoseOptions,
): Finding {
  const briefMs = repaired?.has(keyOf(candidate.subject)) ? 0 : Math.min(BRIEF_MS, stuckAfterMs);
  // Nobody should be told to wait while an application is down.
  const isUrgent = Boolean(candidate.appsDown?.length);
  const patienceMs = isUrgent ? 0 : { none: 0, brief: briefMs, 'stuck-after': stuckAfterMs }[patience];
  const judged = present<Action>(candidate.actions ?? [])
    .sort((a, b) => RISKS.indexOf(a.risk) - RISKS.indexOf(b.risk))
    .map((action) => ({ action, reason: vetoOf(cluster, machine, action) }));
  return {
    ...candidate,
    check,
    cluster: cluster.id,
    // Clocks differ a little, and a state that needs no patience must not wait for that.
    lateAt: latest(patienceMs > 0 ? candidate.since + patienceMs : Math.min(candidate.since, cluster.now), notBefore),
    related: candidate.related ?? [],
    evidence: present(candidate.evidence ?? []),
    command: candidate.command,
    appsDown: candidate.appsDown ?? [],
    actions: judged.flatMap(({ action, reason }) =>
      reason ? [] : { ...action, command: commands.repair(cluster, candidate.subject, action) },
    ),
    withheld: judged.flatMap(({ action, reason }) => (reason ? { action, reason } : [])),
  };
}

/** Joins the clusters' diagnoses, worst first. */
export function mergeDiagnoses(diagnoses: readonly Diagnosis[]): Diagnosis {
  return {
    findings: mergeRepeats(diagnoses.flatMap(({ findings }) => findings)).sort(worstFirst),
    waits: mergeRepeats(diagnoses.flatMap(({ waits }) => waits)).sort(worstFirst),
  };
}

/** One dead controller behind 200 clusters is one problem. So is a Node that two namespaces' Machines share. */
function mergeRepeats(findings: readonly Finding[]): Finding[] {
  const sameObject = (finding: Finding) =>
    finding.subject.uid ? `${finding.check} ${keyOf(finding.subject)} ${finding.subject.uid}` : findingId(finding);
  return [...groupBy(findings, sameObject).values()].flatMap(([first, ...others]) => {
    if (!first || others.length === 0) return first ?? [];
    if (first.check !== 'controller-down') {
      return uniqueBy([first, ...others], ({ summary, evidence }) => summary + evidence.join());
    }
    const all = [first, ...others];
    return {
      ...first,
      cluster: MANAGEMENT,
      related: all.flatMap(({ related }) => related),
      evidence: [...new Set(all.flatMap(({ evidence }) => evidence))],
    };
  });
}

export function worstFirst(a: Finding, b: Finding): number {
  return (
    Number(b.appsDown.length > 0) - Number(a.appsDown.length > 0) ||
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    a.since - b.since ||
    compareText(findingId(a), findingId(b))
  );
}
