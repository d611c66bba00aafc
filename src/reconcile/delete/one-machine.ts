import type { Action } from '../../model/action.ts';
import type { App } from '../../model/builtin-objects.ts';
import type { BlindSpot } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { guardOn, hasPreDrainHooks, isGone } from '../../model/machine.ts';
import { writeRecord } from '../../model/records.ts';
import type { Preflight, Result } from '../../model/report.ts';
import type { DeleteOptions } from '../../model/request.ts';
import { releaseGuard } from '../../policy/actions/machine.ts';
import { drain } from '../../policy/actions/pod.ts';
import { addGuard, cordon, deleteMachine, markNode } from '../../policy/actions/stages.ts';
import type { PreflightOptions } from '../../policy/preflight/item.ts';
import { mayLeaveUndrained, preflight } from '../../policy/preflight/preflight.ts';
import { drainState, isInstanceGoing, leavesDrainToController } from '../../policy/progress.ts';
import { Stopped } from '../deadline.ts';
import { resultOf } from '../execute/executor.ts';
import { Run } from '../execute/run.ts';
import { followController, MILESTONES } from './controller.ts';
import { drainNode, isDrained } from './drain.ts';
import { rehearseEvictions } from './rehearsal.ts';
import { nodesOf, type Remains } from './remains.ts';
import { sweep } from './sweep.ts';
import { lookAt, type Sighting, stage, type Target } from './target.ts';

const CLEANUP_MS = 3000;

/** The drain, or the deletion, of one Machine. Deleting cannot be undone, so all that can fail comes first. */
export class Removal {
  readonly preflight: Preflight;
  readonly disturbed = new Map<string, App>();
  readonly #run: Run<DeleteOptions>;
  readonly #options: PreflightOptions;
  readonly #first: Sighting;
  readonly #target: Target;
  #remains: Remains;

  static async prepare(
    run: Run<DeleteOptions>,
    target: Target,
    options: PreflightOptions,
  ): Promise<Removal | undefined> {
    const sighting = await lookAt(run, target, { focus: 'all' });
    if (sighting === 'gone') return undefined;
    const { cluster, machine, host } = sighting;
    const willEvict =
      host && !isInstanceGoing(machine) && !leavesDrainToController(machine) && !mayLeaveUndrained(machine, options);
    const answers = willEvict ? await rehearseEvictions(run, host) : [];
    return new Removal(run, options, sighting, preflight(cluster, machine, options, answers));
  }

