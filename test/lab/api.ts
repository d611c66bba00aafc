import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Raw } from '../builders/object.ts';

export interface Connection {
  url: string;
  /** PEM */
  ca: string;
  token: string;
}

export class ApiError extends Error {
  readonly code: number;
  readonly status: Raw;

  constructor(code: number, status: Raw, call: string) {
    super(`${call}: ${code} ${status.message ?? ''}`);
    this.code = code;
    this.status = status;
  }
}

/** For `.catch()`: turns the given HTTP statuses into `undefined`. */
export const ignore =
  (...codes: number[]) =>
  (error: unknown) => {
    if (!(error instanceof ApiError && codes.includes(error.code))) throw error;
    return undefined;
  };

export function pluralOf(kind: string) {
  return kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie').concat('s');
}

export function collectionPath(apiVersion: string, kind: string, namespace?: string) {
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  return `${root}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${pluralOf(kind)}`;
}

export function pathOf({ apiVersion, kind, metadata }: Raw) {
  return `${collectionPath(apiVersion, kind, metadata.namespace)}/${metadata.name}`;
}

/** A small REST client. Any object with apiVersion, kind and metadata names its own path, a built one included. */
export class Api {
  readonly connection: Connection;
  readonly #agent: Agent;

  constructor(connection: Connection) {
    this.connection = connection;
    this.#agent = new Agent({ ca: connection.ca, keepAlive: true });
  }

  /** Resolves to `undefined` when there is no such object. */
  get(object: Raw): Promise<Raw | undefined> {
    return this.request('GET', pathOf(object)).catch(ignore(404));
  }

  async list(apiVersion: string, kind: string, query: Record<string, string> = {}): Promise<Raw[]> {
    const { namespace, ...selectors } = query;
    const path = `${collectionPath(apiVersion, kind, namespace)}?${new URLSearchParams(selectors).toString()}`;
    return (await this.request('GET', path)).items.map((item) => ({ apiVersion, kind, ...item }));
  }

  /** Creates the object, then writes its status if the server dropped that. Unknown fields are an error. */
  async create(object: Raw): Promise<Raw> {
    const { uid, resourceVersion, creationTimestamp, deletionTimestamp, ...metadata } = object.metadata;
    const path = `${collectionPath(object.apiVersion, object.kind, metadata.namespace)}?fieldValidation=Strict`;
    const created = await this.request('POST', path, { ...object, metadata });
    if (!object.status) return created;
    return (await this.patchStatus(created, object.status).catch(ignore(404))) ?? created;
  }

  /** Server-side apply: creates or updates. */
  apply(object: Raw): Promise<Raw> {
    const { uid, resourceVersion, creationTimestamp, ...metadata } = object.metadata;
    const path = `${pathOf(object)}?fieldManager=lab&force=true`;
    return this.request('PATCH', path, { ...object, metadata }, 'application/apply-patch+yaml');
  }

  /** A JSON merge patch: `null` removes a key, and lists are replaced. */
  patch(object: Raw, patch: object): Promise<Raw> {
    return this.request('PATCH', `${pathOf(object)}?fieldValidation=Strict`, patch);
  }

  patchStatus(object: Raw, status: object): Promise<Raw> {
    return this.request('PATCH', `${pathOf(object)}/status?fieldValidation=Strict`, { status });
  }

  annotate(object: Raw, annotations: Record<string, string | null>) {
    return this.patch(object, { metadata: { annotations } });
  }

  /** Starts the deletion; an object that is gone already is no error. */
  async delete(object: Raw, options: object = {}) {
    await this.request('DELETE', pathOf(object), options).catch(ignore(404));
  }

  /** Patches from the object's latest state, again if that changes meanwhile. `change` returns nothing to leave it. */
  async update(object: Raw, change: (latest: Raw) => Raw | undefined, subresource = ''): Promise<Raw | undefined> {
    for (;;) {
      const latest = await this.get(object);
      const patch = latest && change(latest);
      if (!patch) return latest;
      const metadata = { ...patch.metadata, resourceVersion: latest.metadata.resourceVersion };
      const path = `${pathOf(object)}${subresource}?fieldValidation=Strict`;
      const updated = await this.request('PATCH', path, { ...patch, metadata }).catch(ignore(404, 409));
      if (updated) return updated;
    }
  }

  removeFinalizer(object: Raw, finalizer: string) {
    return this.update(object, ({ metadata: { finalizers = [] } }) =>
      finalizers.includes(finalizer)
        ? { metadata: { finalizers: finalizers.filter((f) => f !== finalizer) } }
        : undefined,
    );
  }

  async request(method: string, path: string, body?: object, contentType?: string): Promise<Raw> {
    for (let attempt = 0; ; attempt++) {
      const response = await this.open(method, path, { body, contentType });
      const answer = await text(response);
      const parsed = response.headers['content-type']?.includes('json') ? JSON.parse(answer) : { message: answer };
      const code = response.statusCode ?? 0;
      if (code < 300) return parsed;
      const cacheIsWarmingUp = code === 429 && method === 'GET' && attempt < 200;
      if (!cacheIsWarmingUp) throw new ApiError(code, parsed, `${method} ${path}`);
      await sleep(25);
    }
  }

  /** The response as a stream, whatever its status. */
  open(method: string, path: string, options: { body?: object; contentType?: string; signal?: AbortSignal } = {}) {
    const payload = options.body ? JSON.stringify(options.body) : '';
    const headers = {
      authorization: `Bearer ${this.connection.token}`,
      'user-agent': 'lab',
      'content-type': options.contentType ?? `application/${method === 'PATCH' ? 'merge-patch+json' : 'json'}`,
      'content-length': Buffer.byteLength(payload),
    };
    return new Promise<IncomingMessage>((resolve, reject) => {
      request(this.connection.url + path, { method, headers, agent: this.#agent, signal: options.signal }, resolve)
        .on('error', reject)
        .end(payload);
    });
  }

  /** Drops the open connections. The client can still be used. */
  disconnect() {
    this.#agent.destroy();
  }
}
