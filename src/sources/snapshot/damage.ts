import { GROUP } from '../../dialects/cluster-api/keys.ts';
import { decodeText } from '../../kube/text.ts';
import { present } from '../../model/collections.ts';
import { OperatorError } from '../../model/errors.ts';
import { KINDS } from '../../model/kinds.ts';
import type { Note } from '../../model/report.ts';
import { count } from '../../model/words.ts';
import { DECLARED_KINDS } from '../trim.ts';
import type { InputFile } from './files.ts';
import type { OddObject } from './objects.ts';

/** A file that could not be parsed, and that holds nothing which a diagnosis is known to read. */
export interface Damage {
  readonly problem: string;
  /** The dump has lost some objects of these kinds. */
  readonly kinds: readonly string[];
}

/**
 * As tools name files and folders: `Machine`, `nodes`, `pod-disruption-budgets`. Of all ConfigMaps one is read, and a
 * diagnosis can do without it.
 */
const NAMES_READ = new Set(
  DECLARED_KINDS.filter(({ kind }) => kind !== KINDS.configMap.kind).flatMap(({ kind }) =>
    ['', 's', 'es'].map((end) => kind.toLowerCase() + end),
  ),
);
/** Nobody can list the kinds that providers define, but their groups end alike. */
const isOfProvider = (apiVersion: string) => apiVersion.includes(GROUP);

/** Throws `error` again unless the file is plainly about something else. */
export function damageOf({ path, bytes }: InputFile, error: unknown): Damage {
  const isAlone = path === '' || /(^|\/)(objects|snapshot)\.json$/.test(path);
  if (!(error instanceof OperatorError) || isAlone) throw error;
  const text = decodeText(bytes).replace(/"ownerReferences":\[[^\]]*\]/g, '');
  const kinds = outermost(text, 'kind')
    .map((kind) => kind.replace(/List$/, ''))
    .filter(Boolean);
  const matters =
    outermost(text, 'apiVersion').some(isOfProvider) ||
    (kinds.length > 0 ? kinds.some(isNameRead) : isNamedForKindRead(path));
  if (matters) throw error;
  return { problem: error.message, kinds };
}

/** The values of a field in the file's objects, found by indentation, but not in what they refer to or embed. */
function outermost(text: string, field: 'kind' | 'apiVersion'): string[] {
  const mentions = [
    ...text.matchAll(new RegExp(`(?:^([ \\t-]*)"?|[{,]")${field}"?: ?["']?([\\w./-]+)(?=["'\\s])`, 'gm')),
  ];
  const depthOf = ([, indent = '']: RegExpExecArray) => indent.length;
  // The objects of a List lie one level further in.
  const itemDepth = /^([ \t]*)"?items"?:[\s[{]*?\n([ \t-]*)["\w]/m.exec(text)?.[2]?.length;
  const depth = itemDepth ?? mentions.reduce((least, mention) => Math.min(least, depthOf(mention)), Infinity);
  return mentions.filter((mention) => depthOf(mention) <= depth).map(([, , value = '']) => value);
}

/** The last folders count, since a must-gather keeps every file below `namespaces`. */
function isNamedForKindRead(path: string): boolean {
  const steps = path
    .replace(/(^|\/)(namespaces|clusters)\//, '/')
    .split('/')
    .slice(-3);
  return steps.some(isNameRead);
}

function isNameRead(name: string): boolean {
  return NAMES_READ.has(name.toLowerCase().replace(/[._].*|-/g, ''));
}

export function notesOn(damage: readonly Damage[], odd: readonly OddObject[]): Note[] {
  const note = (what: string, [first, ...others]: readonly { readonly problem: string }[]) =>
    first && {
      text: `Passed over ${what}${others.length > 0 ? ', such as' : ':'} ${first.problem.replace(/\.?$/, '.')}`,
    };
  return present([
    note(`${count(damage.length, 'malformed file')} about other things than Machines and Nodes`, damage),
    note(count(odd.length, 'malformed object'), odd),
  ]);
}
