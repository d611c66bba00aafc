import type { Node } from './node.ts';
import type { ObjectRef } from './object.ts';
import { PLATFORMS, type Platform } from './vendors.ts';

/** The Nodes that a platform creates and upgrades together. */
export interface NodeGroup {
  readonly platform: Platform;
  readonly name: string;
}

export function nodeGroupOf({ labels }: Node): NodeGroup | undefined {
  for (const platform of PLATFORMS) {
    const name = labels[platform.groupLabel];
    if (name) return { platform, name };
  }
  return undefined;
}

/** No API serves this kind. It only gives a group a place among the things that can be named. */
export function nodeGroupRef(name: string): ObjectRef {
  return { apiVersion: '', kind: 'NodeGroup', name };
}
