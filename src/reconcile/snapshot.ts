import type { LogOptions } from '../model/log.ts';
import type { Report } from '../model/report.ts';
import type { Request } from '../model/request.ts';
import { recordSource } from '../sources/snapshot/recorder.ts';
import { checkDestination, saveRecording } from '../sources/snapshot/save.ts';
import { toLogEntries } from '../sources/snapshot/saved-logs.ts';
import type { Source } from '../sources/source.ts';
import { explain } from './logs/explain.ts';
import { redactChecked } from './redaction.ts';
import { reportOf } from './report/report.ts';
import { survey } from './survey.ts';

export interface SnapshotOptions {
  readonly path: string;
  /** Also the pods of healthy Nodes, which is enough for a preflight of any Machine. */
  readonly allPods: boolean;
  readonly redact: boolean;
  readonly logs?: LogOptions | undefined;
}

/** Saves what one diagnosis reads. */
export async function saveSnapshot(original: Source, request: Request, options: SnapshotOptions): Promise<Report> {
  await checkDestination(options.path);
  const { source, finish } = recordSource(original);
  const surveyed = await survey(source, request, { findLeaks: true, ...(options.allPods && { focus: 'all' }) });
  // Past the recorder, which would keep each log whole.
  const seen = await explain(original, request, surveyed, options.logs);
  const { manifest, objects } = finish(seen.fleet.clusters, seen.fleet.now, seen.namespace);
  const logs = toLogEntries(seen.findings);
  const taken = { manifest: { ...manifest, ...(logs.length > 0 && { logs }) }, objects };
  const { recording, notes } = options.redact
    ? await redactChecked(taken, seen.findings, request)
    : { recording: taken, notes: [] };
  await saveRecording(recording, options.path);
  return reportOf(source, seen, { savedTo: options.path, notes });
}
