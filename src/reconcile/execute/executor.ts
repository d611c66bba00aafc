import type { Action } from '../../model/action.ts';
import { type Cluster, workloadOf } from '../../model/cluster.ts';
import type { CheckName } from '../../model/finding.ts';
import type { Machine } from '../../model/machine.ts';
import type { KubeObject, ObjectRef, StringMap } from '../../model/object.ts';
import { known, type Read } from '../../model/read.ts';
import type { Reader } from '../../model/reader.ts';
import type { Result } from '../../model/report.ts';
import type { Write, WriteReply, Writer } from '../../model/write.ts';
import { vetoOf } from '../../policy/safety.ts';
import { Stopped } from '../deadline.ts';
import { ManagementUnread } from '../observe/inventory.ts';
import { eventFor } from './events.ts';
import type { Run } from './run.ts';
import { readAgain, showsWrite } from './written.ts';

/** An action, with what was seen when it was decided on. */
export interface Intent {
  readonly cluster: Cluster;
  readonly machine: Machine | undefined;
  readonly subject: ObjectRef;
  readonly check?: CheckName;
  readonly action: Action;
}

/** Decides on the action again from a fresh read, or says why it no longer applies. */
export type LookAgain = () => Promise<Intent | string>;

export interface Execution {
  readonly result: Result;
  /** What was written, and the target's state right after. */
  readonly written?: { readonly intent: Intent; readonly object: KubeObject | undefined };
}

const MOST_ATTEMPTS = 8;

export function resultOf(
  { cluster, subject, check, action }: Intent,
  outcome: Result['outcome'],
  server: string | undefined,
  reason?: string,
): Result {
  const { risk, target, description, canLose, undo } = action;
  return {
    action: action.action,
    risk,
    target,
    description,
    canLose,
    undo,
    cluster: cluster.id,
    server: action.side === 'workload' ? workloadOf(cluster)?.server : server,
    subject,
    check,
    outcome,
    verified: false,
    reason,
  };
}

export function apiFor(
  { source, deadline }: Run,
  cluster: Cluster,
  side: Action['side'],
): Promise<Read<Reader & Writer>> {
  const access = side === 'workload' ? workloadOf(cluster)?.access : undefined;
  return deadline.within(async () => (access ? source.workload(access) : known(source.management)));
}

/**
 * The one way in which an action is written. Safety rule 2: each attempt starts from a fresh look, and sends the uid
 * and resourceVersion that it saw. The result is added to the run, unverified unless the write itself is the goal.
 */
export async function execute(
  run: Run,
  planned: Intent,
  lookAgain: LookAgain,
  eventAnnotations?: StringMap,
): Promise<Execution> {
  const finish = (intent: Intent, outcome: Result['outcome'], reason?: string, verified = false) => {
    const result = { ...resultOf(intent, outcome, run.source.management.server, reason), verified };
    run.results.push(result);
    return result;
  };
  let problem = '';
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    if (attempt > 0) await run.deadline.sleep(20 * 2 ** attempt);
    const intent = await lookAgain().catch((error: unknown) => {
      if (error instanceof ManagementUnread) return error;
      throw error;
    });
    if (intent instanceof ManagementUnread) {
      problem = intent.reason;
      continue;
    }
    if (typeof intent === 'string') return { result: finish(planned, 'skipped', intent) };
    const { cluster, machine, action } = intent;
    const veto = vetoOf(cluster, machine, action);
    if (veto || !action.write) return { result: finish(intent, 'skipped', veto) };

    const api = await apiFor(run, cluster, action.side);
    if (!api.read) {
      problem = api.reason;
      continue;
    }
    // An Event that carries a record is for a rerun to find, so it must not wait for the write.
    if (eventAnnotations) await leaveEvent(run, api.value, action, eventAnnotations);
    const reply = await send(run, api.value, action.write).catch((error: unknown) => {
      if (error instanceof Stopped) finish(intent, 'failed', 'stopped before the reply came: it may have been written');
      throw error;
    });
    if (reply.ok) {
      const isShown = action.write.verb !== 'patch' || showsWrite(reply.object, action.write);
      const result = finish(
        intent,
        'applied',
        isShown ? undefined : 'an admission webhook undid it',
        isShown && action.doneWhen === 'written',
      );
      if (!eventAnnotations) await leaveEvent(run, api.value, action);
      return { result, written: { intent, object: reply.object } };
    }
    problem = reply.message;
    if (!['conflict', 'gone', 'busy', 'uncertain'].includes(reply.failure)) break;
  }
  return { result: finish(planned, 'failed', problem) };
}

/** A lost reply may hide a write that went through. Only the object can tell. */
async function send({ deadline }: Run, api: Reader & Writer, write: Write): Promise<WriteReply> {
  const reply = await deadline.within(() => api.write(write));
  if (reply.ok || reply.failure !== 'uncertain') return reply;
  const target = await deadline.within(() => readAgain(api, write.target));
  return target.read && showsWrite(target.value, write) ? { ok: true, object: target.value } : reply;
}

export async function leaveEvent(
  run: Run,
  api: Reader & Writer,
  action: Parameters<typeof eventFor>[0],
  annotations?: StringMap,
) {
  const event = eventFor(action, api.now(), annotations);
  let reply = await run.deadline.within(() => api.create(event));
  // Its name stays the same, so a repeat cannot make two.
  if (!reply.ok && ['busy', 'uncertain'].includes(reply.failure)) {
    reply = await run.deadline.within(() => api.create(event));
  }
  if (!reply.ok && !['conflict', 'namespace-terminating'].includes(reply.failure)) {
    run.note(`No Event could be left: ${reply.message}`);
  }
}
