import type { Pod } from '../../model/builtin-objects.ts';
import { groupBy, once, present, remembered } from '../../model/collections.ts';
import type { Node } from '../../model/node.ts';
import type { SpreadConstraint } from '../../model/scheduling-shapes.ts';
import { matchesSelector } from '../../model/selector.ts';
import { requiredAffinity, selectsNode, untoleratedTaint } from '../placement.ts';
import type { Census } from './census.ts';
import type { Departure } from './departure.ts';
import { FEW_DOMAINS, type Rule } from './rule.ts';
import { labelsOf, NO_POD } from './terms.ts';

/** This mirrors kube-scheduler's PodTopologySpread filter, as of v1.34. */

export const SPREAD = 'its topology spread constraint';

export interface SpreadRule extends Rule {
  /** Whether the constraint surely leaves the pod one of the domains in which nothing else can keep it out. */
  leavesOneOf(isSafe: (domain: string) => boolean): boolean;
}

interface Eligible {
  readonly id: number;
  readonly nodes: ReadonlySet<Node>;
  readonly domains: ReadonlyMap<string, readonly Node[]>;
}

const eligibleByPolicy = once((_: Census) => new Map<string, Eligible>());

/** The Nodes whose domains count. Unless taints are honored, a cordoned or dead Node is among them. */
function eligibleFor(census: Census, pod: Pod, constraint: SpreadConstraint, keys: readonly string[]): Eligible {
  const bySelectors = constraint.nodeAffinityPolicy !== 'Ignore' && [pod.spec?.nodeSelector, requiredAffinity(pod)];
  const byTaints = constraint.nodeTaintsPolicy === 'Honor' && [pod.spec?.tolerations];
  const known = eligibleByPolicy(census);
  return remembered(known, JSON.stringify([constraint.topologyKey, keys, bySelectors, byTaints]), () => {
    const nodes = census.nodes.filter(
      (node) =>
        keys.every((key) => key in node.labels) &&
        (!bySelectors || selectsNode(pod, node)) &&
        (!byTaints || !untoleratedTaint(pod, node)),
    );
    const domains = groupBy(nodes, ({ labels }) => labels[constraint.topologyKey]);
    return { id: known.size, nodes: new Set(nodes), domains };
  });
}

export function spreadRules(census: Census, departure: Departure, pod: Pod): SpreadRule[] {
  const required = (pod.spec?.topologySpreadConstraints ?? []).filter(
    ({ whenUnsatisfiable }) => whenUnsatisfiable !== 'ScheduleAnyway',
  );
  const keys = required.map(({ topologyKey }) => topologyKey);
  return required.map((one) => spreadRule(census, departure, pod, one, eligibleFor(census, pod, one, keys)));
}

function spreadRule(
  census: Census,
  departure: Departure,
  pod: Pod,
  constraint: SpreadConstraint,
  eligible: Eligible,
): SpreadRule {
  const { topologyKey: key, maxSkew = 1, minDomains = 1, nodeTaintsPolicy } = constraint;
  const selector = census.selectorOf(pod, constraint);
  // The scheduler counts no pod for a selector that asks for nothing but the namespace.
  const isEmpty = selector.matchExpressions.length === 1;
  const tally = census.tally(isEmpty ? NO_POD : selector, key, eligible);
  const { least, most, changed, rivals } = departure.remaining(tally, pod);
  const allowed = maxSkew - Number(matchesSelector(selector, labelsOf(pod)));

  // A domain whose Nodes all go takes no pod. Its count of nought holds the others down until those Nodes are deleted.
  const emptied = new Set(
    present([...departure.nodes].map(({ labels }) => labels[key])).filter((domain) =>
      eligible.domains.get(domain)?.every((node) => departure.nodes.has(node)),
    ),
  );
  const honorsTaints = nodeTaintsPolicy === 'Honor';
  const mayCount = (domain: string) => eligible.domains.has(domain) && !(honorsTaints && emptied.has(domain));
  const surelyCounts = (domain: string) =>
    mayCount(domain) && (!emptied.has(domain) || departure.current.labels[key] === domain);
  const hasTooFew = (counts: typeof mayCount) =>
    eligible.domains.size - [...emptied].filter((domain) => !counts(domain)).length < minDomains;
  const minimum = (counts: typeof mayCount, countOf: (domain: string) => number, floor: number) => {
    let lowest = Math.min(...[...emptied, ...changed].filter(counts).map(countOf));
    for (const domain of eligible.domains.keys()) {
      if (lowest <= floor) break;
      if (counts(domain)) lowest = Math.min(lowest, countOf(domain));
    }
    return lowest;
  };
  const withRivals = (domain: string) => most(domain) + (emptied.has(domain) ? 0 : rivals.length);
  const lowest = hasTooFew(surelyCounts) ? 0 : minimum(mayCount, least, 0);
  const highest = hasTooFew(mayCount) ? 0 : minimum(surelyCounts, withRivals, rivals.length);
  const slack = (domain: string, floor = lowest) => floor + allowed - most(domain);

  return {
    name: SPREAD,
    key,
    rivals,
    slack,
    fit(domain) {
      if (domain === undefined || least(domain) > highest + allowed) return 'no';
      return slack(domain) >= 0 ? 'yes' : 'maybe';
    },
    // The emptiest domain always passes. So the pod waits only if that one is unsafe, and rivals have filled the safe ones.
    leavesOneOf(isSafe) {
      if (eligible.domains.size > FEW_DOMAINS || hasTooFew(surelyCounts)) return false;
      const domains = [...eligible.domains.keys()].filter(mayCount);
      const safe = domains.filter(isSafe);
      const floor = Math.min(...domains.filter((domain) => !safe.includes(domain)).map(least));
      return safe.reduce((places, domain) => places + Math.max(0, slack(domain, floor) + 1), 0) > rivals.length;
    },
  };
}
