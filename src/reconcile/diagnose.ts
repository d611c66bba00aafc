import { vetoOf } from '../actions/safety.ts';
import { controllerOutage } from '../analysis/leases.ts';
import type { Candidate } from '../diagnosis/checks/check.ts';
import { HIDES } from '../diagnosis/checks/hides.ts';
import { CHECKS } from '../diagnosis/checks/index.ts';
import { withInstance } from '../diagnosis/checks/instance.ts';
import { withSurroundings } from '../diagnosis/checks/surroundings.ts';
import type { Action, Risk } from '../model/action.ts';
import type { Cluster } from '../model/cluster.ts';
import { groupBy, present, uniqueBy } from '../model/collections.ts';
import type { CommandLine } from '../model/command-line.ts';
import { type CheckName, type Finding, findingId, SEVERITIES } from '../model/finding.ts';
import type { Machine } from '../model/machine.ts';
import { keyOf, type ObjectRef } from '../model/object.ts';
import { latest, SECOND } from '../model/time.ts';
import { compareText } from '../model/words.ts';
import { foldIntoCauses, type Lead } from './causes.ts';
import { MANAGEMENT } from './observe/noting-reader.ts';
import { withBlockedDrains } from './outlook.ts';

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
  /** When a watch first saw this state, if it saw the time before it too. Not every change leaves a time behind. */
  readonly firstSeen?: (check: CheckName, subject: ObjectRef) => number | undefined;
}

const BRIEF_MS = 30 * SECOND;
const SLOW_FACTOR = 6;
/** A scale, or a Machine that has just gone, starts these without a trace of when. */
const UNTIMED: readonly CheckName[] = [
  'rollout-stalled',
  'scaling-stalled',
  'control-plane-unhealthy',
  'provider-not-ready',
  'cluster-stalled',
  'teardown-stuck',
];
const RISKS: readonly Risk[] = ['safe', 'disruptive', 'dangerous'];

export function diagnoseCluster(cluster: Cluster, options: DiagnoseOptions): Diagnosis {
  const machines = new Map(cluster.machines.map((machine) => [keyOf(machine.ref), machine]));
  const leads = CHECKS.flatMap((check) =>
    check.find(cluster, options.commands).map(({ waitsFor = [], below = [], ...candidate }): Lead => {
      const machine = machines.get(keyOf(candidate.subject));
      const finding = toFinding(
        cluster,
        machine,
        check.explanation.name,
        withInstance(cluster, machine, withSurroundings(cluster, machine, candidate)),
        options,
      );
      return { finding, waitsFor, below };
    }),
  );
  const all = leads.map(({ finding }) => finding);
  const isLate = (finding: Finding) => finding.lateAt <= cluster.now;
  const bySubject = groupBy(all, ({ subject }) => keyOf(subject));
  // A provider's outage holds up only what names it.
  const ownOutage = controllerOutage(cluster, cluster.now)?.subject;
  const clusterWide = all.filter(
    ({ check, subject }) =>
      HIDES[check]?.within === 'cluster' && (check !== 'controller-down' || subject.name === ownOutage?.name),
  );
  // A cause that is not late yet must not silence a finding, except the one that only says "unexplained".
  const hides = (cause: Finding, symptom: Finding) =>
    HIDES[cause.check]?.symptoms.includes(symptom.check) &&
    (cause.severity !== 'info' || cause.check !== 'dependency-missing') &&
    (isLate(cause) || !isLate(symptom) || symptom.check === 'deletion-stuck');
  const isShown = ({ finding }: Lead) =>
    ![...clusterWide, ...(bySubject.get(keyOf(finding.subject)) ?? [])].some((cause) => hides(cause, finding));
  const hidden = leads.filter((lead) => !isShown(lead)).map(({ finding }) => finding);
  const withOutlook = (lead: Lead): Lead =>
    clusterWide.includes(lead.finding) ? { ...lead, finding: withBlockedDrains(lead.finding, hidden, machines) } : lead;
  const shown = foldIntoCauses(cluster, leads.filter(isShown).map(withOutlook));
  return { findings: shown.filter(isLate), waits: shown.filter((finding) => !isLate(finding)) };
}

function toFinding(
  cluster: Cluster,
  machine: Machine | undefined,
  check: CheckName,
  { patience, notBefore, ...candidate }: Candidate,
  { stuckAfterMs, commands, repaired, firstSeen }: DiagnoseOptions,
): Finding {
  const since = latest(candidate.since, UNTIMED.includes(check) ? firstSeen?.(check, candidate.subject) : undefined);
  const briefMs = repaired?.has(keyOf(candidate.subject)) ? 0 : Math.min(BRIEF_MS, stuckAfterMs);
  // Nobody should be told to wait while an application is down.
  const isUrgent = Boolean(candidate.appsDown?.length);
  const patienceMs = isUrgent
    ? 0
    : { none: 0, brief: briefMs, 'stuck-after': stuckAfterMs, slow: SLOW_FACTOR * stuckAfterMs }[patience];
  const judged = present<Action>(candidate.actions ?? [])
    .sort((a, b) => RISKS.indexOf(a.risk) - RISKS.indexOf(b.risk))
    .map((action) => ({ action, reason: vetoOf(cluster, machine, action) }));
  return {
    ...candidate,
    check,
    since,
    cluster: cluster.id,
    // Clocks differ a little, and a state that needs no patience must not wait for that.
    lateAt: latest(patienceMs > 0 ? since + patienceMs : Math.min(since, cluster.now), notBefore),
    related: candidate.related ?? [],
    evidence: present(candidate.evidence ?? []),
    command: candidate.command,
    appsDown: candidate.appsDown ?? [],
    actions: judged.flatMap(({ action, reason }) =>
      reason ? [] : { command: commands.repair(cluster, candidate.subject, action), ...action },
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
      affects: all.flatMap(({ affects = [] }) => affects),
      evidence: [...new Set(all.flatMap(({ evidence }) => evidence))],
    };
  });
}

export function worstFirst(a: Finding, b: Finding): number {
  // No deletion or replacement that the other findings advise works without the controller.
  const isFirstToFix = ({ check }: Finding) => Number(check === 'controller-down');
  return (
    isFirstToFix(b) - isFirstToFix(a) ||
    Number(b.appsDown.length > 0) - Number(a.appsDown.length > 0) ||
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    a.since - b.since ||
    compareText(findingId(a), findingId(b))
  );
}
