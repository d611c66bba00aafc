import type { Lift } from '../analysis/drainers/drainer.ts';
import type { Action } from '../model/action.ts';

/** Pinned by resourceVersion, so it fails if the mark's owner has come back and written meanwhile. */
export function liftMark({ target, patch, description, undo }: Lift): Action {
  return {
    action: 'lift-mark',
    risk: 'disruptive',
    target,
    side: 'workload',
    names: [target.name],
    description,
    undo,
    write: { verb: 'patch', target, patch },
    doneWhen: 'written',
  };
}
