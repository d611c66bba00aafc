import type { Client } from '../../kube/client.ts';
import { apiVersionOf, Discovery, pathOf, type Resource } from '../../kube/discovery.ts';
import { isNotFound, StatusError } from '../../kube/errors.ts';
import { parseJson } from '../../kube/json.ts';
import { type Collection, listAll } from '../../kube/list.ts';
import { narrowed } from '../../kube/protobuf.ts';
import { NODE } from '../../kube/protobuf-messages.ts';
import type { HttpRequest } from '../../kube/transport.ts';
import { present } from '../../model/collections.ts';
import { KINDS, type Kind, kindOf, resourceName } from '../../model/kinds.ts';
import { type KubeObject, type ObjectRef, refTo } from '../../model/object.ts';
import { known, type Read } from '../../model/read.ts';
import type { Query, Reader, SecretKey } from '../../model/reader.ts';
import { PLUGIN_NAME } from '../../model/records.ts';
import { keep, text } from '../../model/shape.ts';
import {
  SUBRESOURCES,
  type Subresource,
  type SubresourceOptions,
  type SubresourceReply,
} from '../../model/subresource.ts';
import type { Write, WriteReply, Writer } from '../../model/write.ts';
import { select } from '../query.ts';
import { declaredNames, trim } from '../trim.ts';
import { type Rule, scopeOf, toFailedWrite, toUnread } from './failures.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';

/** Most of a Node is its list of images, which protobuf is quicker to write and to step over. */
const NODE_AS_PROTOBUF = narrowed(NODE, declaredNames(KINDS.node));

/** Kubelets serve the subresources. An API server often has no route to them, and then never answers. */
const KUBELET_TIMEOUT_MS = 5000;

/** One API server, read and written as it is now. */
export class LiveApi implements Reader, Writer {
  readonly client: Client;
  readonly discovery: Discovery;
  #user: Promise<string | undefined> | undefined;

  constructor(client: Client) {
    this.client = client;
    this.discovery = new Discovery(client);
  }

  get server(): string {
    return this.client.server;
  }

  now(): number {
    return this.client.transport.clock.now();
  }

  kinds(group: string): Promise<Read<readonly string[]>> {
    return attempt({ verb: 'get', resource: `/apis/${group}`, scope: '' }, () => this.discovery.kinds(group));
  }

  list<T extends KubeObject>(query: Query): Promise<Read<readonly T[]>> {
    const isClusterScoped = 'namespaced' in query.kind && !query.kind.namespaced;
    const verb = query.name && (query.namespace || isClusterScoped) ? 'get' : 'list';
    return attempt(ruleFor(verb, query), async () => {
      const resource = await this.resolve(query.kind);
      if (!resource) return [];
      if (verb === 'get') return select(await this.#getOne(resource, query), query) as T[];
      const collection = { ...collectionOf(resource, query), onFirstPage: query.onFirstPage };
      return (await listAll(this.client, collection)).items as T[];
    });
  }

  subresource<Name extends Subresource>(
    ref: ObjectRef,
    name: Name,
    options?: SubresourceOptions,
  ): Promise<Read<SubresourceReply<Name>>> {
    const kind = kindOf(ref);
    const rule = {
      verb: 'get',
      resource: `${resourceName(kind)}/${name.split('/')[0]}`,
      scope: scopeOf(ref.namespace),
    };
    return attempt(rule, async () => {
      const path = `${pathOf(await this.#served(kind), ref.namespace, ref.name)}/${name}`;
      const query = Object.fromEntries(Object.entries({ ...options }).map(([key, value]) => [key, value?.toString()]));
      const { requestTimeoutMs } = this.client;
      // Whoever reads logs has one deadline for all of them.
      const timeoutMs = name === 'log' ? requestTimeoutMs : Math.min(requestTimeoutMs || Infinity, KUBELET_TIMEOUT_MS);
      const body = await this.client.sendForText({ method: 'GET', path, query }, timeoutMs, options?.limitBytes);
      const shape = SUBRESOURCES[name];
      const reply = keep(shape === text ? body : parseJson(body), shape, []);
      if (reply === undefined) throw new Error(`the reply is cut, or is not that of ${name}`);
      return reply;
    });
  }

  /** The only way to a Secret's data. Undefined when the Secret, or its key, does not exist. */
  secretValue({ namespace, name, key }: SecretKey): Promise<Read<Buffer | undefined>> {
    return attempt(ruleFor('get', { kind: KINDS.secret, namespace }), async () => {
      const path = pathOf(KINDS.secret, namespace, name);
      const secret = await this.client.get<{ data?: Record<string, string> }>({ path }).catch(absentIfNotFound);
      const encoded = secret?.data?.[key];
      return encoded === undefined ? undefined : Buffer.from(encoded, 'base64');
    });
  }

  write(write: Write): Promise<WriteReply> {
    const verb = write.verb === 'evict' ? 'create' : write.verb;
    return this.#change(write.target, verb, write.verb === 'evict' ? '/eviction' : '', (resource) =>
      requestFor(write, pathOf(resource, write.target.namespace, write.target.name)),
    );
  }

