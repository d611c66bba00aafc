import type { InContext } from '../model/contexts.ts';
import type { OperatorError } from '../model/errors.ts';
import { type Finding, groupAlike } from '../model/finding.ts';
import type { Branch } from '../model/graph.ts';
import type { Instance } from '../model/instance.ts';
import { describeLog } from '../model/log.ts';
import type { ObjectRef } from '../model/object.ts';
import type { MachineRow, NodeRow, Report, Result, Timeline } from '../model/report.ts';
import type { Silence } from '../model/silence.ts';
import { formatTime } from '../model/time.ts';
import type { WatchEvent } from '../model/watch.ts';
import { evidenceOf } from './text/causes.ts';

/** The public JSON, as schema/report.schema.json describes it. Scripts rely on it, so fields are only ever added. */

const API_VERSION = 'kubectl-machine/v1';

const time = (at: number | undefined) => (at === undefined ? undefined : formatTime(at));

function ref({ apiVersion, kind, namespace, name, uid }: ObjectRef) {
  // A reference to an object that is gone may name only its group.
  return { apiVersion: /(^|\/)$/.test(apiVersion) ? undefined : apiVersion, kind, namespace, name, uid };
}

function instance({ providerId, state, source, reason, restartedBy }: Instance) {
  return { providerId, state, source, reason, restartedBy };
}

function silence({ reason, user, until, check }: Silence) {
  return { reason, user, until: time(until), check };
}

const MOST_HELD_UP = 8;

/** A script that prints only `evidence` still learns what the finding holds up. */
function finding(one: Finding & InContext) {
  const heldUp = groupAlike(one.symptoms).map(([{ subject, summary }, ...others]) => {
    const more = others.length > 0 ? ` and ${others.length} more` : '';
    return `This holds up ${subject.kind} ${subject.name}${more}: ${summary}`;
  });
  const alone = findingAlone(one);
  return {
    ...alone,
    evidence: [...alone.evidence, ...heldUp.slice(0, MOST_HELD_UP)],
    symptoms: one.symptoms.map((symptom) => ({ ...findingAlone({ ...symptom, context: one.context }), symptoms: [] })),
  };
}

function findingAlone(one: Finding & InContext) {
  const { id, check, reason, severity, cluster, summary, actor, advice, command, appsDown } = one;
  return {
    id,
    check,
    reason,
    causedBy: one.causedBy?.id,
    standsFor: one.standsFor?.map(({ id }) => id),
    severity,
    context: one.context,
    cluster,
    since: time(one.since),
    lateAt: time(one.lateAt),
    subject: ref(one.subject),
    related: one.related.map(ref),
    chain: (one.chain ?? []).map(ref),
    affects: one.affects?.map(ref),
    summary,
    evidence: evidenceOf(one),
    logs: one.logs?.excerpts.map(({ log, message, count, since, last }) => ({
      source: describeLog(log),
      text: message,
      count,
      first: time(since),
      last: time(last),
    })),
    logsRead: one.logs?.searched.map(({ log, lines }) => ({ source: describeLog(log), lines })),
    actor,
    silenced: one.silenced && silence(one.silenced),
    advice,
    command,
    appsDown,
    instance: one.instance && instance(one.instance),
    actions: one.actions.map(({ action, risk, target, command, description, canLose }) => ({
      action,
      risk,
      target: ref(target),
      command,
      description,
      canLose,
    })),
    withheld: one.withheld.map(({ action: { action, target }, reason }) => ({ action, target: ref(target), reason })),
  };
}

function result(one: Result) {
  const { action, risk, outcome, verified, reason, cluster, server, check, description, canLose, undo } = one;
  return {
    action,
    risk,
    target: ref(one.target),
    outcome,
    verified,
    condition: one.condition,
    reason,
    cluster,
    server,
    subject: ref(one.subject),
    check,
    description,
    canLose,
    undo,
  };
}

function row(one: MachineRow) {
  const { cluster, dialect, role, phase, providerId, node, nodeState, waitsFor, checks } = one;
  const times = { createdAt: time(one.createdAt), deletingSince: time(one.deletingSince) };
  return {
    machine: ref(one.machine),
    context: one.context,
    cluster,
    dialect,
    role,
    phase,
    providerId,
    node,
    nodeState,
    version: one.version,
    upToDate: one.isUpToDate,
    ...times,
    waitsFor,
    checks,
    labels: one.labels,
  };
}

function nodeRow(one: NodeRow) {
  return { ...one, node: ref(one.node), createdAt: time(one.createdAt), deletingSince: time(one.deletingSince) };
}

function timeline(one: Timeline) {
  return {
    ...row(one),
    steps: one.steps.map(({ step, state, startedAt, detail }) => ({ step, state, startedAt: time(startedAt), detail })),
    deadlines: one.deadlines.map(({ at, effect }) => ({ at: time(at), effect })),
    blocksNext: one.blocksNext,
  };
}

function branch({ ref: own, state, size, version, note, healthy, children }: Branch): object {
  return { object: ref(own), state, size, version, note, healthy, children: children.map(branch) };
}

export function reportJson(report: Report) {
  const { origin, namespace, summary, blindSpots, notes, stopped } = report;
  return {
    apiVersion: API_VERSION,
    kind: 'Report',
    takenAt: time(report.takenAt),
    ...(origin.type === 'contexts' ? { origin: { type: 'live' }, contexts: origin.contexts } : { origin }),
    namespace,
    summary,
    findings: report.findings.map(finding),
    waits: report.waits.map(finding),
    blindSpots,
    machines: report.machines?.map(row),
    nodes: report.nodes?.map(nodeRow),
    trees: report.trees?.map((root) => ({ context: root.context, ...branch(root) })),
    timelines: report.timelines?.map(timeline),
    scaleDowns: report.scaleDowns?.map((one) => ({
      ...one,
      reasons: one.reasons.map((reason) => ({ ...reason, object: reason.object && ref(reason.object) })),
    })),
    preflights: report.preflights?.map((one) => ({ ...one, machine: ref(one.machine) })),
    handoffs: report.handoffs?.map((one) => ({
      ...one,
      nodes: one.nodes.map((node) => ({ ...node, since: time(node.since) })),
    })),
    results: report.results?.map(result),
    history: report.history?.map((one) => ({ ...one, at: time(one.at), target: ref(one.target) })),
    savedTo: report.savedTo,
    stopped,
    notes,
  };
}

export function watchEventJson(event: WatchEvent) {
  return {
    apiVersion: API_VERSION,
    kind: 'WatchEvent',
    type: event.type,
    at: new Date(event.at).toISOString(),
    finding: 'finding' in event ? finding(event.finding) : undefined,
    result: 'result' in event ? result(event.result) : undefined,
    blindSpot: 'blindSpot' in event ? event.blindSpot : undefined,
  };
}

export function explanationsJson(checks: readonly object[]) {
  return { apiVersion: API_VERSION, kind: 'Explanation', checks };
}

export function errorJson({ message, hint, exitCode }: Pick<OperatorError, 'message' | 'hint' | 'exitCode'>) {
  return { apiVersion: API_VERSION, kind: 'Error', message, hint, exitCode };
}
