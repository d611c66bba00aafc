import type { EventObject } from '../../model/builtin-objects.ts';
import { groupBy, present } from '../../model/collections.ts';
import { eventSpan } from '../../model/event.ts';
import { KINDS } from '../../model/kinds.ts';
import type { MachineEvent } from '../../model/machine.ts';
import { commonNamespace } from '../../model/named-reads.ts';
import type { KubeObject } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { DETAIL, type Reader } from '../../model/reader.ts';
import { ACTION_LABEL } from '../../model/records.ts';
import { compareText } from '../../model/words.ts';

/** Newest first. */
export type EventsOf = (object: KubeObject) => readonly MachineEvent[];

export interface EventLog {
  readonly of: EventsOf;
  /** Those of a Machine that may be gone. */
  ofMachine(namespace: string | undefined, name: string): readonly MachineEvent[];
  /** The Machines that have Events, and whose names were generated from this owner's. */
  generatedFrom(namespace: string | undefined, ownerName: string): readonly string[];
}

export async function readEvents(reader: Reader, objects: readonly KubeObject[]): Promise<EventsOf> {
  return (await readEventLog(reader, objects)).of;
}

/** One request for each kind among `objects`, and none when there are none. Events are only ever evidence. */
export async function readEventLog(reader: Reader, objects: readonly KubeObject[]): Promise<EventLog> {
  const lists = await Promise.all(
    [...groupBy(objects, (object) => object.kind)].map(([kind, ofKind]) =>
      reader.list<EventObject>({
        kind: KINDS.event,
        namespace: commonNamespace(ofKind.map((object) => object.metadata)),
        fields: `involvedObject.kind=${kind}`,
        ...DETAIL,
      }),
    ),
  );
  const byObject = groupBy(
    lists.flatMap((list) => whatWasRead(list)).filter((event) => !event.metadata.labels?.[ACTION_LABEL]),
    ({ involvedObject: about }) => `${about?.kind}/${about?.namespace}/${about?.name}`,
  );
  const newestFirst = (events: readonly EventObject[] = []) =>
    events.map(toMachineEvent).sort((a, b) => b.at - a.at || compareText(a.reason, b.reason));
  const machines = present([...byObject.values()].map(([event]) => event?.involvedObject)).filter(
    ({ kind }) => kind === 'Machine',
  );
  const byPrefix = groupBy(machines, ({ namespace, name = '' }) => `${namespace}/${name.replace(/-[^-]*$/, '')}`);
  return {
    of: ({ kind, metadata: { namespace, name, uid } }) =>
      newestFirst(
        byObject.get(`${kind}/${namespace}/${name}`)?.filter((event) => (event.involvedObject?.uid ?? uid) === uid),
      ),
    ofMachine: (namespace, name) => newestFirst(byObject.get(`Machine/${namespace}/${name}`)),
    generatedFrom: (namespace, ownerName) =>
      present((byPrefix.get(`${namespace}/${ownerName}`) ?? []).map(({ name }) => name)),
  };
}

export function toMachineEvent(event: EventObject): MachineEvent {
  return {
    reason: event.reason ?? '',
    message: event.message ?? '',
    warning: event.type === 'Warning',
    at: eventSpan(event).lastAt,
  };
}
