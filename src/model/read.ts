/** Why something could not be read. None of these says anything about whether it exists. */
export type UnreadCause =
  /** RBAC refused the request. */
  | 'forbidden'
  /** The server rejected the credentials, or there were no usable ones. */
  | 'unauthorized'
  /** No answer: refused, reset, timed out, or a TLS failure. */
  | 'unreachable'
  /** An answer, but an error or a cut one. */
  | 'failed'
  /** A cache that has lost its watch. */
  | 'stale'
  /** Nobody asked: a snapshot lacks it, or no flag says where it is. */
  | 'uncollected';

export interface Unread {
  readonly read: false;
  readonly cause: UnreadCause;
  /** One line for the operator, with what to do where that is known. */
  readonly reason: string;
}

/** Safety rule 1, unknown is not absent: a value cannot be reached without first asking whether it was read. */
export type Read<T> = { readonly read: true; readonly value: T } | Unread;

export function known<T>(value: T): Read<T> {
  return { read: true, value };
}

export function unread(cause: UnreadCause, reason: string): Unread {
  return { read: false, cause, reason };
}

export function mapRead<T, U>(result: Read<T>, convert: (value: T) => U): Read<U> {
  return result.read ? known(convert(result.value)) : result;
}

/** For evidence that can only add to a finding. Never conclude anything from the result being empty. */
export function whatWasRead<T>(result: Read<readonly T[]> | undefined): readonly T[] {
  return result?.read ? result.value : [];
}

/** What to do when a preflight lacks what a snapshot leaves out by default. */
export const TAKE_ALL_PODS =
  'Take the snapshot with --all-pods, which saves the pods and volumes of healthy Nodes too.';

export function firstUnread(...reads: readonly (Read<unknown> | undefined | false)[]): Unread | undefined {
  return reads.find((read): read is Unread => typeof read === 'object' && !read.read);
}
