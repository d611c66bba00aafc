import wrapAnsi from 'wrap-ansi';
import type { Finding } from '../../model/finding.ts';
import type { Style } from '../style.ts';
import { abridge, cut } from './abridge.ts';
import { causesOf, countAppsDown, describeActor, describeReach, foldCauses } from './causes.ts';
import { SEVERITY_LABELS, table } from './labels.ts';

/** With the lines around it, the table fits a screen of 24. */
const MOST_LINES = 16;
const GAP = '  ';

/** The end of a long report, where the worst has scrolled away. */
export function causeTableLines(problems: readonly Finding[], style: Style): string[] {
  const causes = foldCauses(causesOf(problems), MOST_LINES);
  const [titles = '', ...facts] = table(
    [
      ['AFFECTS', 'APPS DOWN', 'WHO ACTS'],
      ...causes.map((cause) => [describeReach(cause), String(countAppsDown(cause) || '-'), describeActor(cause)]),
    ],
    GAP,
  );
  const factsWidth = Math.max(titles.length, ...facts.map((line) => line.length));
  const longest = Math.max(...causes.map(({ text }) => text.length));
  const width = Math.min(longest, Math.max(24, style.columns - factsWidth - GAP.length));
  const linesEach = causes.length * 2 <= MOST_LINES ? 2 : 1;
  return [
    style.paint('bold', 'CAUSE'.padEnd(width) + GAP + titles),
    ...causes.flatMap(({ text, first }, index) => {
      const [line = '', ...more] = wrapAnsi(abridge(text, width), width, { hard: true }).split('\n');
      const paint = (part: string) => style.paint(SEVERITY_LABELS[first.severity].tone, part);
      const head = linesEach > 1 ? line : cut(abridge(text, width), width);
      const tail = linesEach > 1 && more.length > 0 ? [paint(`  ${cut(more.join(' '), width - 2)}`)] : [];
      return [paint(head.padEnd(width)) + GAP + facts[index], ...tail];
    }),
  ];
}
