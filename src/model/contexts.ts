import type { BlindSpot } from './cluster.ts';
import { OperatorError } from './errors.ts';
import type { Report } from './report.ts';
import type { Selection } from './request.ts';

/** How one of several contexts fared. */
export interface ContextOutcome {
  readonly context: string;
  /** Undefined when the kubeconfig names none. */
  readonly server: string | undefined;
  /** A `duplicate` leads only to what another context has reported. */
  readonly outcome: 'read' | 'not read' | 'no match' | 'duplicate';
  /** Why it is not `read`. */
  readonly reason?: string | undefined;
  /** Undefined for every namespace. */
  readonly namespace?: string | undefined;
  readonly summary?: Report['summary'] | undefined;
}

/** The origin of a report over several contexts. */
export interface Contexts {
  readonly type: 'contexts';
  readonly contexts: readonly ContextOutcome[];
}

export interface InContext {
  /** Set in a report over several contexts, where the names of clusters and objects can repeat. */
  readonly context?: string | undefined;
}

/** What tells that two contexts have led to one cluster. */
export interface ClusterIdentity {
  readonly id: string;
  /** Undefined for a cluster of Nodes alone. */
  readonly machineApi: string | undefined;
  /** A server and the uid of an object on it. The address alone will not do: a proxy can serve many clusters at one. */
  readonly fingerprint: string | undefined;
}

/** The resource of the blind spot that stands for a whole context. */
export const WHOLE_CONTEXT = 'context';

/** Something that the command asks for is not there. Among several contexts, another may have it. */
export class NotFound extends OperatorError {
  /** Those of the names that were not found. Empty when nothing at all can match. */
  readonly lacking: Partial<Pick<Selection, 'names' | 'clusterNames'>>;
  /** Where it may be after all. */
  readonly blindSpots: readonly BlindSpot[];

  constructor(
    message: string,
    { hint, lacking = {}, blindSpots = [] }: Partial<Pick<NotFound, 'hint' | 'lacking' | 'blindSpots'>>,
  ) {
    super(message, { hint });
    this.lacking = lacking;
    this.blindSpots = blindSpots;
  }
}
