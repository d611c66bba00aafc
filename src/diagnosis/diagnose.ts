import { vetoOf } from '../actions/safety.ts';
import { likenessOf } from '../analysis/complaints.ts';
import { controllerOutage } from '../analysis/leases.ts';
import { maintenanceOn } from '../analysis/maintenance.ts';
import { silenceOn } from '../analysis/silences.ts';
import { standaloneNodesOf } from '../analysis/standalone.ts';
import { isParked } from '../analysis/stopped-nodes.ts';
import { type Action, RISKS } from '../model/action.ts';
import { type Cluster, nodeOf } from '../model/cluster.ts';
import { once, present, uniqueBy } from '../model/collections.ts';
import type { CommandLine } from '../model/command-line.ts';
import type { Drainable } from '../model/drainable.ts';
import type { CheckName, Diagnosis, Finding, FindingRef } from '../model/finding.ts';
import { LOG_ROLES, type LogRole } from '../model/log.ts';
import { isVirtual } from '../model/node.ts';
import { keyOf, type ObjectRef, qualifiedName } from '../model/object.ts';
import { repeats } from '../model/observation.ts';
import { formatTime, latest, SECOND } from '../model/time.ts';
import { capitalize } from '../model/words.ts';
import { causesAbove, type Draft, type Linked, linkCauses } from './causes.ts';
import { placeOf } from './chain.ts';
import type { Candidate, Check } from './checks/check.ts';
import { CHECKS } from './checks/index.ts';
import { withInstance } from './checks/instance.ts';
import { withDowntime } from './checks/outside-drain.ts';
import { withSurroundings } from './checks/surroundings.ts';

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

/** What a reboot brings about. */
const EXPECTED_IN_MAINTENANCE: readonly CheckName[] = [
  'node-not-ready',
  'node-unhealthy',
  'machine-unhealthy',
  'remediation-blocked',
];

/** Every finding of a cluster, cause or symptom, in one flat list. */
export function diagnoseCluster(cluster: Cluster, options: DiagnoseOptions): Diagnosis {
  const drafts = CHECKS.flatMap((check) =>
    check
      .find(cluster, options.commands)
      .filter((candidate) => !isLeftAlone(cluster, check, candidate))
      .map((candidate) => toDraft(cluster, check, candidate, options)),
  );
  const all = linkCauses(drafts.filter(meetsItsCondition(cluster, drafts)), cluster.now).map((linked) =>
    toFinding(cluster, linked, options.commands),
  );
  return {
    findings: all.filter(({ lateAt }) => lateAt <= cluster.now),
    waits: all.filter(({ lateAt }) => lateAt > cluster.now),
  };
}

const machinesIn = once(({ machines }: Cluster) => new Map(machines.map((machine) => [keyOf(machine.ref), machine])));
const standaloneIn = once(
  (cluster: Cluster) => new Map(standaloneNodesOf(cluster).map((host) => [keyOf(host.node.ref), host])),
);
const stoppedControllerOf = once((cluster: Cluster) => controllerOutage(cluster, cluster.now)?.subject);

/** The Machine that a finding is about, or the Node that needs none. */
function drainableFor(cluster: Cluster, subject: ObjectRef): Drainable | undefined {
  return machinesIn(cluster).get(keyOf(subject)) ?? standaloneIn(cluster).get(keyOf(subject))?.node;
}

/** No check holds for a virtual Node. Of one that is stopped on purpose, nothing is said but that. */
function isLeftAlone(cluster: Cluster, { explanation }: Check, { subject }: Candidate): boolean {
  const host = subject.kind === 'Node' ? standaloneIn(cluster).get(keyOf(subject)) : undefined;
  if (!host) return false;
  const isAboutItsLife = ['node-not-ready', 'orphan-node'].includes(explanation.name);
  return isVirtual(host.node) || (!isAboutItsLife && isParked(host.workload, host.node));
}

/** Where a check that another one names is looked for. */
function subjectFor(cluster: Cluster, check: CheckName, own: ObjectRef): ObjectRef | undefined {
  return check === 'controller-down' ? stoppedControllerOf(cluster) : own;
}

/** Names repeat from one workload cluster to the next, and a dump may have no uids. */
function idOf(cluster: Cluster, check: CheckName, subject: ObjectRef): string {
  return `${check}:${subject.kind}/${qualifiedName(subject)}@${subject.uid ?? cluster.id}`;
}

