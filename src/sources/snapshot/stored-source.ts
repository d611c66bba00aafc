import { STORED_CLUSTER } from '../../model/cluster.ts';
import type { InstanceSource } from '../../model/instance.ts';
import { known, unread } from '../../model/read.ts';
import { parseTime } from '../../model/time.ts';
import type { Source } from '../source.ts';
import type { LogFiles } from './log-files.ts';
import { type InstanceEntry, MANAGEMENT, type Manifest, sourceName } from './manifest.ts';
import { savedLogsIn } from './saved-logs.ts';
import { type StoredPart, StoredReader } from './stored-reader.ts';

/** `parts` is by source name: `management` or `clusters/NAMESPACE/NAME`. */
export function storedSource(
  path: string,
  manifest: Manifest,
  parts: ReadonlyMap<string, StoredPart>,
  logs?: LogFiles,
): Source {
  const takenAt = parseTime(manifest.takenAt) ?? 0;
  const readerOf = (name: string) =>
    new StoredReader(parts.get(name) ?? { objects: [] }, manifest.sources[name] ?? {}, takenAt, logs?.of(name));
  const { complete, coverage, dump } = manifest.sources[MANAGEMENT] ?? {};
  return {
    origin: { type: 'snapshot', path },
    defaultNamespace: manifest.namespace,
    hasWorkloadFlags: false,
    isDump: dump ?? !(complete || coverage),
    management: readerOf(MANAGEMENT),
    instances: manifest.instances && storedInstances(manifest.instances),
    dumpedLogs: logs,
    savedLogs: manifest.logs && savedLogsIn(manifest.logs),
    async workload({ cluster }) {
      const name = sourceName(cluster);
      const entry = manifest.sources[name];
      if (entry?.error !== undefined) return unread(entry.cause ?? 'unreachable', entry.error);
      return entry || parts.has(name) ? known(readerOf(name)) : unread('uncollected', 'not in the snapshot');
    },
    close() {},
  };
}

function storedInstances(entries: Readonly<Record<string, InstanceEntry>>): InstanceSource {
  return {
    async ask({ cluster, listTagged }) {
      const {
        answers = [],
        tagged,
        cause = 'uncollected',
        error = 'they are not in the snapshot',
      } = entries[cluster] ?? (cluster === STORED_CLUSTER ? Object.values(entries)[0] : undefined) ?? {};
      if (!listTagged) return { answers };
      return { answers, tagged: tagged ? known(tagged) : unread(cause, error) };
    },
  };
}