  private constructor(run: Run<DeleteOptions>, options: PreflightOptions, first: Sighting, result: Preflight) {
    this.#run = run;
    this.#options = options;
    this.#first = first;
    this.preflight = result;
    this.#target = { cluster: first.cluster, machine: first.machine.ref, node: first.host?.node.ref };
    this.#remains = {
      cluster: first.cluster,
      machine: first.machine.ref,
      providerId: undefined,
      dependents: [],
      nodesAt: nodesOf(first.cluster),
    };
    this.#remember(first);
  }

  get target(): Target {
    return this.#target;
  }

  /** The writes that the operator agrees to. The bookkeeping between them is left out. */
  plan(): Result[] {
    const { cluster, machine, host } = this.#first;
    const drains = host && this.#drainsHere() && !isInstanceGoing(machine);
    const deletes = this.#options.intent === 'delete';
    const actions: Action[] = present([
      drains && cordon(host),
      drains && drainState(host) !== 'done' && drain(host.node),
      deletes && !machine.deletion && leavesDrainToController(this.#first.machine) && addGuard(cluster, machine),
      deletes && deleteMachine(machine),
    ]);
    const [outcome, reason] = this.preflight.passed
      ? (['planned'] as const)
      : (['skipped', 'the preflight refused'] as const);
    return actions.map((action) =>
      resultOf({ cluster, machine, subject: machine.ref, action }, outcome, this.#run.source.management.server, reason),
    );
  }

  question(): string {
    if (this.#options.intent === 'drain') return 'Drain it?';
    if (this.#first.machine.deletion) return 'It is being deleted already. See that through?';
    return this.#first.host && this.#drainsHere()
      ? 'Drain, then delete? Reversible until the delete step.'
      : 'Delete it? There is no way back.';
  }

  async drain(): Promise<void> {
    if (this.#first.host) await drainNode(this.#run, this.#target, this.disturbed);
  }

  async delete(): Promise<BlindSpot | undefined> {
    const [run, target] = [this.#run, this.#target];
    if (!this.#first.machine.deletion) {
      if (this.#drainsHere()) await this.drain();
      await stage(run, target, ({ host }) => host && markNode(host));
      await this.#deleteBehindGuard();
    }
    await followController(run, {
      target,
      leavesDrainToController: leavesDrainToController(this.#first.machine),
      disturbed: this.disturbed,
      remember: (sighting) => this.#remember(sighting),
    });
    return sweep(run, this.#remains);
  }

  #drainsHere(): boolean {
    const { intent } = this.#options;
    return (
      intent === 'drain' ||
      !(leavesDrainToController(this.#first.machine) || mayLeaveUndrained(this.#first.machine, this.#options))
    );
  }

  async #deleteBehindGuard(): Promise<void> {
    const [run, target] = [this.#run, this.#target];
    const { cluster } = this.#first;
    const eventAnnotations = writeRecord('instance', {
      cluster: cluster.id,
      dialect: cluster.dialect.name,
      providerId: this.#remains.providerId ?? '',
      node: target.node?.name ?? '',
    });
    try {
      if (leavesDrainToController(this.#first.machine)) {
        const guard = ({ cluster, machine }: Sighting) => (machine.deletion ? undefined : addGuard(cluster, machine));
        await stage(run, target, guard, { milestone: MILESTONES['add-guard'] });
      }
      const options = { focus: 'all', milestone: 'Machine deleted (no way back)', eventAnnotations } as const;
      await stage(run, target, (sighting) => this.#lastLook(sighting), options);
    } catch (error) {
      await this.#withdrawGuard();
      throw error;
    }
  }

  /** The preflight once more, on what the cluster says now. */
  #lastLook(sighting: Sighting): Action | undefined {
    const { cluster, machine, host } = sighting;
    if (machine.deletion) return undefined;
    const refusal = preflight(cluster, machine, { ...this.#options, afterEvictions: true }).items.find(
      ({ verdict }) => verdict === 'stop',
    );
    if (refusal) throw new Stopped('refused', `A last look refused the deletion: ${refusal.text}`);
    if (host && this.#drainsHere() && !isDrained(this.#run, this.#target, host)) {
      throw new Stopped('failed', `Node ${host.node.name} is not drained any more, or was not there at the preflight.`);
    }
    if (this.#drainsHere() && hasPreDrainHooks(machine)) {
      throw new Stopped('failed', 'A pre-drain hook has been added since the preflight.');
    }
    return deleteMachine(machine);
  }

  /** Has a little time of its own, since it often runs because the command's has run out. */
  async #withdrawGuard(): Promise<void> {
    if (!leavesDrainToController(this.#first.machine)) return;
    const { source, request, options, operator, results } = this.#run;
    const cleanup = new Run(
      source,
      { ...request, signal: new AbortController().signal },
      { ...options, timeoutMs: CLEANUP_MS },
      operator,
    );
    const release = ({ cluster, machine }: Sighting) => {
      const guard = machine.deletion ? undefined : guardOn(machine);
      return guard && releaseGuard(cluster, machine, guard);
    };
    await stage(cleanup, { ...this.#target, node: undefined }, release, { milestone: 'guard withdrawn' }).catch(() =>
      this.#run.note(
        'The guard hook may be left on the Machine.',
        cleanup.commands.plugin('repair', this.#first.cluster, this.#target.machine),
      ),
    );
    results.push(...cleanup.results);
  }

  #remember({ cluster, machine, host }: Sighting): void {
    const isOwn = cluster.links.of(machine)?.relation !== 'likely';
    this.#remains = {
      ...this.#remains,
      providerId: machine.providerId ?? (isOwn ? host?.node.providerId : undefined) ?? this.#remains.providerId,
      dependents: machine.dependents.filter((dependent) => !isGone(dependent)).map(({ ref }) => ref),
      nodesAt: cluster.workload.read ? nodesOf(cluster) : this.#remains.nodesAt,
    };
  }
}
