import type { Node } from './node.ts';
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
