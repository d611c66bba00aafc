import type { Action } from '../../../model/action.ts';
import { workloadOf } from '../../../model/cluster.ts';
import type { StringMap } from '../../../model/object.ts';
import type { PlanStep } from '../../../model/plan.ts';
import { known, type Read } from '../../../model/read.ts';
import type { Reader } from '../../../model/reader.ts';
import { writeRecord } from '../../../model/records.ts';
import type { Write, WriteReply, Writer } from '../../../model/write.ts';
import type { LiveSource } from '../../../sources/source.ts';
import { eventFor } from './events.ts';
import { readAgain, showsWrite } from './written.ts';

export interface Sending {
  readonly source: LiveSource;
  /** Once it aborts, nothing more is written. */
  readonly signal: AbortSignal;
  /** Called as soon as the outcome is known, ahead of the Event. */
  onReply(reply: WriteReply): void;
  note(text: string): void;
}

export async function apiFor(
  source: LiveSource,
  { cluster }: Pick<PlanStep, 'cluster'>,
  side: Action['side'],
): Promise<Read<Reader & Writer>> {
  const access = side === 'workload' && cluster ? workloadOf(cluster)?.access : undefined;
  return access ? source.workload(access) : known(source.management);
}

/** The one way in which a step is written: one request, with the uid and resourceVersion that its look saw. */
export async function send(step: PlanStep, action: Action, write: Write, sending: Sending): Promise<void> {
  const api = await apiFor(sending.source, step, action.side);
  if (!api.read) return sending.onReply({ ok: false, failure: 'busy', message: api.reason });
  if (step.announcement) await leaveEvent(api.value, step, action, sending, step.announcement);
  if (sending.signal.aborted) return;
  const reply = await settled(api.value, write);
  sending.onReply(reply);
  if (reply.ok && !step.announcement) await leaveEvent(api.value, step, action, sending);
}

/** A lost reply may hide a write that went through. Only the object can tell. */
async function settled(api: Reader & Writer, write: Write): Promise<WriteReply> {
  const reply = await api.write(write);
  if (reply.ok || reply.failure !== 'uncertain') return reply;
  const target = await readAgain(api, write.target);
  return target.read && showsWrite(target.value, write) ? { ok: true, object: target.value } : reply;
}

async function leaveEvent(
  api: Reader & Writer,
  { node, machine, clusterId }: PlanStep,
  action: Action,
  sending: Sending,
  record?: StringMap,
) {
  // A workload cluster knows everyone by the one user in its kubeconfig Secret.
  const { management } = sending.source;
  const at = new Date(management.now()).toISOString();
  const author = {
    user: (await management.user()) ?? '',
    cluster: clusterId,
    machine: (machine ?? node)?.name ?? '',
    at,
  };
  const event = eventFor(action, api.now(), { ...record, ...writeRecord('author', author) });
  let reply = await api.create(event);
  // Its name stays the same, so a repeat cannot make two.
  if (!reply.ok && ['busy', 'uncertain'].includes(reply.failure)) reply = await api.create(event);
  if (!reply.ok && !['conflict', 'namespace-terminating'].includes(reply.failure)) {
    sending.note(`No Event could be left: ${reply.message}`);
  }
}
