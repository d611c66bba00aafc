import type { Key } from 'ink';
import type { Finding } from '../../model/finding.ts';
import { qualifiedName } from '../../model/object.ts';
import { clean } from '../clean.ts';
import { nameOf } from './labels.ts';

/** Where the operator is in the dashboard. */
export interface View {
  /** The cursor follows its finding when others open or resolve around it. */
  readonly cursor: { readonly id: string; readonly index: number };
  readonly filter: string;
  readonly isTyping: boolean;
  readonly opened: Finding | undefined;
  readonly scroll: number;
}

export const START: View = { cursor: { id: '', index: 0 }, filter: '', isTyping: false, opened: undefined, scroll: 0 };

export interface Listed {
  readonly findings: readonly Finding[];
  readonly cursor: number;
  readonly filter: string;
}

/** A finding stays in the list if it has every word of the filter. */
export function listedIn({ filter, cursor }: View, all: readonly Finding[]): Listed {
  const words = filter.toLowerCase().split(' ').filter(Boolean);
  const hasAll = ({ subject, check, severity, cluster, summary, actor, appsDown }: Finding) => {
    const down = appsDown.map((app) => `app down ${qualifiedName(app)}`);
    const text = [nameOf(subject), check, severity, cluster, summary, actor, ...down].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const findings = words.length > 0 ? all.filter(hasAll) : all;
  const found = findings.findIndex(({ id }) => id === cursor.id);
  return { findings, filter, cursor: found >= 0 ? found : Math.min(cursor.index, findings.length - 1) };
}

const within = (position: number, last: number) => Math.max(0, Math.min(position, last));

export function afterKey(
  view: View,
  input: string,
  key: Key,
  all: readonly Finding[],
  { page, lastScroll }: { readonly page: number; readonly lastScroll: number },
): View | { readonly repair: Finding } | 'quit' {
  if (key.ctrl && input === 'c') return 'quit';
  if (view.isTyping) return afterTyping(view, input, key);
  if (input === 'q') return 'quit';
  const step = stepFor(input, key, page);
  const { findings, cursor } = listedIn(view, all);
  const chosen = view.opened ?? findings[cursor];
  if (input === 'r' && chosen) return { repair: chosen };
  if (view.opened) {
    const isLeaving = key.escape || key.return || key.leftArrow;
    return isLeaving ? { ...view, opened: undefined } : { ...view, scroll: within(view.scroll + step, lastScroll) };
  }
  if (input.startsWith('/')) return afterTyping({ ...view, isTyping: true, filter: '' }, input.slice(1), key);
  if (key.escape) return { ...view, filter: '' };
  const index = within(cursor + step, findings.length - 1);
  const finding = findings[index];
  if (!finding) return view;
  const opened = key.return || key.rightArrow ? finding : undefined;
  return { ...view, cursor: { id: finding.id, index }, opened, scroll: 0 };
}

function afterTyping(view: View, input: string, key: Key): View {
  if (key.escape) return { ...view, isTyping: false, filter: '' };
  // A paste arrives as one piece, with its line end.
  const [typed = '', afterEnter] = key.ctrl ? [] : input.split(/[\r\n]/);
  const filter = key.backspace || key.delete ? view.filter.slice(0, -1) : view.filter + clean(typed);
  return { ...view, filter, cursor: START.cursor, isTyping: !key.return && afterEnter === undefined };
}

/** How many rows a key moves by. */
function stepFor(input: string, key: Key, page: number): number {
  if (key.downArrow || input === 'j') return 1;
  if (key.upArrow || input === 'k') return -1;
  if (input === 'G' || input === 'g') return input === 'G' ? Infinity : -Infinity;
  if (key.pageDown) return page;
  return key.pageUp ? -page : 0;
}

export function keysHelp({ isTyping, filter, opened }: View): string {
  if (isTyping) return `Filter: ${filter}_   enter keep   esc clear`;
  if (opened) return 'up/down scroll   r repair (asks first)   esc back   q quit';
  return `up/down select   enter open   ${filter ? 'esc show all' : '/ filter'}   r repair (asks first)   q quit`;
}
