import type { Instance } from '../model/instance.ts';

export type Status = Pick<Instance, 'state' | 'reason' | 'restartedBy'>;

export const RUNNING: Status = { state: 'running' };
export const OFF: Status = { state: 'off' };
export const GONE: Status = { state: 'gone' };

export function unknown(reason: string): Status {
  return { state: 'unknown', reason };
}

/** Starting, stopping, suspended or in error: it may write to its volumes again. */
export function neitherOnNorOff(value: string | undefined): Status {
  return unknown(
    value ? `the cloud reports it as "${value}", which is neither running nor off` : 'the cloud reports no state',
  );
}

export function statusesIn(found: readonly (readonly [id: string, status: Status])[]) {
  const byId = new Map(found);
  return (id: string): Status | undefined => byId.get(id);
}
