import { ACTIONS } from '../../model/action.ts';
import type { EventObject } from '../../model/builtin-objects.ts';
import type { Cluster } from '../../model/cluster.ts';
import { KINDS } from '../../model/kinds.ts';
import type { PlanStep } from '../../model/plan.ts';
import { mapRead, type Read } from '../../model/read.ts';
import { ACTION_LABEL, readRecord } from '../../model/records.ts';
import { HOUR, parseTime } from '../../model/time.ts';
import type { LiveSource } from '../../sources/source.ts';
import { apiFor } from '../operations/run/send.ts';

/** A drain has no Event of its own. Its writes each leave one that names the Machine. */
const DRAIN_WRITES = ['cordon', 'evict'];
const DISRUPTIVE = Object.entries(ACTIONS).flatMap(([name, risk]) => (risk === 'disruptive' ? name : []));

/**
 * The Events that disruptions leave carry the hourly cap over a restart, or a change of leader. A drain that `plan`
 * only goes on with is not counted a second time.
 */
export async function disruptionsOnRecord(
  source: LiveSource,
  cluster: Cluster,
  plan: readonly PlanStep[],
): Promise<Read<number>> {
  const api = await apiFor(source, { cluster }, 'workload');
  if (!api.read) return api;
  const labels = `${ACTION_LABEL} in (${[...DISRUPTIVE, ...DRAIN_WRITES].join()})`;
  const events = await api.value.list<EventObject>({ kind: KINDS.event, labels });
  const resumed = plan.flatMap(({ state, action, subject }) =>
    state === 'due' && action?.action === 'drain' ? subject.name : [],
  );
  return mapRead(events, (all) => {
    const disruptions = all
      .filter(({ lastTimestamp }) => (parseTime(lastTimestamp) ?? 0) > api.value.now() - HOUR)
      .flatMap((event): (EventObject | string)[] => {
        if (!DRAIN_WRITES.includes(event.metadata.labels?.[ACTION_LABEL] ?? '')) return [event];
        const drained = readRecord('author', event.metadata.annotations)?.machine ?? '';
        return resumed.includes(drained) ? [] : [drained];
      });
    return new Set(disruptions).size;
  });
}
