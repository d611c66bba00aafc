import { present } from '../../model/collections.ts';
import type { Preflight, PreflightItem } from '../../model/report.ts';
import { count } from '../../model/words.ts';
import type { Style, Tone } from '../style.ts';

const VERDICTS: readonly (readonly [PreflightItem['verdict'], string, Tone])[] = [
  ['warn', 'warn', 'yellow'],
  ['note', 'note', 'dim'],
  ['stop', 'STOP', 'red'],
];
const INDENT = ' '.repeat(8);

export function preflightLines(
  { machine, cluster, role, node, items }: Preflight,
  style: Style,
  onlyProblems = false,
): string[] {
  const line = (word: string, tone: Tone, text: string) =>
    style.wrap(INDENT, text, `  ${style.paint(tone, word.padEnd(5))} `);
  const fine = items.filter(({ verdict }) => verdict === 'ok').map(({ text }) => text);
  return present([
    [style.paint('bold', machine.name), cluster, role, node ? `Node ${node}` : 'no Node'].join('  '),
    !onlyProblems && fine.length > 0 && line('ok', 'green', fine.join(', ')),
    ...VERDICTS.filter(([verdict]) => !onlyProblems || verdict !== 'note').flatMap(([wanted, word, tone]) =>
      items
        .filter(({ verdict }) => verdict === wanted)
        .flatMap(({ text, advice, override }) => [
          line(word, tone, text),
          advice && style.wrap(INDENT, advice),
          override && `${INDENT}To go ahead regardless: ${override}`,
        ]),
    ),
  ]);
}

/** For a whole fleet, only the Machines that need attention. */
export function fleetPreflightLines(preflights: readonly Preflight[], style: Style, wide: boolean): string[] {
  const needsAttention = ({ items }: Preflight) =>
    items.some(({ verdict }) => verdict === 'stop' || verdict === 'warn');
  const refused = preflights.filter(({ passed }) => !passed);
  const shown = [...refused, ...preflights.filter((one) => one.passed && (wide || needsAttention(one)))];
  return [
    ...shown.flatMap((preflight) => ['', ...preflightLines(preflight, style, !wide)]),
    '',
    `Preflight of ${count(preflights.length, 'Machine')}: ${preflights.length - refused.length} can be deleted, ${refused.length} would be refused.`,
  ];
}
