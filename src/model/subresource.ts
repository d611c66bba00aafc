import type { ObjectRef } from './object.ts';
import { flag, type Kept, required, text } from './shape.ts';

/** The subresources that are read, and what is kept of each reply: all of a text, or the declared fields of JSON. */
export const SUBRESOURCES = {
  /** Of a Node: the configuration that its kubelet runs with. */
  'proxy/configz': { kubeletconfig: required({ enableControllerAttachDetach: flag }) },
  /** Of a pod. */
  log: text,
};

export type Subresource = keyof typeof SUBRESOURCES;
export type SubresourceReply<Name extends Subresource> = Kept<(typeof SUBRESOURCES)[Name]>;
export type KubeletConfig = SubresourceReply<'proxy/configz'>['kubeletconfig'];

/** The query parameters, as the API server names them. */
export interface SubresourceOptions {
  readonly container?: string | undefined;
  readonly previous?: boolean | undefined;
  readonly timestamps?: boolean | undefined;
  readonly tailLines?: number | undefined;
  readonly limitBytes?: number | undefined;
}

/** Equal for two reads that ask the same. */
export function subresourceKey(
  { kind, namespace, name }: Pick<ObjectRef, 'kind' | 'namespace' | 'name'>,
  subresource: string,
  options: SubresourceOptions = {},
): string {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return JSON.stringify([kind, namespace, name, subresource, given.map((option) => option.join('=')).sort()]);
}
