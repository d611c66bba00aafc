import { groupBy, groupByEach, leastBy } from './collections.ts';
import { usageError } from './errors.ts';
import type { StringMap } from './object.ts';

export interface SelectorRequirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

export interface LabelSelector {
  readonly matchLabels?: StringMap;
  readonly matchExpressions?: readonly SelectorRequirement[];
}

/** An empty selector matches everything. What an absent one means differs by API, so callers decide. */
export function matchesSelector(selector: LabelSelector, labels: StringMap = {}): boolean {
  const { matchLabels, matchExpressions } = selector;
  for (const key in matchLabels) if (labels[key] !== matchLabels[key]) return false;
  return matchExpressions?.every((requirement) => meets(requirement, labels)) ?? true;
}

function meets({ key, operator, values = [] }: SelectorRequirement, labels: StringMap): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return Number(value) > Number(values[0]);
    case 'Lt':
      return Number(value) < Number(values[0]);
    default:
      return false;
  }
}

/** For each thing that a selector demands by value, the `key=value` pairs of which a match has one. */
export function demandedPairs({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string[][] {
  return [
    ...labelPairs(matchLabels).map((pair) => [pair]),
    ...matchExpressions
      .filter(({ operator }) => operator === 'In')
      .map(({ key, values = [] }) => values.map((value) => `${key}=${value}`)),
  ];
}

export function labelPairs(labels: StringMap = {}): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`);
}

/** Finds the items whose selectors match some labels without trying each: an item is filed under its rarest demand. */
export function selectorIndex<T>(items: readonly T[], selectorOf: (item: T) => LabelSelector) {
  const uses = groupBy(
    items.flatMap((item) => demandedPairs(selectorOf(item)).flat()),
    (pair) => pair,
  );
  const commonness = (pairs: readonly string[]) => Math.max(...pairs.map((pair) => uses.get(pair)?.length ?? 0));
  const ANY = '';
  const filed = groupByEach(items, (item) => leastBy(demandedPairs(selectorOf(item)), commonness) ?? [ANY]);
  return (labels: StringMap | undefined): T[] =>
    [ANY, ...labelPairs(labels)]
      .flatMap((pair) => filed.get(pair) ?? [])
      .filter((item) => matchesSelector(selectorOf(item), labels));
}

export function isValidSelector(selector: LabelSelector): boolean {
  return (selector.matchExpressions ?? []).every(({ operator, values = [] }) =>
    operator === 'In' || operator === 'NotIn'
      ? values.length > 0
      : (operator === 'Exists' || operator === 'DoesNotExist') && values.length === 0,
  );
}

const KEY = String.raw`[A-Za-z0-9][\w./-]*`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*(${KEY})$`);
const COMPARISON = new RegExp(String.raw`^(${KEY})\s*(==|=|!=|>|<)\s*([\w.-]*)$`);
const MEMBERSHIP = new RegExp(String.raw`^(${KEY})\s+(in|notin)\s*\(([\w.,\s-]*)\)$`);
const OPERATORS: StringMap = { '=': 'In', '==': 'In', in: 'In', '!=': 'NotIn', notin: 'NotIn', '>': 'Gt', '<': 'Lt' };

/** Parses the syntax of kubectl's `-l`. */
export function parseSelector(text: string): LabelSelector {
  if (text.trim() === '') return {};
  const commaOutsideParentheses = /,(?![^(]*\))/;
  return { matchExpressions: text.split(commaOutsideParentheses).map((term) => parseRequirement(term.trim())) };
}

function parseRequirement(term: string): SelectorRequirement {
  const [, negated, presentKey] = PRESENCE.exec(term) ?? [];
  if (presentKey) return { key: presentKey, operator: negated ? 'DoesNotExist' : 'Exists' };

  const [, key, sign = '', values = ''] = COMPARISON.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  const operator = OPERATORS[sign];
  if (!key || !operator) {
    throw usageError(`"${term}" is not a label selector.`, 'Write key=value, key!=value, key in (a,b), key or !key.');
  }
  return { key, operator, values: values.split(',').map((value) => value.trim()) };
}
