import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { groupBy } from '../model/collections.ts';
import type { Answer, InstanceOptions, InstanceQuestion, InstanceReply, InstanceSource } from '../model/instance.ts';
import type { Reader } from '../model/reader.ts';
import { describeAll, listAllTagged } from './batch.ts';
import { programRunner, type Run, type RunOptions } from './program.ts';
import { type NoRoute, type Route, routerFor } from './router.ts';
import { unknown } from './status.ts';
import { taggedLike } from './tagged.ts';

/** More than one, since a witness can die too, and a cluster can span accounts. */
const WITNESSES_IN_A_SCOPE = 5;
const MOST_PROGRAMS = 4;
/** How long a round waits for the questions of other clusters. */
const GATHER_MS = 20;

interface Round {
  readonly questions: InstanceQuestion[];
  readonly replies: Promise<InstanceReply[]>;
}

/** Asks the operator's own programs. The questions of all clusters share their calls. */
export class Clouds implements InstanceSource {
  readonly #route: (providerId: string) => Route | NoRoute;
  readonly #run: Run;
  readonly #closed = new AbortController();
  /** The round that has not started yet. A question never joins one that has, whose answers could predate it. */
  #next: Round | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(options: InstanceOptions & Omit<RunOptions, 'signal'>) {
    const [run, limit] = [programRunner({ ...options, signal: this.#closed.signal }), pLimit(MOST_PROGRAMS)];
    setMaxListeners(0, this.#closed.signal);
    this.#route = routerFor(options);
    this.#run = (call) => limit(() => run(call));
  }

  async ask(question: InstanceQuestion, management: Reader): Promise<InstanceReply> {
    this.#next ??= this.#openRound(management);
    const { questions, replies } = this.#next;
    const index = questions.push(question) - 1;
    return (await replies)[index] ?? { answers: [] };
  }

  close(): void {
    this.#closed.abort();
  }

  #openRound(management: Reader): Round {
    const questions: InstanceQuestion[] = [];
    const replies = Promise.all([this.#last, sleep(GATHER_MS)]).then(() => {
      this.#next = undefined;
      return this.#answer(questions, management);
    });
    this.#last = replies;
    return { questions, replies };
  }

  async #answer(questions: readonly InstanceQuestion[], management: Reader): Promise<InstanceReply[]> {
    const plans = questions.map((question) => this.#plan(question));
    const tools = { run: this.#run, management };
    const [statuses, lists] = await Promise.all([
      describeAll(
        plans.flatMap(({ asked }) => asked.filter(isRoute)),
        tools,
      ),
      listAllTagged(
        plans.flatMap(({ ready, listTagged }) => (listTagged ? ready : [])),
        tools,
      ),
    ]);
    return plans.map(({ asked, ready, listTagged }) => {
      const answers = asked.map((route): Answer => {
        const { providerId } = route;
        if (!isRoute(route)) return { providerId, source: route.source, scope: '', ...unknown(route.reason) };
        const status = statuses.get(providerId) ?? unknown('it was not asked about');
        return { providerId, source: route.cloud.source, scope: route.scope, ...status };
      });
      return { answers, tagged: listTagged ? taggedLike(ready, lists, answers) : undefined };
    });
  }

  #plan({ about, witnesses, listTagged }: InstanceQuestion) {
    const [subjects, ready] = [about.map(this.#route), witnesses.map(this.#route).filter(isRoute)];
    const scopes = new Set(subjects.filter(isRoute).map(scopeKey));
    const called = [...groupBy(ready, scopeKey)].flatMap(([scope, routes]) =>
      scopes.has(scope) || (listTagged && routes[0]?.cloud.listTagged) ? routes.slice(0, WITNESSES_IN_A_SCOPE) : [],
    );
    return { asked: [...subjects, ...called], ready, listTagged };
  }
}

function isRoute(route: Route | NoRoute): route is Route {
  return route.cloud !== undefined;
}

function scopeKey({ cloud, scope }: Route): string {
  return `${cloud.source} ${scope}`;
}
