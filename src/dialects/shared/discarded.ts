import type { Owner } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { fromEvent } from '../../model/observation.ts';
import { parseTime } from '../../model/time.ts';
import type { EventLog } from './events.ts';

const HAD_A_NODE = /Drain|Detach|NodeRef|NodeFound|TaintsUpdated/;
const NEVER_HAD_ONE = /Unhealthy|^Created?$|Timeout|Failed/;
const CREATED = /Created machine "?([\w.-]+)/i;

/**
 * A health check or a join timeout deletes a Machine that gets no Node, and its owner creates the next. No Machine is
 * ever old then, and only the Events of those that are gone give it away.
 */
export function discardedBy<T extends KubeObject>(
  owner: KubeObject,
  machines: readonly T[],
  hasJoined: (machine: T) => boolean,
  log: EventLog,
): Owner['discarded'] {
  if (machines.every(hasJoined)) return undefined;
  const { namespace, name } = owner.metadata;
  const alive = new Set(machines.map(({ metadata }) => metadata.name));
  const lastJoined = machines
    .filter(hasJoined)
    .reduce((newest, { metadata }) => Math.max(newest, parseTime(metadata.creationTimestamp) ?? 0), 0);
  const createdAt = new Map(log.of(owner).map(({ message, at }) => [CREATED.exec(message)?.[1] ?? '', at]));
  const gone = [...new Set([...createdAt.keys(), ...log.generatedFrom(namespace, name)])]
    .filter((machine) => machine && !alive.has(machine))
    .map((machine) => ({ machine, created: createdAt.get(machine), events: log.ofMachine(namespace, machine) }))
    .filter(({ created, events }) => created !== undefined || events.some(({ reason }) => NEVER_HAD_ONE.test(reason)))
    .filter(({ events }) => !events.some(({ reason }) => HAD_A_NODE.test(reason)))
    .map(({ machine, created, events }) => ({ machine, at: created ?? events.at(-1)?.at ?? 0, events }))
    .filter(({ at }) => at > lastJoined)
    .sort((a, b) => a.at - b.at);
  const [first] = gone;
  const { machine = '', events = [] } = gone.at(-1) ?? {};
  const last = events.find(({ warning }) => warning) ?? events[0];
  const ref = { apiVersion: owner.apiVersion, kind: 'Machine', namespace, name: machine };
  return first && { count: gone.length, since: first.at, why: last && fromEvent(ref, last) };
}
