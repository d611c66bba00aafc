import wrapAnsi from 'wrap-ansi';
import type { Finding } from '../../model/finding.ts';
import type { Style } from '../style.ts';
import { abridge, cut, shortenNames } from './abridge.ts';
import { byCause, countAppsDown, describeActor, describeReach, foldCauses, standaloneText } from './causes.ts';
import { SEVERITY_LABELS, table } from './labels.ts';

/** With the lines around it, the table fits a screen of 24. */
const MOST_LINES = 18;
const GAP = '  ';

/** The end of a long report, where the worst has scrolled away. */
export function causeTableLines(problems: readonly Finding[], style: Style): string[] {
  const causes = foldCauses(byCause(problems), MOST_LINES);
  const [titles = '', ...facts] = table(
    [
      ['AFFECTS', 'APPS DOWN', 'WHO ACTS'],
      ...causes.map((cause) => [describeReach(cause), String(countAppsDown(cause) || '-'), describeActor(cause)]),
    ],
    GAP,
  );
  const factsWidth = Math.max(titles.length, ...facts.map((line) => line.length));
  // The lines to spare go to the worst causes.
  const hasTwoLines = (index: number) => index < MOST_LINES - causes.length;
  const texts = causes.map((cause, index) => shortenNames(standaloneText(cause, !hasTwoLines(index))));
  const longest = Math.max(...texts.map(({ length }) => length));
  const width = Math.min(longest, Math.max(24, style.columns - factsWidth - GAP.length));
  return [
    style.paint('bold', 'CAUSE'.padEnd(width) + GAP + titles),
    ...causes.flatMap(({ first }, index) => {
      const text = abridge(texts[index] ?? '', width);
      const [line = '', ...more] = hasTwoLines(index)
        ? wrapAnsi(text, width, { hard: true }).split('\n')
        : [cut(text, width)];
      const paint = (part: string) => style.paint(SEVERITY_LABELS[first.severity].tone, part);
      const rest = more.length > 0 ? [paint(`  ${cut(more.join(' '), width - 2)}`)] : [];
      return [paint(line.padEnd(width)) + GAP + facts[index], ...rest];
    }),
  ];
}
