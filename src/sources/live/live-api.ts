import type { Client } from '../../kube/client.ts';
import { apiVersionOf, Discovery, pathOf, type Resource } from '../../kube/discovery.ts';
import { isNotFound, StatusError } from '../../kube/errors.ts';
import { type Collection, listAll } from '../../kube/list.ts';
import type { HttpRequest } from '../../kube/transport.ts';
import { present } from '../../model/collections.ts';
import { KINDS, type Kind, kindOf, resourceName } from '../../model/kinds.ts';
import { type KubeObject, type ObjectRef, refTo } from '../../model/object.ts';
import { known, type Read } from '../../model/read.ts';
import type { KubeletConfig, Query, Reader, SecretKey } from '../../model/reader.ts';
import { PLUGIN_NAME } from '../../model/records.ts';
import type { Write, WriteReply, Writer } from '../../model/write.ts';
import { select } from '../query.ts';
import { trim } from '../trim.ts';
import { type Rule, scopeOf, toFailedWrite, toUnread } from './failures.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';

/** An API server often has no route to its kubelets, and then never answers. */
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

  kubeletConfig(nodeName: string): Promise<Read<KubeletConfig>> {
    return attempt({ verb: 'get', resource: 'nodes/proxy', scope: scopeOf(undefined) }, async () => {
      const path = `${pathOf(KINDS.node, undefined, nodeName)}/proxy/configz`;
      const timeoutMs = Math.min(this.client.requestTimeoutMs || Infinity, KUBELET_TIMEOUT_MS);
      const { kubeletconfig } = await this.client.send<{ kubeletconfig?: KubeletConfig }>(
        { method: 'GET', path },
        timeoutMs,
      );
      if (!kubeletconfig) throw new Error('the kubelet sent no configuration');
      return { enableControllerAttachDetach: kubeletconfig.enableControllerAttachDetach };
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

  async #getOne(resource: Resource, { namespace, name }: Query): Promise<KubeObject[]> {
    const accept = resource === KINDS.secret ? METADATA_ONLY : undefined;
    const path = pathOf(resource, namespace, name);
    const object = await this.client.get<object>({ path, accept }).catch(absentIfNotFound);
    return object ? [trim(object, apiVersionOf(resource), resource.kind)] : [];
  }

  async #change(target: ObjectRef, verb: string, subresource: string, build: (resource: Resource) => HttpRequest) {
    const kind = kindOf(target);
    try {
      const resource = await this.resolve(kind);
      if (!resource) throw new StatusError(400, { message: `${resourceName(kind)} is no longer served` });
      const reply = await this.client.send<Partial<KubeObject>>(build(resource));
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
    return { method: 'PATCH', path, query: { fieldManager: PLUGIN_NAME }, body };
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
