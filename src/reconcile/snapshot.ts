import type { Report } from '../model/report.ts';
import type { Request } from '../model/request.ts';
import { recordSource } from '../sources/snapshot/recorder.ts';
import { checkDestination, saveRecording } from '../sources/snapshot/save.ts';
import type { Source } from '../sources/source.ts';
import { reportOf } from './report.ts';
import { survey } from './survey.ts';

/** Saves what one diagnosis reads. With `everyPod`, that is enough for a preflight of any Machine. */
export async function saveSnapshot(live: Source, request: Request, path: string, everyPod: boolean): Promise<Report> {
  await checkDestination(path);
  const { source, finish } = recordSource(live);
  const seen = await survey(source, request, everyPod ? { focus: 'all' } : {});
  await saveRecording(finish(seen.fleet.clusters, seen.fleet.now, seen.namespace), path);
  return reportOf(source, seen, { savedTo: path });
}
