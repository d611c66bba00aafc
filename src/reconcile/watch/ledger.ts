import { silenceableOf, silenceOn } from '../../analysis/silences.ts';
import { type BlindSpot, blindSpotId, type Cluster, type Fleet } from '../../model/cluster.ts';
import type { Finding } from '../../model/finding.ts';
import { isInForce } from '../../model/silence.ts';
import type { WatchEvent } from '../../model/watch.ts';
import { MANAGEMENT } from '../observe/noting-reader.ts';
import { nest } from '../report/nest.ts';
import type { Selected } from '../report/selection.ts';

/**
 * Watches on two kinds are not in step, and a controller takes up to a second to react. So a finding that is born
 * late, such as a lost watch the moment an instance goes, must last this long before it opens.
 */
const SETTLE_MS = 1200;

interface Open {
  readonly finding: Finding;
  /** It has had its `opened`. A symptom has none while its cause speaks for it. */
  readonly isAnnounced: boolean;
  /** The failed reads in spite of which it was last seen. */
  readonly seenDespite: ReadonlySet<string>;
}

/** Turns a series of diagnoses into openings and resolutions. */
export class Ledger {
  readonly #open = new Map<string, Open>();
  /** When each finding or wait that is not open yet was first seen. */
  #firstSeen = new Map<string, number>();
  #blindSpots = new Map<string, BlindSpot>();

  /** Causes and symptoms alike. */
  get findings(): Finding[] {
    return [...this.#open.values()].map(({ finding }) => finding);
  }

  get isSettling(): boolean {
    return [...this.#firstSeen.values()].some((time) => performance.now() < time + 2 * SETTLE_MS);
  }

  isOpen(finding: Finding): boolean {
    return this.#open.has(finding.id);
  }

  /** `pending` are the clusters that the diagnosis does not cover yet. */
  update(
    { findings, waits, isAskedFor }: Pick<Selected, 'findings' | 'waits' | 'isAskedFor'>,
    { clusters, blindSpots }: Pick<Fleet, 'clusters' | 'blindSpots'>,
    pending: readonly string[],
    at: number,
  ): WatchEvent[] {
    const events = this.#updateBlindSpots(blindSpots, at);
    const current = new Map(findings.map((finding) => [finding.id, finding]));
    const entries = new Map(nest({ findings, waits: [] }, isAskedFor).findings.map((entry) => [entry.id, entry]));
    const seenDespite = new Set(this.#blindSpots.keys());
    const unopened = [...current.keys(), ...waits.map(({ id }) => id)].filter((id) => !this.#open.has(id));
    this.#firstSeen = new Map(unopened.map((id) => [id, this.#firstSeen.get(id) ?? performance.now()]));

    for (const [id, finding] of current) {
      const open = this.#open.get(id);
      if (!open && performance.now() < (this.#firstSeen.get(id) ?? 0) + SETTLE_MS) continue;
      const entry = entries.get(id);
      if (entry && !open?.isAnnounced) events.push({ type: 'opened', at, finding: entry });
      const kept = {
        ...finding,
        // Some findings know no start of their own, and would stay forever young.
        since: Math.min(finding.since, open?.finding.since ?? Infinity),
        // Whoever was told that it opened must be the one who hears that it is resolved.
        actor: open?.isAnnounced ? open.finding.actor : finding.actor,
      };
      events.push(...silenceEvents(open, kept, at));
      this.#open.set(id, {
        finding: kept,
        isAnnounced: entry !== undefined || open?.isAnnounced === true,
        seenDespite,
      });
    }
    for (const [id, open] of this.#open) {
      if (current.has(id)) continue;
      if (pending.includes(open.finding.cluster) || this.#isOutOfSight(open)) {
        const finding = withCurrentSilence(open.finding, clusters, at);
        events.push(...silenceEvents(open, finding, at));
        this.#open.set(id, { ...open, finding });
        continue;
      }
      this.#open.delete(id);
      if (open.isAnnounced) events.push({ type: 'resolved', at, finding: open.finding });
    }
    return events;
  }

  /** Unknown is not absent: a finding that vanished with the view of its cluster is not resolved. */
  #isOutOfSight({ finding, seenDespite }: Open): boolean {
    return [...this.#blindSpots].some(
      ([id, { cluster }]) => [finding.cluster, MANAGEMENT].includes(cluster) && !seenDespite.has(id),
    );
  }

  #updateBlindSpots(blindSpots: readonly BlindSpot[], at: number): WatchEvent[] {
    const [before, after] = [this.#blindSpots, new Map(blindSpots.map((spot) => [blindSpotId(spot), spot]))];
    this.#blindSpots = after;
    const only = (spots: typeof before, others: typeof before) =>
      [...spots].flatMap(([id, spot]) => (others.has(id) ? [] : spot));
    return [
      ...only(after, before).map((blindSpot) => ({ type: 'blind-spot-opened', at, blindSpot }) as const),
      ...only(before, after).map((blindSpot) => ({ type: 'blind-spot-resolved', at, blindSpot }) as const),
    ];
  }
}

/** A finding that is out of sight is not diagnosed again, yet its silence can still begin, and must still end. */
function withCurrentSilence(finding: Finding, clusters: readonly Cluster[], now: number): Finding {
  const { subject, check } = finding;
  const home = clusters.find((cluster) => cluster.id === finding.cluster && silenceableOf(cluster, subject));
  const silence = home ? silenceOn(home, subject, check) : finding.silenced;
  return { ...finding, silenced: silence && isInForce(silence, now) ? silence : undefined };
}

function silenceEvents(open: Open | undefined, finding: Finding, at: number): WatchEvent[] {
  if (!open?.isAnnounced || open.finding.silenced?.until === finding.silenced?.until) return [];
  return [{ type: finding.silenced ? 'silenced' : 'silence-ended', at, finding }];
}
