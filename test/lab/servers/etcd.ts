import { join } from 'node:path';
import { freePort } from './ports.ts';
import { startDaemon } from './process.ts';

export type Etcd = Awaited<ReturnType<typeof startEtcd>>;

/** etcd's default limit for one transaction. */
const MOST_OPERATIONS = 128;

const base64 = (key: string) => Buffer.from(key).toString('base64');

/** The range of all keys below `folder`: "0" is the character after "/". */
const below = (folder: string) => ({ key: base64(`${folder}/`), range_end: base64(`${folder}0`) });

export async function startEtcd(binary: string, directory: string) {
  const url = `http://127.0.0.1:${await freePort()}`;
  const peerUrl = `http://127.0.0.1:${await freePort()}`;
  const daemon = startDaemon(
    binary,
    [
      `--data-dir=${join(directory, 'etcd')}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      '--unsafe-no-fsync',
      '--heartbeat-interval=50',
      '--election-timeout=250',
    ],
    join(directory, 'etcd.log'),
    process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {},
  );

  async function call(method: string, body: object) {
    const response = await fetch(`${url}/v3/kv/${method}`, { method: 'POST', body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`etcd ${method}: ${await response.text()}`);
    return response.json();
  }

  async function transact(operations: object[]) {
    for (let start = 0; start < operations.length; start += MOST_OPERATIONS) {
      await call('txn', { success: operations.slice(start, start + MOST_OPERATIONS) });
    }
  }

  await daemon.ready(() => call('range', { key: base64('ready') }));
  return {
    url,
    pid: daemon.pid,
    stop: () => daemon.stop(),
    /** Forgets all history: a continue token or a watch from before now gets 410 Gone, unless a watch cache serves it. */
    async compact() {
      const { header } = await call('put', { key: base64('compacted'), value: '' });
      await call('compaction', { revision: header.revision, physical: true });
    },
    async keys(folder: string): Promise<string[]> {
      const { kvs = [] } = await call('range', { ...below(folder), keys_only: true });
      return kvs.map(({ key }) => Buffer.from(key, 'base64').toString());
    },
    async put(entries: [key: string, value: string][]) {
      await transact(entries.map(([key, value]) => ({ request_put: { key: base64(key), value: base64(value) } })));
    },
    /** Removes objects behind the API server's back, finalizers or not. Watchers see ordinary deletions. */
    async remove(keys: string[]) {
      await transact(keys.map((key) => ({ request_delete_range: { key: base64(key) } })));
    },
  };
}
