import type { EventObject } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { groupBy, leastBy, once, present } from '../model/collections.ts';
import { eventSpan } from '../model/event.ts';
import { isVirtual, type Node } from '../model/node.ts';
import { type ConditionMeaning, meaningOf } from '../model/node-conditions.ts';
import { fromCondition, type Observation } from '../model/observation.ts';
import { HOUR, latest, MINUTE, parseTime } from '../model/time.ts';

/** A condition of a Node that is in its bad state. */
export interface Problem extends ConditionMeaning {
  readonly type: string;
  readonly since: number;
  readonly reported: Observation;
  /** When its detector last wrote it, if that is so long ago that the detector must be gone. */
  readonly abandonedAt: number | undefined;
}

/** A condition that keeps turning bad. It always looks young, so only its Events show that. */
export interface Flapping {
  readonly type: string;
  readonly times: number;
  readonly since: number;
  readonly lastAt: number;
}

/** Detectors rewrite their conditions every few minutes, and nobody removes those of one that was uninstalled. */
const ABANDONED_AFTER_MS = 24 * HOUR;
/** An upgrade with two reboots stays below this. */
const FEWEST_FLAPS = 4;
/** A kubelet repeats its Events in a burst while it registers, and a new Node's network takes a while to settle. */
const SETTLING_MS = 5 * MINUTE;
/** How long an Event lasts by default. */
const LONGEST_GAP_MS = HOUR;
const SHORTEST_CALM_MS = 15 * MINUTE;

const HARM_ORDER: readonly Problem['harm'][] = ['broken', 'failing', 'short', 'mild'];

/** The gravest first. */
export function problemsOf(node: Node, now: number): Problem[] {
  if (isVirtual(node)) return [];
  const problems = node.conditions.flatMap((condition): Problem | [] => {
    const meaning = meaningOf(condition.type);
    if (meaning?.badWhen !== condition.status) return [];
    const writtenAt = meaning.isFromDetector ? parseTime(condition.lastHeartbeatTime) : undefined;
    return {
      ...meaning,
      type: condition.type,
      since: latest(node.createdAt, parseTime(condition.lastTransitionTime)),
      reported: fromCondition(node.ref, condition),
      abandonedAt: writtenAt !== undefined && now - writtenAt > ABANDONED_AFTER_MS ? writtenAt : undefined,
    };
  });
  const rank = ({ harm, abandonedAt }: Problem) => (abandonedAt ? HARM_ORDER.length : HARM_ORDER.indexOf(harm));
  return problems.sort((a, b) => rank(a) - rank(b) || a.since - b.since);
}

/** Whether its Events are worth reading: a condition has changed lately, and not because the Node is new. */
export function mayFlap(node: Node, now: number): boolean {
  const after = Math.max(now - LONGEST_GAP_MS, node.createdAt + SETTLING_MS);
  return node.conditions.some(
    ({ type, lastTransitionTime }) =>
      (parseTime(lastTransitionTime) ?? 0) > after && (type === 'Ready' || meaningOf(type) !== undefined),
  );
}

const TURNED_BAD = new Map<string | undefined, string>([
  ['NodeNotReady', 'Ready'],
  ['NodeHasDiskPressure', 'DiskPressure'],
  ['NodeHasInsufficientMemory', 'MemoryPressure'],
  ['NodeHasInsufficientPID', 'PIDPressure'],
]);

/** The condition that an Event says has turned bad. node-problem-detector names it in the message. */
function turnedBad({ reason, message = '' }: EventObject): string | undefined {
  const [, type = '', status] = /^Node condition (\w+) is now: (\w+)/.exec(message) ?? [];
  return status && meaningOf(type)?.badWhen === status ? type : TURNED_BAD.get(reason);
}

const eventsByNode = once((events: readonly EventObject[]) => groupBy(events, (one) => one.involvedObject?.name));

/** The condition that has turned bad most often, unless the Node has calmed down since, or stays down. */
export function flappingOf({ nodeEvents, now }: Workload, node: Node): Flapping | undefined {
  const events = nodeEvents && eventsByNode(nodeEvents).get(node.name);
  const staysDown = node.ready !== 'True' && now - node.readySince > SHORTEST_CALM_MS;
  if (!events || staysDown || isVirtual(node)) return undefined;
  // An earlier Node may have had the name. The kubelet and the node controller can both report one outage.
  const own = events.filter((event) => eventSpan(event).lastAt > node.createdAt + SETTLING_MS);
  const series = [...groupBy(own, turnedBad)].flatMap(([type, ofType]) =>
    [...groupBy(ofType, (one) => one.source?.component ?? one.reportingComponent ?? '').values()].map((same) => {
      const spans = same.map(eventSpan);
      return {
        type,
        times: spans.reduce((total, { times }) => total + times, 0),
        since: Math.min(...spans.map(({ firstAt }) => firstAt)),
        lastAt: Math.max(...spans.map(({ lastAt }) => lastAt)),
      };
    }),
  );
  const goesOn = ({ times, since, lastAt }: Flapping) => {
    const gapMs = (lastAt - since) / (times - 1);
    const isFrequent = times >= FEWEST_FLAPS && lastAt - since >= SETTLING_MS && gapMs <= LONGEST_GAP_MS;
    return isFrequent && now - lastAt <= Math.max(SHORTEST_CALM_MS, 2 * gapMs);
  };
  return leastBy(series.filter(goesOn), ({ times }) => -times);
}

/** What keeps a new pod from running well on the Node, such as `ReadonlyFilesystem=True`. */
export function whyUnfit(workload: Workload, node: Node): string | undefined {
  const problem = problemsOf(node, workload.now).find(({ harm, abandonedAt }) => harm !== 'mild' && !abandonedAt);
  const flapping = flappingOf(workload, node);
  return present([
    problem && `${problem.type}=${problem.badWhen}`,
    flapping && meaningOf(flapping.type)?.harm !== 'mild' && `${flapping.type} keeps changing`,
  ])[0];
}