function toDraft(cluster: Cluster, check: Check, found: Candidate, options: DiagnoseOptions): Draft {
  const { name } = check.explanation;
  const machine = machinesIn(cluster).get(keyOf(found.subject));
  const candidate = withInstance(
    cluster,
    machine,
    withSurroundings(cluster, machine, EXPECTED_IN_MAINTENANCE.includes(name) ? withDowntime(cluster, found) : found),
  );
  const { subject, patience, notBefore, appsDown = [], waitsFor = [] } = candidate;
  const { stuckAfterMs, repaired, firstSeen } = options;
  const since = latest(candidate.since, UNTIMED.includes(name) ? firstSeen?.(name, subject) : undefined);
  const briefMs = repaired?.has(keyOf(subject)) ? 0 : Math.min(BRIEF_MS, stuckAfterMs);
  const patienceMs = { none: 0, brief: briefMs, 'stuck-after': stuckAfterMs, slow: SLOW_FACTOR * stuckAfterMs };
  // Nobody should be told to wait while an application is down.
  const isUrgent = appsDown.length > 0 || patience === 'none';
  const waitMs = isUrgent ? 0 : patienceMs[patience];
  const drainable = drainableFor(cluster, subject);
  const isExpected = drainable && appsDown.length === 0 && EXPECTED_IN_MAINTENANCE.includes(name);
  const excusedUntil = isExpected ? maintenanceOn(nodeOf(cluster, drainable))?.until : undefined;
  const excuse =
    excusedUntil && excusedUntil > cluster.now ? `It is in maintenance until ${formatTime(excusedUntil)}. ` : '';
  return {
    ...candidate,
    summary: excuse + candidate.summary,
    id: idOf(cluster, name, subject),
    check,
    since,
    // Clocks differ a little, and a state that needs no patience must not wait for that.
    lateAt: latest(waitMs > 0 ? since + waitMs : Math.min(since, cluster.now), notBefore, excusedUntil),
    isUrgent,
    explainedBy: [
      ...((!candidate.needsNoController && check.explainedBy) || []).flatMap((cause) =>
        present([subjectFor(cluster, cause, subject)]).map((ref) => ({ subject: ref, check: cause })),
      ),
      ...waitsFor.map((ref) => ({ subject: ref })),
    ],
  };
}

/** The part of a check's condition that is about other checks. A controller counts as down only once that is late. */
function meetsItsCondition(cluster: Cluster, drafts: readonly Draft[]): (draft: Draft) => boolean {
  const byId = new Map(drafts.map((draft) => [draft.id, draft]));
  return ({ check, subject }) =>
    !check.unless?.some((name) => {
      const ref = subjectFor(cluster, name, subject);
      const other = ref && byId.get(idOf(cluster, name, ref));
      return other && (ref === subject || other.lateAt <= cluster.now);
    });
}

function refTo({ draft: { id, check, subject }, cause }: Linked): FindingRef {
  return { id, check: check.explanation.name, subject, causedBy: cause && refTo(cause) };
}

function toFinding(cluster: Cluster, linked: Linked, commands: CommandLine): Finding {
  const { draft, symptoms } = linked;
  const { subject, check, since, state, summary, actor, advice, command, instance, quotes, mergesAlike } = draft;
  const held = [...(draft.affects ?? []), ...symptoms.map((symptom) => symptom.draft.subject)];
  const affects = uniqueBy(held, keyOf).filter((ref) => keyOf(ref) !== keyOf(subject));
  const { chain, above } = placeOf(cluster, subject, symptoms[0]?.draft.subject);
  const apps = [linked, ...symptoms].flatMap((one) => one.draft.appsDown ?? []);
  return {
    ...refTo(linked),
    since,
    state,
    summary,
    actor,
    advice,
    command,
    instance,
    variant: draft.variant ?? (quotes && likenessOf(quotes, subject.name, cluster.name, draft.providerId)),
    mergesAlike,
    outlastsRepair: draft.outlastsRepair,
    reason: reasonOf(draft),
    cluster: cluster.id,
    isClusterWide: check.isClusterWide,
    severity: linked.severity,
    lateAt: linked.lateAt,
    silenced: linked.lateAt <= cluster.now ? silenceOn(cluster, subject, check.explanation.name) : undefined,
    chain: [...chain, ...(draft.below ?? [])],
    ...(affects.length > 0 || draft.affects ? { affects } : {}),
    related: uniqueBy([...(draft.related ?? []), ...affects, ...above], keyOf),
    evidence: present([...(draft.evidence ?? []), draft.deadline]).filter(
      (line) => typeof line === 'string' || !repeats(line, quotes),
    ),
    deadline: draft.deadline,
    logRoles: logRolesOf(draft),
    onceRead: draft.onceRead,
    providerId: draft.providerId,
    appsDown: uniqueBy(apps, (app) => `${app.kind} ${qualifiedName(app)}`),
    ...offersOf(cluster, linked, commands),
    symptoms: [],
  };
}

/** A log that the advice points to is read too, whether or not its check always reads it. */
function logRolesOf({ check, onceRead }: Draft): LogRole[] | undefined {
  const roles = new Set([...(check.logs ?? []), ...LOG_ROLES.filter((role) => onceRead?.[role] !== undefined)]);
  return roles.size > 0 ? [...roles] : undefined;
}

/** An Event's reason can be any text. */
function reasonOf({ reason, quotes, check }: Draft): string {
  const theirs = quotes?.reason?.match(/^[A-Z][A-Za-z\d]*$/)?.[0];
  return reason ?? theirs ?? check.explanation.name.split('-').map(capitalize).join('');
}

function offersOf(cluster: Cluster, linked: Linked, commands: CommandLine): Pick<Finding, 'actions' | 'withheld'> {
  const { subject, actions = [] } = linked.draft;
  const stop = causesAbove(linked).find(({ draft }) => draft.check.stopsController)?.draft;
  const needsAllow = stop && `the controller takes no step until ${stop.check.explanation.name} is fixed`;
  const judged = present<Action>(actions)
    .map((action) => (needsAllow ? { ...action, needsAllow } : action))
    .sort((a, b) => RISKS.indexOf(a.risk) - RISKS.indexOf(b.risk))
    .map((action) => ({ action, reason: vetoOf(cluster, drainableFor(cluster, subject), action) }));
  return {
    actions: judged.flatMap(({ action, reason }) =>
      reason ? [] : { command: commands.repair(cluster, subject, action), ...action },
    ),
    withheld: judged.flatMap(({ action, reason }) => (reason ? { action, reason } : [])),
  };
}
