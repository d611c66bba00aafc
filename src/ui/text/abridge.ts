/** How much of another program's message a screen shows. */
const MOST_QUOTED = 280;
const GAP = ' ... ';

const NAMES_A_CAUSE =
  /expired|denied|forbidden|unauthori[sz]ed|not authori[sz]ed|authentication|invalid|quota|exceed|insufficient|not (be )?found|not exist|no such|refused|timed? ?out|deadline|unavailable|not allowed|in use|throttl|unknown authority|exhausted|not enough|locked/gi;
/** As clouds write theirs: `AADSTS700027`, `InvalidAMIID.NotFound`, `QUOTA_EXCEEDED`. */
const ERROR_CODE = /\b([A-Z]{3,}\d{3,}|[A-Z]+_[A-Z_]+|[A-Z]\w+\.[A-Z]\w+)\b|\bcode"?[=:]/;
const NOISE = /(trace|correlation|request)[ _-]?id|timestamp|https?:\/\/|^[-\s]+$/i;

/**
 * Shortens the quoted part of a sentence to the clauses that say most. A chain of Go errors ends with its cause, but a
 * cloud's reply often has it in the middle, between the wrappers and the request IDs.
 */
export function abridge(text: string, most = MOST_QUOTED): string {
  const [start, end] = [text.indexOf('"') + 1, text.lastIndexOf('"')];
  if (end - start <= most) return text;
  const clauses = text
    .slice(start, end)
    .split(/(?<=[:.;,\]]) (?!\d)| -{4,} ?| \* /)
    .map((clause) => cut(clause, most / 2));
  const byWorth = clauses
    .map((clause, position) => ({ position, worth: worthOf(clause, position, clauses.length) }))
    .sort((a, b) => b.worth - a.worth);
  const kept = new Set<number>();
  let room = most;
  for (const { position, worth } of byWorth) {
    const length = (clauses[position]?.length ?? 0) + GAP.length;
    if (length > room || (worth < 0 && kept.size > 0)) continue;
    kept.add(position);
    room -= length;
  }
  const shown = clauses
    .flatMap((clause, position) =>
      kept.has(position) ? clause : position === 0 || kept.has(position - 1) ? '...' : [],
    )
    .join(' ');
  return text.slice(0, start) + shown + text.slice(end);
}

function worthOf(clause: string, position: number, amount: number): number {
  const signs = Math.min(2, clause.match(NAMES_A_CAUSE)?.length ?? 0) + Number(ERROR_CODE.test(clause));
  // Without such signs, the first clause says what failed and the last ones why.
  const place = position === 0 ? 2.5 : (0.8 * position) / amount;
  return 2 * signs + place - (NOISE.test(clause) ? 1.5 : 0);
}

/** At the end of a word, where one is near. */
export function cut(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, Math.max(0, most - 2)).replace(/ \S{0,10}$|.$/, '')}...` : text;
}

/** In the middle, since generated names differ at their end. */
export function cutName(name: string, most: number): string {
  return name.length > most ? `${name.slice(0, most - 9)}...${name.slice(-6)}` : name;
}

/** For a table, where one long name would push the rest of a sentence out of sight. */
export function shortenNames(text: string): string {
  return text.replace(/[\w./-]{35,}/g, (name) => cutName(name, 28));
}
