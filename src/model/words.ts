import { present } from './collections.ts';

export function count(amount: number, singular: string, plural = `${singular}s`): string {
  return `${amount} ${amount === 1 ? singular : plural}`;
}

/** `a, b, c and 4 more`: sorted, so that the same facts always read the same. */
export function listOf(items: readonly string[], most = 3, conjunction = 'and'): string {
  const sorted = [...new Set(items)].sort();
  const shown = sorted.length > most ? [...sorted.slice(0, most), `${sorted.length - most} more`] : sorted;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} ${conjunction} ${shown.at(-1)}` : shown.join('');
}

/** Someone else's message, whole and on one line. Screens shorten it; JSON does not. */
export function quote(message: string): string {
  return `"${message.replace(/\s+/g, ' ').trim()}"`;
}

/** Someone else's message without these names and the words that hold a digit: IDs, times and counts. */
export function withoutIdentifiers(message: string, names: readonly (string | undefined)[]): string {
  const known = present(names);
  // What belongs to an object is often named after it.
  const isName = (word: string) =>
    [word, ...word.split('/')].some((part) => known.some((name) => part === name || part.startsWith(`${name}-`)));
  return message.replace(/[\w.:/-]*\w/g, (word) => (/\d/.test(word) || isName(word) ? '*' : word));
}

/** Independent of the locale, so that reports sort the same everywhere. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** The form of a verb or pronoun that agrees with an amount. */
export function agree(amount: number, one: string, several: string): string {
  return amount === 1 ? one : several;
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export const withFullStop = (text: string) => (text.endsWith('.') ? text : `${text}.`);
