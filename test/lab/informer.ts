import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Raw } from '../builders/object.ts';
import { type Api, collectionPath } from './api.ts';

export type Informer = Awaited<ReturnType<typeof inform>>;

/** Keeps the objects of one kind until `signal` aborts, and calls `onChange` for each one that changes or goes. */
export async function inform(
  api: Api,
  apiVersion: string,
  kind: string,
  signal: AbortSignal,
  onChange: (object: Raw) => void,
  namespace?: string,
) {
  const path = collectionPath(apiVersion, kind, namespace);
  const objects = new Map<string, Raw>();
  async function list() {
    const { items, metadata } = await api.request('GET', path);
    const before = [...objects.values()];
    objects.clear();
    for (const item of items) objects.set(item.metadata.uid, { apiVersion, kind, ...item });
    for (const object of [...before, ...objects.values()]) onChange(object);
    return metadata.resourceVersion;
  }
  async function watch(resourceVersion: string) {
    const stream = await api.open('GET', `${path}?watch=true&resourceVersion=${resourceVersion}`, { signal });
    const lines = createInterface({ input: stream });
    stream.on('close', () => lines.close());
    for await (const line of lines) {
      const { type, object } = JSON.parse(line);
      if (!object?.metadata?.uid) return;
      if (type === 'DELETED') objects.delete(object.metadata.uid);
      else objects.set(object.metadata.uid, object);
      onChange(object);
    }
  }
  async function keepWatching(first: string) {
    await watch(first).catch(() => {});
    while (!signal.aborted) {
      await sleep(100);
      if (!signal.aborted) {
        await list()
          .then(watch)
          .catch(() => {});
      }
    }
  }
  void keepWatching(await list());
  return { all: () => [...objects.values()] };
}

/** Runs `work` for a key once at a time, again if it was asked for meanwhile, and again after a failure. */
export function workQueue(signal: AbortSignal, work: (key: string) => Promise<number | void>) {
  const running = new Map<string, { again: boolean }>();
  async function enqueue(key: string) {
    const current = running.get(key);
    if (current) return void (current.again = true);
    const state = { again: true };
    running.set(key, state);
    await sleep(1);
    while (state.again && !signal.aborted) {
      state.again = false;
      const requeueMs = await work(key).catch((error) => {
        if (process.env.LAB_DEBUG) console.error(`stand-in, ${key}: ${error.message}`);
        return 200;
      });
      if (requeueMs) setTimeout(() => void enqueue(key), requeueMs).unref();
    }
    running.delete(key);
  }
  return (key: string) => void enqueue(key);
}
