import type { Key } from 'ink';
import type { Finding } from '../../model/finding.ts';
import { qualifiedName } from '../../model/object.ts';
import { parseDuration } from '../../model/time.ts';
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
  /** A silence that is being typed: first its duration, and then its reason. */
  readonly draft?: { readonly finding: Finding; readonly duration: string; readonly reason?: string } | undefined;
}

/** What a key runs on a finding. A silence without terms is one to lift. */
export type Order =
  | { readonly verb: 'repair'; readonly finding: Finding }
  | {
      readonly verb: 'silence';
      readonly finding: Finding;
      readonly terms?: { readonly duration: string; readonly reason: string };
    };

export const START: View = { cursor: { id: '', index: 0 }, filter: '', isTyping: false, opened: undefined, scroll: 0 };

export interface Listed {
  readonly findings: readonly Finding[];
  readonly cursor: number;
  readonly filter: string;
}

/** A finding stays in the list if it has every word of the filter. */
export function listedIn({ filter, cursor }: View, all: readonly Finding[]): Listed {
  const words = filter.toLowerCase().split(' ').filter(Boolean);
  const hasAll = ({ subject, check, severity, cluster, summary, actor, appsDown, silenced }: Finding) => {
    const down = appsDown.map((app) => `app down ${qualifiedName(app)}`);
    const text = [nameOf(subject), check, severity, cluster, summary, actor, silenced && 'silenced', ...down]
      .join(' ')
      .toLowerCase();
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
): View | Order | 'quit' {
  if (key.ctrl && input === 'c') return 'quit';
  if (view.draft) return afterDrafting(view, view.draft, input, key);
  if (view.isTyping) return afterTyping(view, input, key);
  if (input === 'q') return 'quit';
  const step = stepFor(input, key, page);
  const { findings, cursor } = listedIn(view, all);
  const chosen = all.find(({ id }) => id === view.opened?.id) ?? view.opened ?? findings[cursor];
  if (input === 'r' && chosen) return { verb: 'repair', finding: chosen };
  if (input === 's' && chosen) {
    return chosen.silenced
      ? { verb: 'silence', finding: chosen }
      : { ...view, draft: { finding: chosen, duration: '' } };
  }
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
  const { text: filter, isEntered } = edited(view.filter, input, key);
  return { ...view, filter, cursor: START.cursor, isTyping: !isEntered };
}

function afterDrafting(view: View, draft: NonNullable<View['draft']>, input: string, key: Key): View | Order {
  if (key.escape) return { ...view, draft: undefined };
  const { finding, duration, reason } = draft;
  const { text, isEntered } = edited(reason ?? duration, input, key);
  if (reason === undefined) {
    return { ...view, draft: { finding, duration: text, ...(isEntered && parseDuration(text) ? { reason: '' } : {}) } };
  }
  if (isEntered && text.trim()) return { verb: 'silence', finding, terms: { duration, reason: text } };
  return { ...view, draft: { ...draft, reason: text } };
}

function edited(before: string, input: string, key: Key): { text: string; isEntered: boolean } {
  // A paste arrives as one piece, with its line end.
  const [typed = '', afterEnter] = key.ctrl ? [] : input.split(/[\r\n]/);
  const text = key.backspace || key.delete ? before.slice(0, -1) : before + clean(typed);
  return { text, isEntered: key.return || afterEnter !== undefined };
}

/** How many rows a key moves by. */
function stepFor(input: string, key: Key, page: number): number {
  if (key.downArrow || input === 'j') return 1;
  if (key.upArrow || input === 'k') return -1;
  if (input === 'G' || input === 'g') return input === 'G' ? Infinity : -Infinity;
  if (key.pageDown) return page;
  return key.pageUp ? -page : 0;
}

export function keysHelp({ isTyping, filter, opened, draft }: View, selected: Finding | undefined): string {
  if (draft?.reason !== undefined) return `Reason: ${draft.reason}_   enter go on   esc cancel`;
  if (draft) return `Silence for how long, such as 90m or 48h: ${draft.duration}_   enter go on   esc cancel`;
  const orders = `r repair   s ${selected?.silenced ? 'lift silence' : 'silence'}`;
  if (isTyping) return `Filter: ${filter}_   enter keep   esc clear`;
  if (opened) return `up/down scroll   ${orders} (both ask first)   esc back   q quit`;
  return `enter open   ${filter ? 'esc show all' : '/ filter'}   ${orders} (both ask first)   q quit`;
}
