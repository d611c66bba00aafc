import { describeSilencing } from '../actions/silence.ts';
import { silencesOf } from '../analysis/silences.ts';
import type { EventObject } from '../model/builtin-objects.ts';
import { type BlindSpot, type Cluster, workloadOf } from '../model/cluster.ts';
import { present, uniqueBy } from '../model/collections.ts';
import { KINDS } from '../model/kinds.ts';
import { known, type Read } from '../model/read.ts';
import type { Reader } from '../model/reader.ts';
import { ACTION_LABEL, readRecord } from '../model/records.ts';
import type { HistoryEntry, Report } from '../model/report.ts';
import type { Request } from '../model/request.ts';
import { parseTime } from '../model/time.ts';
import { compareText } from '../model/words.ts';
import type { Source } from '../sources/source.ts';
import { parseName } from './names.ts';
import { MANAGEMENT } from './observe/noting-reader.ts';
import { reportOf } from './report/report.ts';
import { type Survey, survey } from './survey.ts';

const EXPIRY =
  'An API server keeps Events for one hour, unless its --event-ttl says otherwise. Older writes are only in its audit log.';

/** This plugin's writes, oldest first, from the Events that it left. A name may be of a Machine that is gone. */
export async function history(source: Source, request: Request): Promise<Report> {
  const { selection } = request;
  const isNarrowed = selection.names.length > 0 || selection.labels !== undefined;
  const seen = await survey(source, { ...request, selection: { ...selection, ignoreNotFound: isNarrowed } });
  // A Machine that is gone may have been in any cluster.
  const everything = { ...request, selection: { ...selection, names: [], labels: undefined } };
  const { clusters } = (seen.named.length === selection.names.length ? seen : await survey(source, everything)).fleet;

  const blindSpots: BlindSpot[] = [];
  const read = async (place: string, reader: Read<Reader>, namespace: string | undefined) => {
    const query = { kind: KINDS.event, namespace, labels: ACTION_LABEL };
    const events = reader.read ? await reader.value.list<EventObject>(query) : reader;
    if (events.read) return events.value.map((event) => ({ event, place }));
    blindSpots.push({ cluster: place, resource: 'events', reason: events.reason });
    return [];
  };
  const found = await Promise.all([
    // Where the Nodes are beside the Machines, the Events about them and their pods are in every namespace.
    ...(clusters.some((cluster) => cluster.dialect.traits.sharesClusterWithNodes) ? [undefined] : [seen.namespace]).map(
      (namespace) => read(MANAGEMENT, known(source.management), namespace),
    ),
    ...clusters.map(async (cluster) => {
      const access = workloadOf(cluster)?.access;
      if (access) return read(cluster.id, await source.workload(access), undefined);
      return cluster.workload.read || cluster.lifecycle !== 'running'
        ? []
        : read(cluster.id, cluster.workload, undefined);
    }),
  ]);
  const recorded = uniqueBy(found.flat(), ({ event }) => event.metadata.uid ?? event)
    .toSorted((a, b) => compareText(orderOf(a.event), orderOf(b.event)))
    .map(({ event, place }) => entryOf(event, place, clusters));
  const standing = standingSilences(clusters);
  const isRecorded = (silence: HistoryEntry) => recorded.some(({ description }) => description === silence.description);
  const entries = [...standing.filter((one) => !isRecorded(one)), ...recorded].sort((a, b) => a.at - b.at);
  const names = namesIn(seen, selection.names);
  const isAbout = ({ target, machine = '' }: HistoryEntry) =>
    names.has(machine) || (target.kind !== 'Pod' && names.has(target.name));
  const isInScope = ({ cluster }: HistoryEntry) =>
    selection.clusterNames.length === 0 || clusters.some(({ id }) => id === cluster);
  const isWanted = (entry: HistoryEntry) => isInScope(entry) && (!isNarrowed || isAbout(entry));
  const own = entries.filter(isWanted);
  const notes = [
    ...standing.filter(isWanted).map(({ description }) => ({ text: `In force: ${description}.` })),
    { text: own.length === 0 ? `No write of this plugin is recorded. ${EXPIRY}` : EXPIRY },
  ];
  return reportOf(source, { ...seen, named: [], findings: [], waits: [] }, { history: own, notes, blindSpots });
}

/** A silence outlasts its Event, so those that are in force are read from their annotations. */
function standingSilences(clusters: readonly Cluster[]): HistoryEntry[] {
  const entries = clusters.flatMap((cluster) =>
    silencesOf(cluster).map(({ subject, silence }) => ({
      at: silence.at,
      cluster: cluster.id,
      action: 'silence',
      target: subject,
      machine: cluster.machines.find(({ ref }) => ref.uid === subject.uid)?.name,
      user: silence.user,
      description: describeSilencing(subject, silence),
    })),
  );
  // Many clusters share one controller.
  return uniqueBy(entries, ({ target, description }) => `${target.uid} ${description}`);
}

/** An Event's own time has whole seconds only. */
function orderOf({ metadata, lastTimestamp }: EventObject): string {
  return readRecord('author', metadata.annotations)?.at ?? lastTimestamp ?? '';
}

function namesIn({ members, nodes }: Survey, typed: readonly string[]): Set<string> {
  const own = members.flatMap(({ machine }) => present([machine.name, machine.nodeName]));
  return new Set([...typed.map((name) => parseName(name).name), ...own, ...nodes.map(({ node }) => node.name)]);
}

function entryOf(event: EventObject, place: string, clusters: readonly Cluster[]): HistoryEntry {
  const { metadata, involvedObject: about } = event;
  const author = readRecord('author', metadata.annotations);
  const { apiVersion = '', kind = '', name = '', namespace, uid } = about ?? {};
  // The first release recorded no author, so its Events are placed by their objects.
  const home = clusters.find(({ machines }) => machines.some(({ ref }) => ref.uid === uid));
  return {
    at: parseTime(orderOf(event)) ?? 0,
    cluster: author?.cluster ?? readRecord('instance', metadata.annotations)?.cluster ?? home?.id ?? place,
    action: metadata.labels?.[ACTION_LABEL] ?? '',
    target: { apiVersion, kind, namespace, name, uid },
    machine: author?.machine || (home ? name : undefined),
    user: author?.user || undefined,
    description: event.message ?? '',
  };
}
