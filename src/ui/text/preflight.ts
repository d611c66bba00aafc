import { groupBy, present } from '../../model/collections.ts';
import { TAKE_ALL_PODS } from '../../model/read.ts';
import type { Preflight, PreflightItem } from '../../model/report.ts';
import { count, listOf, withoutIdentifiers } from '../../model/words.ts';
import type { Style, Tone } from '../style.ts';
import { abridge } from './abridge.ts';
import { commonText } from './causes.ts';
import { inContext } from './contexts.ts';

/** In the order in which they are printed: what stops the command comes last, where it is seen. */
const VERDICTS = {
  ok: ['ok', 'green'],
  warn: ['warn', 'yellow'],
  note: ['note', 'dim'],
  stop: ['STOP', 'red'],
} as const satisfies Record<PreflightItem['verdict'], readonly [string, Tone]>;

const INDENT = ' '.repeat(8);
const MOST_REPEATS = 2;
const MOST_MACHINES = 10;

const needsAttention = ({ verdict }: PreflightItem) => verdict === 'stop' || verdict === 'warn';

function itemLines({ verdict, text, advice, override }: Omit<PreflightItem, 'topic'>, style: Style): string[] {
  const [word, tone] = VERDICTS[verdict];
  return present([
    style.wrap(INDENT, abridge(text), `  ${style.paint(tone, word.padEnd(5))} `),
    advice && style.wrap(INDENT, advice),
    override && `${INDENT}To go ahead regardless: ${override}`,
  ]);
}

export function preflightLines({ machine, cluster, role, node, items }: Preflight, style: Style): string[] {
  const having = (wanted: string) => items.filter(({ verdict }) => verdict === wanted);
  const fine = having('ok').map(({ text }) => text);
  const itsNode = machine.kind === 'Node' ? [] : [node ? `Node ${node}` : 'no Node'];
  const title = [style.paint('bold', machine.name), cluster, role, ...itsNode];
  return [
    ...style.pack(title),
    ...(fine.length > 0 ? itemLines({ verdict: 'ok', text: fine.join(', ') }, style) : []),
    ...['warn', 'note', 'stop'].flatMap(having).flatMap((item) => itemLines(item, style)),
  ];
}

/** One warning or stop, and the Machines that get it. */
export interface SharedItem {
  /** With `*` for the words that differ from Machine to Machine. */
  readonly item: PreflightItem;
  readonly originals: readonly PreflightItem[];
  readonly machines: readonly string[];
}

export function sharedItemsOf(preflights: readonly Preflight[]): SharedItem[] {
  const entries = preflights.flatMap(({ machine, node, items, context }) =>
    items.filter(needsAttention).map((item) => {
      const gist = (text = '') => withoutIdentifiers(text, present([machine.name, node]));
      const key = [item.verdict, item.topic, gist(item.text), gist(item.advice), gist(item.override)].join('\n');
      return { key, item, machine: machine.name + inContext({ context }) };
    }),
  );
  return [...groupBy(entries, ({ key }) => key).values()].flatMap((same) => {
    const originals = same.map(({ item }) => item);
    const common = (field: 'text' | 'advice' | 'override') => commonText(present(originals.map((item) => item[field])));
    const [first] = originals;
    if (!first) return [];
    const item = { ...first, text: common('text'), advice: common('advice'), override: common('override') };
    return { item, originals, machines: same.map(({ machine }) => machine) };
  });
}

/** For a whole fleet: only what needs attention, and what many Machines share only once. */
export function fleetPreflightLines(preflights: readonly Preflight[], style: Style, wide: boolean, noun: string) {
  const shared = wide ? [] : sharedItemsOf(preflights).filter(({ machines }) => machines.length > MOST_REPEATS);
  const told = new Set(shared.flatMap(({ originals }) => originals));
  const isToTell = (item: PreflightItem) => wide || (needsAttention(item) && !told.has(item));
  const blocks = [
    ...shared.map(({ item, machines }) => ({
      stops: item.verdict === 'stop',
      lines: () => [
        style.wrap('  ', `${style.paint('bold', count(machines.length, noun))}: ${listOf(machines)}`, ''),
        ...itemLines(item, style),
        ...(item.text.includes('*') ? ['        * differs from one to the next; -o wide shows each.'] : []),
      ],
    })),
    ...preflights
      .map((one) => ({ ...one, items: one.items.filter(isToTell) }))
      .filter(({ items }) => items.length > 0)
      .map((one) => ({
        stops: one.items.some(({ verdict }) => verdict === 'stop'),
        lines: () => preflightLines(one, style),
      })),
  ];
  return [
    ...[false, true].flatMap((stops) => {
      const own = blocks.filter((block) => block.stops === stops);
      const shown = wide ? own : own.slice(0, MOST_MACHINES);
      const more = `and ${own.length - shown.length} more ${stops ? 'refusals' : 'warnings'} (-o wide)`;
      return [...shown.flatMap(({ lines }) => ['', ...lines()]), ...(own.length > shown.length ? ['', more] : [])];
    }),
    '',
    style.wrap('', `Preflight of ${count(preflights.length, noun)}: ${tallyOf(preflights)}.`),
  ];
}

function tallyOf(preflights: readonly Preflight[]): string {
  const stopped = preflights.filter(({ passed }) => !passed);
  const refused = stopped.filter(({ items }) =>
    items.some(({ verdict, advice }) => verdict === 'stop' && advice !== TAKE_ALL_PODS),
  ).length;
  const unknown = stopped.length - refused;
  return present([
    (unknown === 0 || stopped.length < preflights.length) && `${preflights.length - stopped.length} can be deleted`,
    (unknown === 0 || refused > 0) && `${refused} would be refused`,
    unknown > 0 && `${unknown} cannot be judged without a snapshot that is taken with --all-pods`,
  ]).join(', ');
}
