import { groupBy } from '../../../model/collections.ts';
import { otherByteOrder } from '../../../model/provider-id.ts';
import { compareText } from '../../../model/words.ts';

export type Form = 'word' | 'number' | 'uuid' | 'privateIp' | 'publicIp' | 'ipv6';

const hex = (index: number, digits: number) => index.toString(16).padStart(digits, '0');
const octets = (index: number) => `${Math.floor(index / 250) % 250}.${(index % 250) + 1}`;

/** Each has the form of what it replaces, since checks parse provider IDs and compare addresses. */
const MAKERS: Readonly<Record<Form, (index: number, total: number) => string>> = {
  word: madeUpWord,
  number: (index) => String(90_000 + index),
  uuid: (index) => `-0000-0000-8000-${hex(index, 12)}`,
  privateIp: (index) => `10.${254 - Math.floor(index / 62_500)}.${octets(index)}`,
  publicIp: (index) => `198.${18 + Math.floor(index / 62_500)}.${octets(index)}`,
  ipv6: (index) => `2001:db8::${hex(index >> 16, 1)}:${hex(index & 0xffff, 1)}`,
};

/** Checks take a word of this length, with digits, for an instance's ID. */
const LONG_WORD = 8;

/**
 * Pseudonyms are counted, not derived from what they replace, so no guess can be tested against them. They are handed
 * out in alphabetical order, so that reports list things as before. That takes two rounds: ask for all, then `assign`.
 */
export class Pseudonyms {
  readonly #asked = new Map<string, Form>();
  readonly #given = new Map<string, string>();

  of(form: Form, original: string): string {
    const lower = original.toLowerCase();
    // vSphere reports one UUID in two byte orders. They stay that pair.
    const key = form === 'uuid' ? ([lower, otherByteOrder(lower)].sort()[0] ?? lower) : lower;
    this.#asked.set(key, form);
    const given = this.#given.get(key) ?? '';
    const formed =
      form === 'uuid'
        ? `${key === lower ? '0000000a' : '0a000000'}${given}`
        : given.padEnd(form === 'word' && lower.length >= LONG_WORD && /\d/.test(lower) ? LONG_WORD : 0, '0');
    if (original === lower) return formed;
    // Provider IDs that differ only in case still do.
    const isCapitalized = form === 'word' && /^\p{Lu}.*\p{Ll}/u.test(original);
    return isCapitalized ? formed.replace(/^./, (first) => first.toUpperCase()) : formed.toUpperCase();
  }

  assign(): void {
    for (const [form, asked] of groupBy([...this.#asked], ([, own]) => own)) {
      // A pseudonym that is also an original would look like a leak, so there are twice as many as needed.
      const total = 2 * asked.length;
      const unused = Array.from({ length: total }, (_, index) => MAKERS[form](index, total)).filter(
        (one) => !this.#asked.has(one),
      );
      const originals = asked.map(([key]) => key).sort(compareText);
      for (const [index, key] of originals.entries()) this.#given.set(key, unused[index] ?? '');
    }
  }
}

const LETTERS = ['bdkmnprtvz', 'aou'] as const;

/** A word that can be said aloud. The words of one snapshot lie far apart in the alphabet, so that they are told apart. */
function madeUpWord(index: number, total: number): string {
  const places: string[] = [];
  let words = 1;
  while (places.length < 5 || words < total) {
    places.push(LETTERS[places.length % 2] ?? '');
    words *= places.at(-1)?.length ?? 1;
  }
  const rank = Math.floor((index * words) / total);
  return places.map((letters) => letters[Math.floor(rank / (words /= letters.length)) % letters.length]).join('');
}
