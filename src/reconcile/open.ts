import type { InstanceSource } from '../model/instance.ts';
import { type ConnectionOptions, type LiveSource, REQUEST_LOG_LEVEL, type Source } from '../sources/source.ts';

export type { ConnectionOptions, LiveSource, Source };

/** Each kind of source is loaded only when it is used, which keeps start-up short. */

export async function openLive(connection: ConnectionOptions): Promise<LiveSource> {
  const { LiveClusters } = await import('../sources/live/live-source.ts');
  return new LiveClusters(connection, await openClouds(connection));
}

/** The contexts that are wanted, which must exist, or else all of the kubeconfig's. */
export async function findContexts(connection: ConnectionOptions, wanted?: readonly string[]): Promise<string[]> {
  return (await import('../sources/live/targets.ts')).contextsOf(connection, wanted);
}

/** A flag that asks about instances takes the place of the answers that a snapshot holds. */
export async function openStored(
  path: string,
  stdin: AsyncIterable<Uint8Array>,
  connection?: ConnectionOptions,
): Promise<Source> {
  const { openSnapshot } = await import('../sources/snapshot/open.ts');
  const stored = await openSnapshot(path, stdin);
  const instances = connection && (await openClouds(connection));
  return instances ? { ...stored, instances, close: () => instances.close?.() } : stored;
}

async function openClouds(connection: ConnectionOptions): Promise<InstanceSource | undefined> {
  const { instances, requestTimeoutMs: timeoutMs, verbosity, log } = connection;
  if (!instances) return undefined;
  const { Clouds } = await import('../clouds/clouds.ts');
  return new Clouds({ ...instances, timeoutMs, log: verbosity >= REQUEST_LOG_LEVEL ? log : undefined });
}
