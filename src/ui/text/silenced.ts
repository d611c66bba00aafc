import type { Finding } from '../../model/finding.ts';
import { describeSilence } from '../../model/silence.ts';
import { count } from '../../model/words.ts';
import type { Layout } from './findings.ts';
import { nameOf } from './labels.ts';

const MOST_SILENCED = 3;

/** A line for each, so that a silence is never out of sight. */
export function silencedLines(findings: readonly Finding[], { style }: Layout, namesClusters: boolean): string[] {
  if (findings.length === 0) return [];
  const surplus = findings.length - MOST_SILENCED;
  return [
    '',
    style.paint('bold', `Silenced: ${count(findings.length, 'finding')}`),
    ...findings
      .slice(0, MOST_SILENCED)
      .flatMap(({ subject, cluster, check, silenced }) =>
        silenced
          ? style.wrap(
              '    ',
              `${nameOf(subject)}${namesClusters ? ` in ${cluster}` : ''}  ${check}  ${describeSilence(silenced)}`,
              '  ',
            )
          : [],
      ),
    ...(surplus > 0 ? [`  and ${surplus} more (-o wide)`] : []),
  ];
}
