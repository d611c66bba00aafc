import { describeError, isNotFound, RequestError, StatusError } from '../../kube/errors.ts';
import { type Unread, unread } from '../../model/read.ts';
import type { WriteFailure, WriteReply } from '../../model/write.ts';

/** The RBAC rule that a request needs. */
export interface Rule {
  readonly verb: string;
  /** Such as `machines.cluster.x-k8s.io` or `pods/eviction`. */
  readonly resource: string;
  /** Such as `in namespace fleet`. */
  readonly scope: string;
}

export function scopeOf(namespace: string | undefined): string {
  return namespace ? `in namespace ${namespace}` : 'cluster-wide';
}

function forbidden(error: StatusError, { verb, resource, scope }: Rule): string {
  // A refused impersonation, or a proxy's 403, is not about this rule.
  const isAboutRule = error.message.includes(`cannot ${verb} resource`);
  return `forbidden: ${isAboutRule ? `needs ${verb} on ${resource} ${scope}` : error.message}`;
}

export function toUnread(error: unknown, rule: Rule): Unread {
  if (error instanceof StatusError) {
    if (error.status === 401) return unread('unauthorized', 'the credentials were rejected, and may have expired');
    if (error.status === 403) return unread('forbidden', forbidden(error, rule));
    return unread([502, 503, 504].includes(error.status) ? 'unreachable' : 'failed', error.message);
  }
  const problem = error instanceof RequestError ? error.problem : undefined;
  if (problem === 'credentials') return unread('unauthorized', describeError(error));
  return unread(problem === 'no-connection' || problem === 'timeout' ? 'unreachable' : 'failed', describeError(error));
}

export function toFailedWrite(error: unknown, rule: Rule): WriteReply {
  const failure = writeFailureOf(error);
  const message =
    failure === 'forbidden' && error instanceof StatusError ? forbidden(error, rule) : describeError(error);
  return { ok: false, failure, message };
}

function writeFailureOf(error: unknown): WriteFailure {
  if (!(error instanceof StatusError)) {
    return error instanceof RequestError && error.problem === 'credentials' ? 'rejected' : 'uncertain';
  }
  const causes = error.details?.details?.causes?.map((cause) => cause.reason) ?? [];
  if (isNotFound(error)) return 'gone';
  if (error.status === 401) return 'busy';
  if (error.status === 409) return 'conflict';
  if (error.status === 429) return causes.includes('DisruptionBudget') ? 'budget' : 'busy';
  if (error.status === 403) {
    if (causes.includes('NamespaceTerminating')) return 'namespace-terminating';
    return causes.includes('DisruptionBudget') ? 'budget' : 'forbidden';
  }
  // The API server marks these two cases by their wording alone.
  if (error.message.includes('more than one PodDisruptionBudget')) return 'several-budgets';
  if (error.status === 422 && error.message.includes('metadata.uid')) return 'conflict';
  if (error.status < 500) return 'rejected';
  if (/failed calling webhook|conversion webhook for .* failed/.test(error.message)) return 'webhook-down';
  // A webhook picks the status of its denial, and Strimzi's says "later" with 500. Nothing was written.
  return /^admission webhook "[^"]+" denied the request/.test(error.message) ? 'busy' : 'uncertain';
}
