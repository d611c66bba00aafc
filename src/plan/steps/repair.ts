import { resync, skipDetach } from '../../actions/machine.ts';
import {
  actionId,
  isAllowed,
  isDisruption,
  OVER_THE_LIMIT,
  type Permission,
  whyNotPermitted,
} from '../../actions/permission.ts';
import { vetoOf } from '../../actions/safety.ts';
import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import type { Action } from '../../model/action.ts';
import { workloadOf } from '../../model/cluster.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { isDeleting } from '../../model/machine.ts';
import { keyOf } from '../../model/object.ts';
import { isOpen, type PlanStep, type StepSubject } from '../../model/plan.ts';
import { formatTime, SECOND } from '../../model/time.ts';
import { evictPods } from './drain.ts';
import { CONTROLLER_PATIENCE_MS, isPending } from './effects.ts';
import type { Repair, Resync } from './goal.ts';
import { waitForNoHeartbeat } from './heartbeat.ts';
import { attemptsAbout, type Journal, stepId } from './journal.ts';
import { overridesAhead } from './overrides.ts';
import { Sequence } from './sequence.ts';
import { findMachine, type World } from './world.ts';

/** How long a write that was agreed to waits for a read that has failed, before it is skipped. */
const CONFIRM_MS = 3 * SECOND;

/** One write that the world calls for, whatever the others do. */
export interface Offer extends StepSubject, Pick<PlanStep, 'check' | 'condition'> {
  readonly action: Action;
  /** Why it will not run. */
  readonly skipped: string | undefined;
}

/** What the findings offer. A wait is not late, so it gets only what `--allow` asks for. */
export function repairSteps({ permission, known, named, only }: Repair, world: World, journal: Journal): PlanStep[] {
  const isAsked = (action: Action) =>
    (permission.named || permission.namedOwners?.has(keyOf(action.target)) === true) &&
    isAllowed(action, permission.allow);
  const stepSubjectOf = stepSubjectsIn(world);
  const whySilenced = ({ silenced, subject }: Finding) =>
    silenced && !named?.has(subject.uid)
      ? `it is silenced until ${formatTime(silenced.until)}, and so is repaired only by its name`
      : undefined;
  const offersOf = (finding: Finding, isWanted: (action: Action) => boolean): Offer[] =>
    [
      ...finding.actions.map((action) => ({
        action,
        skipped: whySilenced(finding) ?? whyNotPermitted(action, permission),
      })),
      ...finding.withheld.map(({ action, reason }) => ({ action, skipped: reason })),
    ]
      .filter(({ action }) => isWanted(action) && (only?.has(actionId(action)) ?? true))
      .map((offer) => ({ ...offer, ...stepSubjectOf(finding), check: finding.check }));
  const offers = [
    // Of two offers of one write the first counts, and a silence must not hold up another finding's repair.
    ...world.findings
      .toSorted((a, b) => Number(!b.silenced) - Number(!a.silenced))
      .flatMap((finding) => offersOf(finding, (action) => action.risk !== 'dangerous' || isAsked(action))),
    ...world.waits.flatMap((finding) => offersOf(finding, isAsked)),
    ...(permission.named && journal.agreed.size === 0 ? offersAhead(world, permission, stepSubjectOf) : []),
  ];
  const catchingUp = world.findings.flatMap((finding) =>
    only || known.has(finding.id) ? [] : waitForController(world, journal, finding),
  );
  return independentSteps(offers, world, journal, { permission, meanwhile: catchingUp });
}

/** Asks whether or not a check does, and however often the controller was asked before. */
export function resyncSteps({ targets }: Resync, world: World, journal: Journal): PlanStep[] {
  const offers = targets.flatMap((target) => {
    const about = findMachine(world, target.subject);
    const action = typeof about === 'object' && resync(about.cluster, about.machine, 'asked');
    return action ? { ...about, action, skipped: vetoOf(about.cluster, about.machine, action) } : [];
  });
  return independentSteps(offers, world, journal);
}

/** What was agreed to runs side by side. What that uncovers is proposed once it has all come to rest. */
export function independentSteps(
  offers: readonly Offer[],
  world: World,
  journal: Journal,
  { permission, meanwhile = [] }: { permission?: Permission; meanwhile?: readonly PlanStep[] } = {},
): PlanStep[] {
  const byId = new Map(
    uniqueBy(offers, ({ action }) => actionId(action)).map((offer) => [actionId(offer.action), offer]),
  );
  const agreed = [...journal.agreed].flatMap(([id, shown]) => followUp(world, journal, shown, byId.get(id)));
  const isBusy = [...agreed, ...meanwhile].some(isOpen);
  const spent = groupBy(
    [...journal.agreed].filter(
      ([id, { action }]) => action && isDisruption(action) && journal.attempts.get(id)?.outcome !== 'skipped',
    ),
    ([, { clusterId }]) => clusterId,
  );
  const planned = new Map<string, number>();
  const fresh = [...byId].flatMap(([id, { skipped, ...offer }]): readonly PlanStep[] => {
    if (journal.agreed.has(id)) return [];
    // Safety rule 6.
    const disruptions = (planned.get(offer.clusterId) ?? spent.get(offer.clusterId)?.length ?? 0) + 1;
    const isCounted = !skipped && permission && isDisruption(offer.action);
    if (isCounted) planned.set(offer.clusterId, disruptions);
    const reason =
      skipped ??
      journal.attempts.get(id)?.reason ??
      (isCounted && disruptions > permission.maxDisruptions ? OVER_THE_LIMIT : undefined);
    if (reason) return offer.condition ? [] : [{ ...offer, id, state: 'refused', reason }];
    const sequence = new Sequence(world, journal, offer);
    sequence.hold();
    if (offer.action.write) sequence.write(offer.action);
    else drainOf(sequence);
    return sequence.steps.map((step) => (isBusy || offer.condition ? step : { ...step, state: 'due' }));
  });
  return [...agreed, ...meanwhile, ...fresh];
}

