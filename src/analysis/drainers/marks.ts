import type { EventObject } from '../../model/builtin-objects.ts';
import { groupBy, once, present } from '../../model/collections.ts';
import { eventSpan } from '../../model/event.ts';
import { NODE_KEYS, type Node } from '../../model/node.ts';
import { formatTime, parseTime } from '../../model/time.ts';
import type { Lift, Traces } from './drainer.ts';

/** What every drainer reads off a Node and its Events. */

const eventsByObject = once((events: readonly EventObject[]) =>
  groupBy(events, ({ involvedObject }) => `${involvedObject?.kind}/${involvedObject?.name}`),
);

export const lastSeen = (event: EventObject) => eventSpan(event).lastAt;

/** The newest first. */
export function eventsOn(
  { drainers }: Traces,
  { kind, name }: { readonly kind: string; readonly name: string },
  reasons: RegExp,
): EventObject[] {
  return (eventsByObject(drainers.events).get(`${kind}/${name}`) ?? [])
    .filter(({ reason = '' }) => reasons.test(reason))
    .sort((a, b) => lastSeen(b) - lastSeen(a));
}

/** The controller manager's taint has the exact time. The field manager's time moves with that manager's later writes. */
export function cordonedAt(node: Node, traces: Traces): number | undefined {
  if (!node.cordoned) return undefined;
  return (
    parseTime(node.taints.find(({ key }) => key === NODE_KEYS.unschedulable)?.timeAdded) ??
    node.cordonWrittenAt ??
    eventsOn(traces, node.ref, /^NodeNotSchedulable$/).map(lastSeen)[0]
  );
}

/** A field manager names a program, never a user. */
export const isCordonedWith = ({ cordonedBy }: Node, program: RegExp) => cordonedBy.some((one) => program.test(one));

export const isCordonedByHand = (node: Node) => isCordonedWith(node, /^(kubectl|oc|k9s)\b/);

export function newest(times: readonly (number | undefined | false)[]): number | undefined {
  const known = present(times);
  return known.length > 0 ? known.reduce((a, b) => Math.max(a, b)) : undefined;
}

/** `At TIME it gives up.`, or the past form once that time has come. */
export function limitAt(at: number, { now }: Traces, ahead: string, past: string): string {
  return now < at ? `At ${formatTime(at)} ${ahead}.` : `At ${formatTime(at)} ${past}.`;
}

/** Takes some taints off a Node and, with `uncordons`, the cordon that came with them. */
export function reopen(node: Node, keys: readonly string[], uncordons: boolean): Lift {
  const taints = node.taints.filter(({ key }) => !keys.includes(key));
  const [taint] = keys;
  const marks = present([taint && `the taint ${taint}`, uncordons && 'the cordon']).join(' and ');
  return {
    target: node.ref,
    patch: { spec: { ...(taint && { taints }), ...(uncordons && { unschedulable: null }) } },
    description: `Remove ${marks} from Node ${node.name}`,
    undo: 'Cordon the Node. The pods that have arrived meanwhile stay.',
  };
}
