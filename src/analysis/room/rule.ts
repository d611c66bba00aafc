import type { Pod } from '../../model/builtin-objects.ts';
import type { Node } from '../../model/node.ts';

/** `maybe`: it depends on where other pods go, or on when they end. */
export type Fit = 'yes' | 'maybe' | 'no';

/** One of a pod's demands on the other pods in a Node's topology domain. */
export interface Rule {
  /** The subject of a sentence, such as `its anti-affinity`. */
  readonly name: string;
  readonly key: string;
  /** Before any rival has arrived. Undefined: the Node lacks the label. */
  fit(domain: string | undefined): Fit;
  /** The pods whose arrival in a domain can close it. */
  readonly rivals: readonly Pod[];
  /** How many of them a domain takes and stays open. None, unless given. */
  readonly slack?: (domain: string) => number;
  /** Where the rule leaves few of a large cluster's Nodes: a list that holds them all. */
  readonly shortlist?: readonly Node[] | undefined;
}

/** Up to this many domains are searched one by one. */
export const FEW_DOMAINS = 32;
