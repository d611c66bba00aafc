import { maskSecrets } from '../../model/secrets.ts';
import { withoutIdentifiers } from '../../model/words.ts';

/** How any program words a failure, a success or a wait. None of these names a provider or one of its errors. */

export const FAILURE =
  /\b(err(ors?)?|fail(s|ed|ing|ures?)?|fatal|panic|unable|cannot|can't|could ?n[o']t|denied|forbidden|unauthori[sz]ed|refus(ed|ing)|reject(ed|ing)|invalid|illegal|malformed|unknown|unrecogni[sz]ed|unsupported|unexpected|unreachable|unavailable|insufficient|exceed(s|ed)|exhausted|expired|timed out|timeout (while|waiting|after)|giving up|gave up|missing|mismatch|no (such|space|route|valid|free|available|suitable|matching|more)|not (be )?(found|defined|permitted|allowed|supported|available|enough|valid|match)|(does|did) ?n[o']t|out of memory|unbound|killed|read-only|segmentation)\b|^E: |: line \d+: |^\w+: \(\d+\) /i;

/** A name such as `ValueError` or `AccessDeniedException`. */
export const EXCEPTION = /[a-z](Error|Exception)\b/;

export const SUCCESS =
  /\b(success(ful(ly)?)?|succeeded|created|launched|registered|initialized|provisioned|deleted|detached|joined|(is|became|now) (ready|running|active|available|healthy))\b/i;

export const WAIT =
  /\b(wait(s|ing)?|not|no|yet|still|pending|skip(ping|ped)?|requeu\w+|retry\w*|block\w+|paus\w+|until)\b/i;

/** A flag, a path or a URL may have any word in it. */
export function withoutPaths(text: string): string {
  return text.replace(/(?<=^|\s)(--?|\/)[\w./=-]+|\bhttps?:\/\/[^\s"]+/g, '');
}

const LONGEST_QUOTED = 1500;

/** Masked, on one line, and of a bounded length. A chain of errors has its cause at the end, so the middle goes. */
export function quotable(text: string): string {
  const line = maskSecrets(text).replace(/-{8,}/g, ' ').replace(/\s+/g, ' ').trim();
  const half = LONGEST_QUOTED / 2;
  return line.length > LONGEST_QUOTED ? `${line.slice(0, half)} ... ${line.slice(-half)}` : line;
}

/** The same for two lines that differ only in IDs, times and counts. A status such as 403 is no count. */
export function gistOf(text: string, names: readonly string[] = []): string {
  const start = text.slice(0, LONGEST_QUOTED).replace(/[.:/-]{4,}/g, ' ');
  return withoutIdentifiers(start, names) + (/(?<=\s)[45]\d\d(?=[\s:,]|$)/.exec(start)?.[0] ?? '');
}
