import { createReadStream, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Raw } from '../../builders/object.ts';

export interface AuditedRequest {
  /** The API server's name, such as `management`. */
  server: string;
  /** get, list, watch, create, update, patch or delete */
  verb: string;
  /** Such as `nodes` or `pods/eviction`; empty for discovery. */
  resource: string;
  namespace?: string;
  name?: string;
  uri: string;
  user: string;
  dryRun: boolean;
  /** Absent while the request is open. */
  code?: number;
  /** What a write sent. */
  body?: Raw;
  receivedAt: string;
}

export const WRITE_VERBS = ['create', 'update', 'patch', 'delete', 'deletecollection'];

export const auditPolicy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  rules: [
    { level: 'None', users: ['lab', 'system:apiserver'] },
    { level: 'Request', verbs: WRITE_VERBS },
    { level: 'Metadata' },
  ],
};

/** The plugin's requests to one API server. */
export class AuditLog {
  readonly #server: string;
  readonly #path: string;
  #start = 0;
  #since = '';

  constructor(server: string, path: string) {
    this.#server = server;
    this.#path = path;
  }

  forget() {
    this.#start = statSync(this.#path).size;
    this.#since = new Date().toISOString().replace('Z', '000Z');
  }

  /** A request is logged before it is served, so none is missed; its outcome can lag the reply by a moment. */
  async requests(): Promise<AuditedRequest[]> {
    for (let attempt = 0; ; attempt++) {
      const requests = await this.#read();
      if (attempt === 40 || requests.every(({ verb, code }) => code || verb === 'watch')) return requests;
      await sleep(25);
    }
  }

  async #read() {
    const completeLines = (await text(createReadStream(this.#path, { start: this.#start }))).split('\n').slice(0, -1);
    const events = completeLines
      .filter((line) => line.startsWith('{"kind":"Event"') && line.includes('"userAgent":"kubectl-machine'))
      .map((line) => JSON.parse(line))
      .filter((event) => event.requestReceivedTimestamp >= this.#since);
    const lastStages = new Map(events.map((event) => [event.auditID, event]));
    return [...lastStages.values()].map(({ objectRef = {}, ...event }) => ({
      server: this.#server,
      verb: event.verb,
      resource: [objectRef.resource, objectRef.subresource].filter(Boolean).join('/'),
      namespace: objectRef.namespace,
      name: objectRef.name,
      uri: event.requestURI,
      user: (event.impersonatedUser ?? event.user).username,
      dryRun: Boolean(
        event.requestURI.includes('dryRun=') || (event.requestObject?.deleteOptions ?? event.requestObject)?.dryRun,
      ),
      code: event.responseStatus?.code,
      body: event.requestObject,
      receivedAt: event.requestReceivedTimestamp,
    }));
  }
}
