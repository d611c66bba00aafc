import { groupOf } from '../../src/model/object.ts';
import { known, unread } from '../../src/model/read.ts';
import { select } from '../../src/sources/query.ts';
import { trim } from '../../src/sources/trim.ts';
import type { Raw } from '../builders/object.ts';
import type { Cluster } from './cluster.ts';
import type { Objects, Store } from './store.ts';

/** What goes wrong between the plugin and the cluster at the moment. */
export interface Conditions {
  forbidden: Set<string>;
  /** By how much the caches lag, and the API servers' clocks are ahead. */
  lagMs: number;
  skewMs: number;
  /** How many of the next writes lose their reply. */
  lostReplies: number;
  isCutOff: boolean;
  isWrongCluster: boolean;
  isWrongAccount: boolean;
}

export interface Hooks {
  /** Before each write, which lets the adversary act between a look and the write that rests on it. */
  beforeWrite(process: Process): void | Promise<void>;
  /** With the target as it is just before. */
  onWrite(process: Process, write: Raw, target: Raw): void;
  afterWrite(process: Process): void;
}

const REQUEST_MS = 40;
/** An idle process looks less often than the real one, which spares the simulation thousands of equal passes. */
const IDLE_MS = 6000;
const NEVER = new Promise<never>(() => {});
const trimmed = new WeakMap<Raw, Raw>();

function asRead(object: Raw) {
  if (!trimmed.has(object)) trimmed.set(object, trim(object, object.apiVersion, object.kind));
  return trimmed.get(object);
}

/** One run of the plugin: the source that it reads and writes, and what its operator was shown. */
export class Process {
  readonly name: string;
  readonly interrupt = new AbortController();
  readonly proposals: Raw[][] = [];
  /** When a live look last read each kind. */
  readonly readAt = new Map<string, number>();
  readonly killed: Promise<'killed'>;
  kill: () => void;
  #isDead = false;
  readonly #cluster: Cluster;
  readonly #conditions: Conditions;
  readonly #hooks: Hooks;

  constructor(name: string, cluster: Cluster, conditions: Conditions, hooks: Hooks) {
    this.name = name;
    this.#cluster = cluster;
    this.#conditions = conditions;
    this.#hooks = hooks;
    this.killed = new Promise((resolve) => {
      this.kill = () => {
        this.#isDead = true;
        resolve('killed');
      };
    });
  }

