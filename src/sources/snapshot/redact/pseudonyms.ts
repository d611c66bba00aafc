import { compareText } from '../../../model/words.ts';

export type Form = 'word' | 'number' | 'uuid' | 'privateIp' | 'publicIp' | 'ipv6';

const hex = (index: number, digits: number) => index.toString(16).padStart(digits, '0');
const octets = (index: number) => `${Math.floor(index / 250) % 250}.${(index % 250) + 1}`;

/** Each has the form of what it replaces, since checks parse provider IDs and compare addresses. */
const MAKERS: Readonly<Record<Form, (index: number) => string>> = {
  word: (index) => `x${index.toString(36).padStart(4, '0')}`,
  number: (index) => String(90_000 + index),
  uuid: (index) => `-0000-0000-8000-${hex(index, 12)}`,
  privateIp: (index) => `10.${254 - Math.floor(index / 62_500)}.${octets(index)}`,
  publicIp: (index) => `198.${18 + Math.floor(index / 62_500)}.${octets(index)}`,
  ipv6: (index) => `2001:db8::${hex(index >> 16, 1)}:${hex(index & 0xffff, 1)}`,
};

/** Checks take a word of this length for an instance's ID. */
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
        : given.padEnd(form === 'word' && lower.length >= LONG_WORD ? LONG_WORD : 0, 'x');
    return original === lower ? formed : formed.toUpperCase();
  }

  assign(): void {
    const counts = new Map<Form, number>();
    for (const [key, form] of [...this.#asked].sort(([a], [b]) => compareText(a, b))) {
      let index = counts.get(form) ?? 0;
      // A pseudonym that is also an original would look like a leak.
      while (this.#asked.has(MAKERS[form](index))) index++;
      this.#given.set(key, MAKERS[form](index));
      counts.set(form, index + 1);
    }
  }
}

function otherByteOrder(uuid: string): string {
  const reversed = (group: string) => group.match(/../g)?.reverse().join('');
  return uuid
    .split('-')
    .map((group, index) => (index < 3 ? reversed(group) : group))
    .join('-');
}
