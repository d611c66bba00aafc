import type { Action, Allowance } from '../model/action.ts';
import { uniqueBy } from '../model/collections.ts';
import { overrideFlags, shellQuote } from '../model/command-line.ts';
import type { Finding } from '../model/finding.ts';
import { keyOf } from '../model/object.ts';

export interface PlanStep {
  readonly finding: Finding;
  readonly action: Action;
  /** Why it will not run. */
  readonly skipped: string | undefined;
}

export interface Permission {
  readonly allow: readonly Allowance[];
  readonly instancesGone: readonly string[];
  /** The operator named the objects, without which nothing dangerous runs. */
  readonly named: boolean;
  /** Nobody confirms, so even a disruptive action needs `--allow`. */
  readonly unattended: boolean;
  /** How many more disruptions the cluster may take. */
  disruptionsLeft(cluster: string): number;
}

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

/** Dangerous actions count too, as soon as they are allowed. */
export function isDisruption({ risk }: Pick<Action, 'risk'>): boolean {
  return risk !== 'safe';
}

/** What a repair does about these findings, in order. `waits` are not late, so they get only what `--allow` asks for. */
export function planRepairs(
  findings: readonly Finding[],
  waits: readonly Finding[],
  permission: Permission,
): PlanStep[] {
  const isAsked = (action: Action) => permission.named && isAllowed(action, permission.allow);
  const steps = [
    ...findings.flatMap((finding) =>
      stepsFor(finding, permission, (action) => action.risk !== 'dangerous' || isAsked(action)),
    ),
    ...waits.flatMap((finding) => stepsFor(finding, permission, isAsked)),
  ];
  return withinBounds(
    uniqueBy(steps, ({ action }) => actionId(action)),
    permission,
  );
}

function stepsFor(finding: Finding, permission: Permission, isWanted: (action: Action) => boolean): PlanStep[] {
  return [
    ...finding.actions
      .filter(isWanted)
      .map((action) => ({ finding, action, skipped: missingConsent(action, permission) })),
    ...finding.withheld
      .filter(({ action }) => isWanted(action))
      .map(({ action, reason }) => ({ finding, action, skipped: reason })),
  ];
}

function missingConsent(action: Action, { allow, instancesGone, unattended }: Permission): string | undefined {
  if (unattended && action.risk === 'disruptive' && !isAllowed(action, allow)) return `needs --allow ${action.action}`;
  if (!action.needsInstanceGone || instancesGone.includes(action.needsInstanceGone)) return undefined;
  return `check in the cloud that the instance is gone, then pass ${overrideFlags(action).map(shellQuote).join(' ')}`;
}

export const OVER_THE_LIMIT = 'over --max-disruptions';

/** Safety rule 6. */
function withinBounds(steps: readonly PlanStep[], permission: Permission): PlanStep[] {
  const planned = new Map<string, number>();
  return steps.map((step) => {
    if (step.skipped || !isDisruption(step.action)) return step;
    const { cluster } = step.finding;
    planned.set(cluster, (planned.get(cluster) ?? 0) + 1);
    return (planned.get(cluster) ?? 0) > permission.disruptionsLeft(cluster)
      ? { ...step, skipped: OVER_THE_LIMIT }
      : step;
  });
}
