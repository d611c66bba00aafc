import type { Node } from '../../model/node.ts';
import { type Amounts, covers, largest } from '../resources.ts';

/** Nodes, halved again and again. `most` is the most that any of them has free, so a search skips the full parts. */
export type Branch = { readonly most: Amounts } & ({ readonly node: Node } | { readonly halves: readonly Branch[] });

export function branchOf(nodes: readonly Node[], freeOn: (node: Node) => Amounts): Branch {
  const [node] = nodes;
  if (!node) return { most: {}, halves: [] };
  if (nodes.length === 1) return { most: freeOn(node), node };
  const middle = nodes.length >> 1;
  const halves = [nodes.slice(0, middle), nodes.slice(middle)].map((half) => branchOf(half, freeOn));
  return { most: largest(halves.map(({ most }) => most)), halves };
}

/** Visits the Nodes that have room for `demand`, until `isEnough`. `onFull` is told of each part that is skipped. */
export function search(
  branch: Branch,
  demand: Amounts,
  isEnough: (node: Node) => boolean,
  onFull?: (branch: Branch) => void,
): boolean {
  if (!covers(branch.most, demand)) {
    onFull?.(branch);
    return false;
  }
  return 'node' in branch
    ? isEnough(branch.node)
    : branch.halves.some((half) => search(half, demand, isEnough, onFull));
}