  create(object: KubeObject): Promise<WriteReply> {
    return this.#change(refTo(object), 'create', '', (resource) => ({
      method: 'POST',
      path: pathOf(resource, object.metadata.namespace),
      query: { fieldManager: PLUGIN_NAME },
      body: object,
    }));
  }

  user(): Promise<string | undefined> {
    const [apiVersion, kind] = ['authentication.k8s.io/v1', 'SelfSubjectReview'];
    const path = `/apis/${apiVersion}/selfsubjectreviews`;
    this.#user ??= this.client
      .send<{ status?: { userInfo?: { username?: string } } }>({
        method: 'POST',
        path,
        query: { dryRun: 'All' },
        body: { apiVersion, kind },
      })
      .then(
        ({ status }) => status?.userInfo?.username,
        () => void (this.#user = undefined),
      );
    return this.#user;
  }

  async resolve(kind: Kind): Promise<Resource | undefined> {
    return 'plural' in kind ? kind : this.discovery.resolve(kind.group, kind.kind, kind.versions);
  }

  async #served(kind: Kind): Promise<Resource> {
    const resource = await this.resolve(kind);
    if (!resource) throw new StatusError(400, { message: `${resourceName(kind)} is no longer served` });
    return resource;
  }

  async #getOne(resource: Resource, { namespace, name }: Query): Promise<KubeObject[]> {
    const accept = resource === KINDS.secret ? METADATA_ONLY : undefined;
    const path = pathOf(resource, namespace, name);
    const object = await this.client.get<object>({ path, accept }).catch(absentIfNotFound);
    return object ? [trim(object, apiVersionOf(resource), resource.kind)] : [];
  }

  async #change(target: ObjectRef, verb: string, subresource: string, build: (resource: Resource) => HttpRequest) {
    const kind = kindOf(target);
    try {
      const reply = await this.client.send<Partial<KubeObject>>(build(await this.#served(kind)));
      const object = reply.kind === target.kind ? trim(reply, target.apiVersion, target.kind) : undefined;
      return { ok: true, object } as const;
    } catch (error) {
      return toFailedWrite(error, {
        verb,
        resource: resourceName(kind) + subresource,
        scope: scopeOf(target.namespace),
      });
    }
  }
}

export function collectionOf(resource: Resource, { namespace, name, labels, fields }: Query): Collection<KubeObject> {
  return {
    path: pathOf(resource, namespace),
    labelSelector: labels,
    fieldSelector: present([name && `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`, fields]).join(','),
    item: resource === KINDS.node ? NODE_AS_PROTOBUF : undefined,
    convert: (object) => trim(object, apiVersionOf(resource), resource.kind),
  };
}

export function ruleFor(verb: string, { kind, namespace }: Query): Rule {
  return { verb, resource: resourceName(kind), scope: scopeOf(namespace) };
}

function requestFor(write: Write, path: string): HttpRequest {
  const { uid, resourceVersion, name, namespace } = write.target;
  if (write.verb === 'patch') {
    const body = { ...write.patch, metadata: { ...write.patch.metadata, uid, resourceVersion } };
    return { method: 'PATCH', path, query: { fieldManager: write.fieldManager ?? PLUGIN_NAME }, body };
  }
  const deleteOptions = { preconditions: { uid, resourceVersion }, gracePeriodSeconds: write.gracePeriodSeconds };
  if (write.verb === 'delete') return { method: 'DELETE', path, body: deleteOptions };
  return {
    method: 'POST',
    path: `${path}/eviction`,
    query: { fieldManager: PLUGIN_NAME, dryRun: write.dryRun ? 'All' : undefined },
    body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions },
  };
}

function absentIfNotFound(error: unknown): undefined {
  if (isNotFound(error)) return undefined;
  throw error;
}

async function attempt<T>(rule: Rule, read: () => Promise<T>): Promise<Read<T>> {
  try {
    return known(await read());
  } catch (error) {
    return toUnread(error, rule);
  }
}
