import { expect, test } from 'vitest';
import { mayRunOn, selectsNode, untoleratedTaint } from '../../../src/analysis/placement.ts';
import { amountsOf, covers, minus, requestsOf, sum } from '../../../src/analysis/resources.ts';
import { toNode } from '../../../src/model/node.ts';
import { matchesSelector } from '../../../src/model/selector.ts';
import { merge } from '../../builders/object.ts';
import { CORDON, forecastsFor, NAMESPACES, randomCluster } from '../../random-cluster.ts';
import { SEED } from '../../seed.ts';

/** A real scheduler shows one order and one packing. This plain model of its filters tries them all. */

const CLUSTERS = Number(process.env.ROOM_CLUSTERS ?? 150);
const MOST_EVICTED = 6;

const termsOf = (pod, kind) => pod.spec.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

function selects({ metadata: own }, term, { metadata: other }) {
  const isInScope = term.namespaceSelector
    ? matchesSelector(term.namespaceSelector, { team: other.namespace })
    : (term.namespaces ?? [own.namespace]).includes(other.namespace);
  const isSame = (key) => own.labels[key] === other.labels[key];
  return (
    isInScope &&
    matchesSelector(term.labelSelector, other.labels) &&
    (term.matchLabelKeys ?? []).every(isSame) &&
    !term.mismatchLabelKeys?.some(isSame)
  );
}

/** `placed` is a list of `{ pod, node }`. */
function fits(pod, node, placed, nodes) {
  const near = ({ topologyKey: key }, one, other = node) =>
    key in other.labels && one.labels[key] === other.labels[key];
  const here = placed.filter((one) => one.node === node).map((one) => one.pod);
  const portOf = ({ spec }) => spec.containers[0].ports?.[0].protocol;
  const repels = (a, b, at) => termsOf(a, 'podAntiAffinity').some((term) => near(term, at) && selects(a, term, b));

  const wanted = termsOf(pod, 'podAffinity');
  const anchors = placed.filter((one) =>
    wanted.every((term) => term.topologyKey in one.node.labels && selects(pod, term, one.pod)),
  );
  const isAttracted = (term) =>
    term.topologyKey in node.labels &&
    (anchors.length > 0 ? anchors.some((one) => near(term, one.node)) : selects(pod, term, pod));

  const constraints = pod.spec.topologySpreadConstraints ?? [];
  const isSpread = (term) => {
    const eligible = nodes.filter(
      (one) =>
        constraints.every(({ topologyKey }) => topologyKey in one.labels) &&
        (term.nodeAffinityPolicy === 'Ignore' || selectsNode(pod, one)) &&
        (term.nodeTaintsPolicy !== 'Honor' || !untoleratedTaint(pod, one)),
    );
    const matching = placed.filter((one) => eligible.includes(one.node) && selects(pod, term, one.pod));
    const countNear = (other) => matching.filter((one) => near(term, one.node, other)).length;
    const domains = new Set(eligible.map(({ labels }) => labels[term.topologyKey])).size;
    const lowest = domains < (term.minDomains ?? 1) ? 0 : Math.min(...eligible.map(countNear));
    return eligible.includes(node) && countNear(node) + Number(selects(pod, term, pod)) - lowest <= term.maxSkew;
  };

  return (
    mayRunOn(pod, node) &&
    covers(minus(amountsOf(node.allocatable), sum(here.map(requestsOf))), requestsOf(pod)) &&
    !(portOf(pod) && here.some((other) => portOf(other) === portOf(pod))) &&
    !placed.some((one) => repels(pod, one.pod, one.node) || repels(one.pod, pod, one.node)) &&
    wanted.every(isAttracted) &&
    constraints.every(isSpread)
  );
}

/** The names of the pods that some order and packing leaves pending. */
function everPending(evicted, staying, nodes) {
  const [pending, seen] = [new Set(), new Set()];
  const explore = (left, moved) => {
    const state = moved
      .map(({ pod, node }) => pod.metadata.name + node.name)
      .sort()
      .join();
    if (seen.has(state)) return;
    seen.add(state);
    const placed = [...staying, ...moved];
    const steps = left.flatMap((pod) =>
      nodes.filter((node) => fits(pod, node, placed, nodes)).map((node) => ({ pod, node })),
    );
    if (steps.length === 0) for (const { metadata } of left) pending.add(metadata.name);
    for (const step of steps) {
      explore(
        left.filter((pod) => pod !== step.pod),
        [...moved, step],
      );
    }
  };
  explore(evicted, []);
  return pending;
}

test('no order and no packing leaves a pod pending that is forecast to move', {
  timeout: 60_000 + CLUSTERS * 100,
}, async () => {
  const counts = {};
  for (let seed = SEED * 10_000; seed < SEED * 10_000 + CLUSTERS; seed++) {
    const cluster = randomCluster(seed);
    const { leaving } = cluster;
    const pods = cluster.pods.map((pod) => merge(pod, { spec: { volumes: null } }));
    const evicted = pods.filter(({ spec }) => leaving.includes(spec.nodeName));
    if (evicted.length > MOST_EVICTED) continue;
    const cordoned = (node) =>
      leaving.includes(node.metadata.name) ? merge(node, { spec: { taints: [CORDON] } }) : node;
    const nodes = cluster.nodes.map((node) => toNode(cordoned(node), undefined));
    const staying = pods
      .filter((pod) => !evicted.includes(pod))
      .map((pod) => ({ pod, node: nodes.find(({ name }) => name === pod.spec.nodeName) }));
    const pending = everPending(evicted, staying, nodes);
    for (const [name, { verdict }] of (await forecastsFor([...NAMESPACES, ...cluster.nodes, ...pods], leaving)).at(
      -1,
    )) {
      const outcome = `${verdict}: ${pending.has(name) ? 'may stay pending' : 'always bound'}`;
      expect(outcome, name).not.toBe('moves: may stay pending');
      counts[outcome] = (counts[outcome] ?? 0) + 1;
    }
  }
  if (process.env.ROOM_CLUSTERS) console.log(counts);
  expect(counts['moves: always bound']).toBeGreaterThan(2 * (counts['unknown: always bound'] ?? 0));
});
