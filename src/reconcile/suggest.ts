import { distance } from 'fastest-levenshtein';

/** A hint for a near miss: a few typos away, or the start of the real name. */
export function didYouMean(typed: string, candidates: readonly string[]): string | undefined {
  const mostTypos = Math.max(2, Math.floor(typed.length / 4));
  const [best] = candidates
    .filter((candidate) => candidate !== typed)
    .map((candidate) => ({ candidate, typos: distance(typed, candidate) }))
    .filter(({ candidate, typos }) => typos <= mostTypos || (typed.length >= 3 && candidate.startsWith(typed)))
    .sort((a, b) => a.typos - b.typos);
  return best && `Did you mean ${best.candidate}?`;
}
