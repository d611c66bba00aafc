import type { WatchObserver } from '../model/watch.ts';
import { count } from '../model/words.ts';
import { clean, cleanAll } from './clean.ts';
import { watchEventJson } from './json.ts';
import { describeOrigin } from './text/labels.ts';

export interface WatchScreen extends WatchObserver {
  close(): Promise<void>;
}

/** One JSON line on stdout for each event. What the watcher says about itself goes to stderr. */
export function jsonLinesScreen(): WatchScreen {
  let hasStarted = false;
  const log = (line: string) => void process.stderr.write(`${new Date().toISOString()} ${clean(line)}\n`);
  return {
    event: (event) => void process.stdout.write(`${JSON.stringify(cleanAll(watchEventJson(event)))}\n`),
    state({ ready, origin, clusters, mode }) {
      if (ready && !hasStarted) {
        log(`watching ${describeOrigin(origin)}, ${mode}; ${count(clusters.length, 'cluster')} read so far`);
      }
      hasStarted ||= ready;
    },
    log,
    async close() {},
  };
}
