import type { Action } from '../../model/action.ts';
import type { App } from '../../model/builtin-objects.ts';
import { present } from '../../model/collections.ts';
import type { CheckName } from '../../model/finding.ts';
import { type DeletingMachine, hasPreDrainHooks, isDeleting, isGone } from '../../model/machine.ts';
import { keyOf } from '../../model/object.ts';
import type { DeleteOptions } from '../../model/request.ts';
import { SECOND } from '../../model/time.ts';
import { nextWrite } from '../../policy/deletion-writes.ts';
import { actionId, type Permission, planRepairs } from '../../policy/plan.ts';
import { mayLeaveUndrained } from '../../policy/preflight/preflight.ts';
import { currentStep, drainState, isInstanceGoing, wasDrainPassedOver } from '../../policy/progress.ts';
import { vetoOf } from '../../policy/safety.ts';
import { waitOf } from '../../policy/timeline.ts';
import { applyStep, intentOf } from '../execute/apply-plan.ts';
import { type Run, selectionFor } from '../execute/run.ts';
import { drainNode, maySkipDetach } from './drain.ts';
import { lookAt, type Sighting, sight, stage, type Target } from './target.ts';

/** How long the controller gets to notice something by itself before it is nudged. */
const IDLE_MS = 2 * SECOND;
/** A step that is younger than this is just taking its time, and is not described as stuck. */
const USUAL_STEP_MS = 5 * SECOND;
/** The checks whose safe actions move a deletion along. */
const HELPFUL: readonly CheckName[] = ['lost-watch', 'drain-repeated', 'deletion-stuck'];

export interface Following {
  readonly target: Target;
  /** The controller drains, because hooks' owners have to act first. */
  readonly leavesDrainToController: boolean;
  readonly disturbed: Map<string, App>;
  /** Gets every sighting, so that the sweep knows what the Machine had. */
  remember(sighting: Sighting): void;
}

/** Follows a deleting Machine until it is gone, and makes each write that its next step is waiting for. */
export async function followController(run: Run<DeleteOptions>, following: Following): Promise<void> {
  const { target } = following;
  const escort = new Escort(run, following);
  const selection = selectionFor(target.cluster, target.machine);
  const options = { repaired: new Set([keyOf(target.machine)]) };
  await run.until(
    selection,
    async (seen) => {
      const sighting = sight(seen, target);
      if (sighting === 'unknown') return undefined;
      if (sighting === 'gone') return (await lookAt(run, target)) === 'gone' || undefined;
      following.remember(sighting);
      if (isDeleting(sighting.machine)) await escort.help(sighting, sighting.machine);
      return undefined;
    },
    options,
  );
  escort.announceGone();
  run.milestone(target.machine, 'Machine gone');
}

/** Walks beside the controller, and remembers what has been tried and said. */
class Escort {
  readonly #run: Run<DeleteOptions>;
  readonly #following: Following;
  /** When each action may be tried, or tried again. The cache lags behind a write, and would ask for it twice. */
  readonly #notBefore = new Map<string, number>();
  readonly #awaited = new Map<string, string>();

  constructor(run: Run<DeleteOptions>, following: Following) {
    this.#run = run;
    this.#following = following;
  }

  async help(sighting: Sighting, machine: DeletingMachine): Promise<void> {
    const [run, { target, disturbed }] = [this.#run, this.#following];
    const due = this.#nextWrite(sighting);
    const veto = due && vetoOf(sighting.cluster, machine, due);
    this.#report(sighting, machine, veto && `${due.description}: ${veto}`);
    if (due && !veto && this.#isDue(due, 0)) {
      await stage(run, target, (fresh) => this.#nextWrite(fresh), {
        milestone: MILESTONES[due.action],
        mayBeRefused: true,
      });
    } else if (this.#shouldDrain(sighting, machine)) {
      await drainNode(run, target, disturbed);
    } else {
      await this.#repair(sighting);
    }
  }