function followUp(world: World, journal: Journal, shown: PlanStep, offer: Offer | undefined): readonly PlanStep[] {
  const { action, subject, check, condition, partOf: id = shown.id } = shown;
  if (!action) return [];
  const { cluster, machine } = offer ?? shown;
  const sequence = new Sequence(world, journal, { subject, clusterId: shown.clusterId, cluster, machine, check });
  const attempt = journal.attempts.get(id);
  if (attemptsAbout(journal, subject).some(({ step }) => step.partOf === id)) {
    if (!sequence.endIfStopped()) drainOf(sequence);
  } else if (attempt && !attempt.retry) {
    sequence.wait('verify', isPending(attempt, world) && `${action.action}: waiting for its effect`);
  } else if (offer?.action.risk !== action.risk || offer.skipped) {
    const [unread] = world.blindSpots;
    const lapse = unread
      ? `it could not be confirmed: ${unread.resource} not read (${unread.reason})`
      : 'a second look showed that it no longer applies';
    const mayRecover = unread && sequence.openFor(shown.id) < CONFIRM_MS;
    return condition ? [] : [{ ...shown, state: mayRecover ? 'waiting' : 'refused', reason: offer?.skipped ?? lapse }];
  } else if (action.write) {
    const node =
      action.action === 'delete-node' &&
      action.risk !== 'dangerous' &&
      cluster &&
      workloadOf(cluster)?.nodes.find(({ ref }) => ref.uid === action.target.uid);
    if (node && journal.leases.get(node.ref.uid)?.moved) {
      return [{ ...shown, state: 'refused', reason: 'its kubelet renews its Lease, so a clock is wrong' }];
    }
    if (node) waitForNoHeartbeat(sequence, node);
    sequence.write(offer.action, { milestone: action.description });
  } else drainOf(sequence);
  return sequence.steps;
}

/** The one action that is many writes: the evictions that the controller has not made. */
function drainOf(sequence: Sequence): void {
  const about = findMachine(sequence.world, sequence.about.subject);
  const host = typeof about === 'object' && clusterNodeOf(about.cluster, about.machine);
  if (about === 'unknown') return sequence.wait('read', 'the Machine cannot be read');
  if (about !== 'gone') sequence.restOn(about.cluster.workload);
  if (host) evictPods(sequence.with({ ...sequence.about, ...about }), { host, shown: undefined, options: PLAIN_DRAIN });
}

const PLAIN_DRAIN = { allow: [], force: true, deleteEmptyDirData: true, restartSinglePods: false };

/** What `--allow` names for the later steps of a named Machine's deletion. */
function offersAhead(world: World, permission: Permission, stepSubjectOf: (finding: Finding) => StepSubject): Offer[] {
  return [...world.findings, ...world.waits].map(stepSubjectOf).flatMap(({ cluster, machine, ...about }) => {
    if (!cluster || !machine || !isDeleting(machine)) return [];
    const skip = skipDetach(cluster, machine);
    return [
      ...overridesAhead({ ...about, cluster, machine }, permission),
      ...(skip && isAllowed(skip, permission.allow) ? [{ action: skip, condition: 'if volumes stay attached' }] : []),
    ].map((override) => ({
      ...about,
      cluster,
      machine,
      ...override,
      skipped: vetoOf(cluster, machine, override.action) ?? whyNotPermitted(override.action, permission),
    }));
  });
}

/** A controller that is unblocked notices only at its next retry. Until then its Machine looks stuck for no reason. */
function waitForController(world: World, journal: Journal, { check, subject, cluster }: Finding): PlanStep[] {
  const wasUnblocked = attemptsAbout(journal, subject).some(
    ({ outcome, step }) => outcome === 'applied' && step.action?.action !== 'resync',
  );
  const last = Math.max(...attemptsAbout(journal, subject).map(({ at }) => at));
  const isCatchingUp =
    (check === 'deletion-stuck' || check === 'infrastructure-stuck') &&
    wasUnblocked &&
    world.now < last + CONTROLLER_PATIENCE_MS;
  const reason = 'waiting for the controller to go on';
  return isCatchingUp
    ? [{ id: stepId(subject, 'catch up'), subject, clusterId: cluster, state: 'waiting', title: 'verify', reason }]
    : [];
}

function stepSubjectsIn({ clusters }: World): (finding: Finding) => StepSubject {
  const byId = groupBy(clusters, ({ id }) => id);
  let machines: Map<string, Pick<StepSubject, 'cluster' | 'machine'>> | undefined;
  return ({ subject, cluster: clusterId }) => {
    machines ??= new Map(
      clusters.flatMap((cluster) => cluster.machines.map((machine) => [keyOf(machine.ref), { cluster, machine }])),
    );
    return { subject, clusterId, ...(machines.get(keyOf(subject)) ?? { cluster: byId.get(clusterId)?.[0] }) };
  };
}
