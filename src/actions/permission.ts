import type { Action, Allowance } from '../model/action.ts';
import { present } from '../model/collections.ts';
import { overrideFlags, shellQuote } from '../model/command-line.ts';
import type { Machine } from '../model/machine.ts';
import type { Node } from '../model/node.ts';
import { keyOf } from '../model/object.ts';

/** What the flags let a repair do. */
export interface Permission {
  readonly allow: readonly Allowance[];
  readonly instancesGone: readonly string[];
  /** The operator named the objects, without which nothing dangerous runs. */
  readonly named: boolean;
  /** The keys of the owners that were named. That covers each owner itself, and none of its Machines. */
  readonly namedOwners?: ReadonlySet<string>;
  /** Nobody confirms, so even a disruptive action needs `--allow`. */
  readonly unattended?: boolean;
  /** For each cluster. */
  readonly maxDisruptions: number;
}

export const OVER_THE_LIMIT = 'over --max-disruptions';

/** Stays the same when the target changes, and differs when its name is taken by a new object. */
export function actionId({ action, target, names }: Action): string {
  return [action, keyOf(target), target.uid, names?.[0]].join('|');
}

export function isAllowed(
  { action, names = [], onlyByName }: Pick<Action, 'action' | 'names' | 'onlyByName'>,
  allow: readonly Allowance[],
): boolean {
  return allow.some(
    (entry) => entry.action === action && (entry.what === undefined ? !onlyByName : names.includes(entry.what)),
  );
}

/** `--allow ACTION=WHAT` takes the name of the Machine, or of its Node. */
export function isAllowedFor(
  { machine, node }: { readonly machine?: Machine | undefined; readonly node: Node | undefined },
  action: Action['action'],
  allow: readonly Allowance[],
): boolean {
  return isAllowed({ action, names: present([machine?.name, node?.name ?? machine?.nodeName]) }, allow);
}

/** Dangerous actions count too, as soon as they are allowed. */
export function isDisruption({ risk }: Pick<Action, 'risk'>): boolean {
  return risk !== 'safe';
}

export function whyNotPermitted(
  action: Action,
  { allow, instancesGone, unattended }: Pick<Permission, 'allow' | 'instancesGone' | 'unattended'>,
): string | undefined {
  if (action.needsAllow && !isAllowed(action, allow)) {
    return `${action.needsAllow}, so it needs ${overrideFlags(action).map(shellQuote).join(' ')}`;
  }
  if (unattended && action.risk === 'disruptive' && !isAllowed(action, allow)) return `needs --allow ${action.action}`;
  if (!action.needsInstanceGone || instancesGone.includes(action.needsInstanceGone)) return undefined;
  return `check in the cloud that the instance is gone, then pass ${overrideFlags(action).map(shellQuote).join(' ')}`;
}
