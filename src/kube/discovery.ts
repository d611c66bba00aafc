import type { V1APIGroupList, V1APIResourceList } from '@kubernetes/client-node';
import type { Client } from './client.ts';
import { RequestError } from './errors.ts';

export interface Resource {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

interface Group {
  /** In the server's order of preference. */
  readonly resources: readonly Resource[];
  /** Why one of its versions is missing from `resources`. */
  readonly failure: Error | undefined;
}

/** Asks only about the groups that are needed, so that a broken aggregated API elsewhere does not matter. */
export class Discovery {
  readonly #client: Client;
  #groupList: Promise<V1APIGroupList> | undefined;
  readonly #groups = new Map<string, Promise<Group>>();

  constructor(client: Client) {
    this.#client = client;
  }

  async kinds(group: string): Promise<string[]> {
    const { resources, failure } = await this.#group(group);
    if (failure && resources.length === 0) throw failure;
    return [...new Set(resources.map((resource) => resource.kind))].sort();
  }

  /** Undefined when the kind is not installed. That is only known when every version of its group answered. */
  async resolve(group: string, kind: string, versions: readonly string[] = []): Promise<Resource | undefined> {
    const { resources, failure } = await this.#group(group);
    const served = resources.filter((resource) => resource.kind === kind);
    if (failure && served.length === 0) throw failure;
    return versions.flatMap((version) => served.filter((resource) => resource.version === version))[0] ?? served[0];
  }

  forget(): void {
    this.#groupList = undefined;
    this.#groups.clear();
  }

  async #group(name: string): Promise<Group> {
    const loading = this.#groups.get(name) ?? this.#load(name);
    this.#groups.set(name, loading);
    try {
      const group = await loading;
      if (group.failure) this.#groups.delete(name);
      return group;
    } catch (error) {
      this.forget();
      throw error;
    }
  }

  async #load(group: string): Promise<Group> {
    this.#groupList ??= this.#client.get<V1APIGroupList>({ path: '/apis' });
    const { groups } = await this.#groupList;
    if (!Array.isArray(groups)) throw new RequestError('broken', 'it does not answer like a Kubernetes API server');
    const versions = groups.find(({ name }) => name === group)?.versions ?? [];
    const answers = await Promise.allSettled(
      versions.map(async ({ version }) => {
        const { resources } = await this.#client.get<V1APIResourceList>({ path: `/apis/${group}/${version}` });
        return resources
          .filter(({ name }) => !name.includes('/'))
          .map(({ name, kind, namespaced }) => ({ group, version, kind, plural: name, namespaced }));
      }),
    );
    return {
      resources: answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : [])),
      failure: answers.find((answer) => answer.status === 'rejected')?.reason as Error | undefined,
    };
  }
}

export function apiVersionOf({ group, version }: Resource): string {
  return group ? `${group}/${version}` : version;
}

export function pathOf(resource: Resource, namespace?: string, name?: string): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  const collection = `${resource.group ? '/apis' : '/api'}/${apiVersionOf(resource)}${scope}/${resource.plural}`;
  return name === undefined ? collection : `${collection}/${segment(name)}`;
}

/** Names come from other objects' references, and must not be able to climb to another path. */
function segment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new RequestError('no-connection', `"${name}" is not an object's name`);
  return encodeURIComponent(name);
}
