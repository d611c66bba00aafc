import type { ConnectionOptions, LiveSource, Source } from '../sources/source.ts';

export type { ConnectionOptions, LiveSource, Source };

/** Each kind of source is loaded only when it is used, which keeps start-up short. */

export async function openLive(connection: ConnectionOptions): Promise<LiveSource> {
  const { LiveClusters } = await import('../sources/live/live-source.ts');
  return new LiveClusters(connection);
}

export async function openStored(path: string, stdin: AsyncIterable<Uint8Array>): Promise<Source> {
  const { openSnapshot } = await import('../sources/snapshot/open.ts');
  return openSnapshot(path, stdin);
}