  /** What the commands take. With `asksCloud`, it is as with --instance-command. */
  setting(request: Raw, asksCloud: boolean) {
    const { clock } = this.#cluster;
    const instances = asksCloud ? { ask: async (question) => this.#askCloud(question) } : undefined;
    const operator = { confirm: async ({ plan }) => this.proposals.push(plan) > 0, progress() {} };
    const source = {
      ...this.#source((store) => this.#live(store)),
      instances,
      cache: () => Object.assign(this.#cache(), { instances }),
    };
    const own = { now: () => clock.now(), after: (ms, fire) => clock.after(ms, () => this.#isDead || fire()) };
    return { source, request: { ...request, signal: this.interrupt.signal }, operator, clock: own } as never;
  }

  #askCloud({ about, witnesses }: Raw) {
    this.readAt.set('instance', this.#cluster.now);
    const stateOf = (providerId: string) => {
      const instance = [...this.#cluster.instances.values()].find((one) => one.providerId === providerId);
      return this.#conditions.isWrongAccount || !instance?.exists ? 'gone' : instance.running ? 'running' : 'off';
    };
    return {
      answers: [...about, ...witnesses].map((providerId) => ({
        providerId,
        state: stateOf(providerId),
        source: 'cloud',
        scope: 'account',
      })),
    };
  }

  #source(apiOf: (store: Store) => Raw) {
    const { management, workload, fleet } = this.#cluster;
    const [toMachines, toNodes] = [apiOf(management), apiOf(workload)];
    return {
      origin: { type: 'live', context: 'simulation', server: 'memory' },
      defaultNamespace: fleet.api.namespace || 'default',
      hasWorkloadFlags: fleet.name === 'gardener',
      management: toMachines,
      workload: async () => known(toNodes),
      close() {},
    };
  }

  #isUnreachable(store: Store) {
    return store === this.#cluster.workload && (this.#conditions.isCutOff || this.#cluster.isApiDown);
  }

  #reader(store: Store, objects: () => Objects) {
    const conditions = this.#conditions;
    return {
      server: store === this.#cluster.management ? 'management' : 'workload',
      now: () => this.#cluster.time(conditions.skewMs),
      kubeletConfig: async () => known({ enableControllerAttachDetach: true }),
      kinds: async (group: string) =>
        known(
          [...objects()].flatMap(([kind, [first]]) =>
            (first ? groupOf(first.apiVersion) === group : group === this.#group) ? kind : [],
          ),
        ),
      list: async (query: Raw) => {
        if (this.#isUnreachable(store)) return unread('unreachable', 'connection refused');
        if (conditions.forbidden.has(query.kind.kind)) return unread('forbidden', 'forbidden');
        if (conditions.isWrongCluster && store !== this.#cluster.management) return known([]);
        const all = objects().get(query.kind.kind) ?? [];
        return known(
          all.length > 0 && groupOf(all[0].apiVersion) === query.kind.group
            ? select(all.map(asRead), query as never)
            : [],
        );
      },
    };
  }

  get #group() {
    return groupOf(
      this.#cluster.fleet.management.find(({ kind }) => kind === 'Machine' || kind === 'NodeClaim').apiVersion,
    );
  }

  #live(store: Store) {
    const reader = this.#reader(store, () => store.objects);
    return {
      ...reader,
      user: async () => 'operator',
      list: async (query: Raw) => {
        // Other kinds answer at once, which keeps the simulation quick and the looks uneven enough.
        if (['Machine', 'NodeClaim', 'Node', 'Pod'].includes(query.kind.kind)) await this.#travel();
        const answer = await reader.list(query);
        if (answer.read) this.readAt.set(query.kind.kind, this.#cluster.now);
        return answer;
      },
      create: async (object: Raw) => {
        if (object.metadata.annotations?.['kubectl-machine/instance'] && !this.#isDead) {
          store.put(object, { quietly: true });
        }
        return { ok: true };
      },
      write: (write: Raw) => this.#write(store, write),
    };
  }

  async #travel() {
    await this.#cluster.clock.sleep(REQUEST_MS);
    if (this.#isDead) await NEVER;
  }

  async #write(store: Store, write: Raw) {
    if (write.dryRun) return { ok: true };
    await this.#hooks.beforeWrite(this);
    await this.#travel();
    const failure = (kind: string) => ({ ok: false, failure: kind, message: kind });
    if (this.#isUnreachable(store)) return failure('uncertain');
    const { kind, name, uid, resourceVersion } = write.target;
    const target = store.get(kind, name);
    if (!target) return failure('gone');
    if (
      target.metadata.uid !== uid ||
      target.metadata.resourceVersion !== (resourceVersion ?? target.metadata.resourceVersion)
    ) {
      return failure('conflict');
    }
    if (write.verb === 'evict' && !this.#cluster.evict(target)) return failure('budget');
    this.#hooks.onWrite(this, write, target);
    if (write.verb === 'delete') store.delete(target);
    const object = write.verb === 'patch' ? asRead(store.patch(target, write.patch)) : undefined;
    this.#hooks.afterWrite(this);
    if (this.#isDead) await NEVER;
    return this.#conditions.lostReplies-- > 0 ? failure('uncertain') : { ok: true, object };
  }

  #cache() {
    const { clock, listeners, management, workload } = this.#cluster;
    const states = new Map([management, workload].map((store) => [store, store.objects]));
    let [wake, isLagging] = [() => {}, false];
    const catchUp = () => {
      if (isLagging) return;
      isLagging = true;
      clock.after(0, () => {
        const seen = [management, workload].map((store) => [store, store.objects] as const);
        isLagging = false;
        clock.after(this.#conditions.lagMs, () => {
          for (const [store, objects] of seen) states.set(store, objects);
          cache.revision++;
          wake();
        });
      });
    };
    listeners.add(catchUp);
    const cache = {
      // Renewals wake nobody, and are never stale.
      ...this.#source((store) =>
        this.#reader(
          store,
          () =>
            ({
              get: (kind) => (kind === 'Lease' ? store.objects : states.get(store)).get(kind),
              [Symbol.iterator]: () => store.objects.entries(),
            }) as never,
        ),
      ),
      revision: 0,
      changedSince: (revision: number) =>
        new Promise<void>((resolve) => {
          if (revision !== cache.revision) return resolve();
          const cancel = clock.after(IDLE_MS, resolve);
          wake = () => (cancel(), resolve());
        }),
      close: () => listeners.delete(catchUp),
    };
    return cache;
  }
}
