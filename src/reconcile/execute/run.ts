import type { Cluster } from '../../model/cluster.ts';
import type { CommandLine } from '../../model/command-line.ts';
import type { ObjectRef } from '../../model/object.ts';
import type { Operator, Proposal } from '../../model/progress.ts';
import type { Note, Result } from '../../model/report.ts';
import type { Request, Selection, WriteOptions } from '../../model/request.ts';
import type { CachedSource, LiveSource } from '../../sources/source.ts';
import { Deadline, Stopped } from '../deadline.ts';
import { follow } from '../follow.ts';
import { commandLineOf, type Survey, type SurveyOptions, survey } from '../survey.ts';

/** Enough of a cluster to find it again. */
export type ClusterKey = Pick<Cluster, 'id' | 'namespace'> & { readonly dialect: { readonly name: string } };

/** One command that writes: its clusters, its time limit, and what it has done so far. */
export class Run<Options extends WriteOptions = WriteOptions> {
  readonly source: LiveSource;
  readonly cache: CachedSource;
  readonly request: Request;
  readonly options: Options;
  readonly operator: Operator;
  readonly commands: CommandLine;
  readonly deadline: Deadline;
  readonly results: Result[] = [];
  readonly notes: Note[] = [];
  readonly #waits = new Map<string, string>();
  #prompts: Promise<unknown> = Promise.resolve();

  constructor(source: LiveSource, request: Request, options: Options, operator: Operator) {
    this.source = source;
    this.cache = source.cache();
    this.request = request;
    this.options = options;
    this.operator = operator;
    this.commands = commandLineOf(source, request);
    this.deadline = new Deadline(request.signal, options.timeoutMs);
  }

  /** Asks the API servers. Anything that cannot be undone rests on this, never on the cache. */
  look(selection: Selection, options?: SurveyOptions): Promise<Survey> {
    return this.deadline.within(() => survey(this.source, { ...this.request, selection }, options));
  }

  /** Surveys the cache after each change, until `probe` returns something. */
  until<T>(
    selection: Selection,
    probe: (seen: Survey) => T | undefined | Promise<T | undefined>,
    options?: SurveyOptions,
  ): Promise<T> {
    return follow(this.cache, this.deadline, async () =>
      probe(await survey(this.cache, { ...this.request, selection }, options)),
    );
  }

  /** Stops the command unless the operator agrees. Parallel deletions ask one at a time. */
  async confirm(proposal: Omit<Proposal, 'origin'>): Promise<void> {
    const ask = () => this.deadline.paused(() => this.operator.confirm({ ...proposal, origin: this.source.origin }));
    const answer = this.#prompts.then(ask);
    this.#prompts = answer.catch(() => {});
    if (!(await answer)) throw new Stopped('declined');
  }

  close(): void {
    this.deadline.end();
    this.cache.close();
  }

  milestone(subject: ObjectRef, text: string): void {
    this.#waits.delete(subject.name);
    this.operator.progress({ type: 'milestone', subject: subject.name, text });
  }

  /** Returns what a probe of `until` returns while it waits. */
  waiting(subject: ObjectRef, step: string, text: string, items: readonly string[] = []): undefined {
    this.#waits.set(subject.name, [`${step}, ${text}.`, ...items.slice(0, 5)].join(' '));
    this.operator.progress({ type: 'waiting', subject: subject.name, step, text, items });
  }

  lastWait(subject: ObjectRef): string | undefined {
    return this.#waits.get(subject.name);
  }

  note(text: string, command?: string): void {
    if (!this.notes.some((note) => note.text === text)) this.notes.push({ text, command });
  }
}

/** The least that must be read to judge this subject again: one Machine, or else its whole cluster. */
export function selectionFor(cluster: ClusterKey, subject?: ObjectRef): Selection {
  const isMachine = subject?.kind === 'Machine';
  return {
    names: isMachine ? [`machine/${subject.name}`] : [],
    namespace: cluster.namespace,
    allNamespaces: false,
    labels: undefined,
    clusterNames: isMachine ? [] : [cluster.id],
    dialect: cluster.dialect.name,
    ignoreNotFound: true,
    checks: [],
  };
}