  announceGone(): void {
    for (const name of this.#awaited.values()) this.#run.milestone(this.#following.target.machine, `${name} gone`);
  }

  #nextWrite({ cluster, machine }: Sighting): Action | undefined {
    const [{ allow }, { target }] = [this.#run.options, this.#following];
    const waivers = {
      drain: mayLeaveUndrained(machine, { intent: 'delete', allow }),
      detach: maySkipDetach(this.#run, target),
    };
    const next = isDeleting(machine) ? nextWrite(cluster, machine, waivers) : undefined;
    // The end of the deletion is what verifies these.
    return next && { ...next, doneWhen: 'written' };
  }

  #shouldDrain({ cluster, host }: Sighting, machine: DeletingMachine): boolean {
    if (!host || isInstanceGoing(machine) || hasPreDrainHooks(machine)) return false;
    if (mayLeaveUndrained(machine, { intent: 'delete', allow: this.#run.options.allow })) return false;
    const state = drainState(host);
    const isLeftToController = this.#following.leavesDrainToController && !wasDrainPassedOver(host);
    // The controller skips the detach wait on a dead Node, and the guard would then wait for pods that never end.
    const needsOverride =
      state === 'volumes' && host.node.ready === 'Unknown' && currentStep(cluster, machine) === 'detach';
    return (
      (state === 'pods' && !isLeftToController) || (needsOverride && !maySkipDetach(this.#run, this.#following.target))
    );
  }

  /** What `repair` would do about this Machine: the nudges, and whatever `--allow` names. */
  async #repair({ seen }: Sighting): Promise<void> {
    const run = this.#run;
    const permission: Permission = { ...run.options, named: true, unattended: false, disruptionsLeft: () => Infinity };
    const plan = planRepairs(seen.findings, seen.waits, permission).filter(
      ({ finding, action, skipped }) =>
        !skipped &&
        finding.subject.uid === this.#following.target.machine.uid &&
        (action.risk === 'dangerous'
          ? !action.action.startsWith('skip-') && action.action !== 'delete-node'
          : action.risk === 'safe' && HELPFUL.includes(finding.check)),
    );
    for (const step of plan.filter(({ action }) => this.#isDue(action, IDLE_MS))) {
      const intent = intentOf(seen.fleet.clusters, step);
      await applyStep(run, intent, permission, new Set([keyOf(intent.subject)]));
    }
  }

  #isDue(action: Action, delayMs: number): boolean {
    const notBefore = this.#notBefore.get(actionId(action)) ?? performance.now() + delayMs;
    const isDue = performance.now() >= notBefore;
    this.#notBefore.set(actionId(action), isDue ? performance.now() + IDLE_MS : notBefore);
    return isDue;
  }

  #report({ cluster, seen }: Sighting, machine: DeletingMachine, withheld: string | undefined): void {
    const run = this.#run;
    for (const dependent of machine.dependents) {
      const key = keyOf(dependent.ref);
      if (!isGone(dependent)) this.#awaited.set(key, dependent.ref.kind);
      else if (this.#awaited.delete(key)) run.milestone(machine.ref, `${dependent.ref.kind} gone`);
    }
    const causes = [...seen.findings, ...seen.waits]
      .filter(
        ({ check, since }) =>
          check === 'hook-pending' || (check !== 'deletion-stuck' && cluster.now > since + USUAL_STEP_MS),
      )
      .map(({ summary }) => summary);
    run.waiting(
      machine.ref,
      currentStep(cluster, machine) === 'unreported' ? 'deleting' : (waitOf(cluster, machine) ?? 'deleting'),
      'waiting for the controller',
      present([...causes, withheld]),
    );
  }
}

export const MILESTONES: Readonly<Partial<Record<Action['action'], string>>> = {
  'add-guard': 'guard added: the instance stays until its volumes are detached',
  'mark-drained': 'controller told that drain and detach are done',
  'skip-drain': 'controller told to skip the drain',
  'skip-detach': 'controller told to skip the detach',
  'release-guard': 'guard released',
};
