import type { Container, Pod } from '../../model/builtin-objects.ts';
import type { Workload } from '../../model/cluster.ts';
import type { Node } from '../../model/node.ts';
import { whatWasRead } from '../../model/read.ts';
import { matchesNode, mayRunOn } from '../placement.ts';
import { claimsOf, type Host, isFinished, podsOn } from '../pods.ts';
import { claimOf } from '../volumes.ts';

type Amounts = Readonly<Record<string, number>>;

const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];

export function parseQuantity(quantity: string): number {
  const [, amount = quantity, suffix = ''] = /^([\d.+-]+)([a-zA-Z]{1,2})$/.exec(quantity) ?? [];
  const scale = suffix.endsWith('i') ? 1024 ** BINARY.indexOf(suffix) : 1000 ** (DECIMAL.indexOf(suffix) - 3);
  return Number(amount) * scale || 0;
}

function combine(all: readonly Amounts[], pick: (a: number, b: number) => number): Amounts {
  const combined: Record<string, number> = {};
  for (const [resource, amount] of all.flatMap((amounts) => Object.entries(amounts))) {
    combined[resource] = pick(combined[resource] ?? 0, amount);
  }
  return combined;
}

const sum = (all: readonly Amounts[]) => combine(all, (a, b) => a + b);

/** As the scheduler counts: containers and sidecars add up, and an init container only has to fit alone. */
function requestsOf({ spec }: Pod): Amounts {
  const amountsOf = ({ resources }: Container) =>
    Object.fromEntries(
      Object.entries(resources?.requests ?? {}).map(([name, amount]) => [name, parseQuantity(amount)]),
    );
  const initial = spec?.initContainers ?? [];
  const running = [...(spec?.containers ?? []), ...initial.filter(({ restartPolicy }) => restartPolicy === 'Always')];
  return { ...combine([sum(running.map(amountsOf)), ...initial.map(amountsOf)], Math.max), pods: 1 };
}

const usageByNode = new WeakMap<Node, Amounts>();

function usageOf(workload: Workload, node: Node): Amounts {
  const running = () => whatWasRead(podsOn(workload, node)).filter((pod) => !isFinished(pod));
  const usage = usageByNode.get(node) ?? sum(running().map(requestsOf));
  usageByNode.set(node, usage);
  return usage;
}

/** The pods whose replacements would fit on no other Node, by first fit. A forecast: an autoscaler may add one. */
export function podsWithoutRoom({ cluster, workload, node: leaving }: Host, pods: readonly Pod[]): Pod[] {
  const placed = new Map<Node, Amounts>();
  const isOpen = (node: Node) =>
    node !== leaving && node.ready === 'True' && !node.cordoned && !cluster.links.machineOf(node)?.deletion;
  return pods.filter((pod) => {
    const [requests, claims] = [requestsOf(pod), claimsOf(pod)];
    const volumes =
      claims.length > 0 ? whatWasRead(workload.volumes).filter((one) => claims.includes(claimOf(one) ?? '')) : [];
    const usedOn = (node: Node) => placed.get(node) ?? usageOf(workload, node);
    const fits = (node: Node) =>
      Object.entries(requests).every(
        ([resource, amount]) =>
          (usedOn(node)[resource] ?? 0) + amount <= parseQuantity(node.allocatable[resource] ?? '0') + 1e-9,
      );
    const target = workload.nodes.find(
      (node) =>
        isOpen(node) &&
        mayRunOn(pod, node) &&
        volumes.every((volume) => matchesNode(volume.spec?.nodeAffinity?.required, node)) &&
        fits(node),
    );
    if (target) placed.set(target, sum([usedOn(target), requests]));
    return !target;
  });
}
