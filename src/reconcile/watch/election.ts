import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lease } from '../../model/builtin-objects.ts';
import { KINDS } from '../../model/kinds.ts';
import { refTo } from '../../model/object.ts';
import type { Reader } from '../../model/reader.ts';
import { SECOND } from '../../model/time.ts';
import type { Election } from '../../model/watch.ts';
import type { Writer } from '../../model/write.ts';

/** As in client-go: with a 15 s Lease, renew every 2 s and give up after 10. */
const RENEW_SHARE = 2 / 15;
const TERM_SHARE = 10 / 15;

/** Leader election on a Lease. It times others by its own clock only, so clocks that disagree do no harm. */
export class Elector {
  readonly #api: Reader & Writer;
  readonly #lease: { readonly namespace: string; readonly name: string };
  readonly #leaseMs: number;
  readonly #log: (line: string) => void;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  #term: AbortController | undefined;
  #termTimer: NodeJS.Timeout | undefined;
  #observed = { version: '', at: 0 };
  #problem = '';

  constructor(api: Reader & Writer, { name, leaseMs }: Election, namespace: string, log: (line: string) => void) {
    this.#api = api;
    this.#lease = { namespace, name };
    this.#leaseMs = leaseMs;
    this.#log = log;
  }

  /** Undefined unless leading. It aborts well before another replica may take over, even if a renewal hangs. */
  get term(): AbortSignal | undefined {
    return this.#term?.signal;
  }

  async campaign(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      const startedAt = performance.now();
      const isHeld = await this.#tryToHold();
      if (isHeld && !stop.aborted) this.#lead(startedAt + this.#leaseMs * TERM_SHARE - performance.now());
      await sleep(this.#leaseMs * RENEW_SHARE, undefined, { signal: stop }).catch(() => {});
    }
  }

  /** Hands the Lease back, so that the next replica need not wait for it to run out. */
  async resign(): Promise<void> {
    const wasLeading = this.#term !== undefined;
    this.#stepDown();
    const lease = wasLeading ? await this.#read() : undefined;
    if (!lease || lease.spec?.holderIdentity !== this.#identity) return;
    await this.#api.write({ verb: 'patch', target: refTo(lease), patch: { spec: { holderIdentity: '' } } });
  }

  #lead(forMs: number): void {
    if (forMs <= 0) return;
    if (!this.#term) this.#log(`leading, as ${this.#identity}`);
    this.#term ??= new AbortController();
    clearTimeout(this.#termTimer);
    this.#termTimer = setTimeout(() => this.#stepDown(), forMs);
  }

  #stepDown(): void {
    clearTimeout(this.#termTimer);
    if (this.#term) this.#log('no longer leading');
    this.#term?.abort();
    this.#term = undefined;
  }

  async #tryToHold(): Promise<boolean> {
    const lease = await this.#read();
    if (lease === false) return false;
    const { holderIdentity: holder, leaseDurationSeconds = 0 } = lease?.spec ?? {};
    const version = lease?.metadata.resourceVersion ?? '';
    if (version !== this.#observed.version) this.#observed = { version, at: performance.now() };
    if (holder && holder !== this.#identity) {
      this.#stepDown();
      if (performance.now() < this.#observed.at + leaseDurationSeconds * SECOND) return false;
    }
    const now = new Date(this.#api.now()).toISOString().replace('Z', '000Z');
    const spec = {
      holderIdentity: this.#identity,
      leaseDurationSeconds: Math.ceil(this.#leaseMs / SECOND),
      renewTime: now,
      ...(holder !== this.#identity && { acquireTime: now }),
    };
    const created: Lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: this.#lease, spec };
    const reply = await (lease
      ? this.#api.write({ verb: 'patch', target: refTo(lease), patch: { spec } })
      : this.#api.create(created));
    this.#complain(reply.ok || reply.failure === 'conflict' ? '' : reply.message);
    return reply.ok;
  }

  /** False when it could not be read. */
  async #read(): Promise<Lease | undefined | false> {
    const leases = await this.#api.list<Lease>({ kind: KINDS.lease, ...this.#lease });
    if (!leases.read) this.#complain(leases.reason);
    return leases.read && leases.value[0];
  }

  #complain(problem: string): void {
    if (problem && problem !== this.#problem) {
      this.#log(`Lease ${this.#lease.namespace}/${this.#lease.name}: ${problem}`);
    }
    this.#problem = problem;
  }
}
