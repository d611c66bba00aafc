import { isIPv4, isIPv6 } from 'node:net';
import { PLUGIN_NAME } from '../../../model/records.ts';
import { Pseudonyms } from './pseudonyms.ts';
import { HOSTING_DOMAINS, MEASURE, MESSAGE_WORDS, PUBLIC_CODE, PUBLIC_DOMAINS, PUBLIC_WORDS } from './vocabulary.ts';

const WORD = /[\p{L}\p{N}]+/gu;
const below = (domains: ReadonlySet<string>, levels: number) =>
  `(?:[a-z\\d-]{1,63}\\.){0,${levels}}(?:${[...domains].join('|').replaceAll('.', '\\.')})(?![\\w-]|\\.\\w)`;
const KEY_PREFIX = `${below(PUBLIC_DOMAINS, 8)}|${below(HOSTING_DOMAINS, 1)}|${PLUGIN_NAME}(?=/)`;

/** What is replaced or kept as a whole. The first that fits wins. */
const PIECE = new RegExp(
  [
    /(?<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)/.source,
    /(?<scheme>(?<![\w-])[a-z][a-z\d]{0,15}:\/\/)/.source,
    `(?<key>(?<![\\w.@-]|//)(?:${KEY_PREFIX})(?:/[\\w.-]+(?![\\w./^-]))?)`,
    /(?<uuid>[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12})/.source,
    /(?<ipv4>(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\d))/.source,
    /(?<ipv6>(?<![\w:])[\da-fA-F]{0,4}(?::[\da-fA-F]{0,4}){2,7}(?![\w:]))/.source,
    /(?<port>(?<=[\w\]]):\d{2,5}(?![\w:.-]))/.source,
    WORD.source,
  ].join('|'),
  'gu',
);

/** Words that are joined as in a name, a path or an address, or that are quoted or assigned. */
const COMPOUND = /[\p{L}\p{N}]+(?:[-._/:@+^%\\|]+[\p{L}\p{N}]+)*/gu;
const PRIVATE_IP = /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)/;
const EVERYONES_IP = /^(127\.0\.0\.1|0\.0\.0\.0|::1?)$/;
/** The user chooses what follows the slash of these keys. */
const OPEN_KEY = /hook\.|^node-(role|restriction)\.|^feature\./;
/** Such as a condition's type, or a cloud's error code. */
const CAMEL_CASE = /^[A-Za-z]*[a-z][A-Z][A-Za-z]*$/;

/**
 * Rewrites text word by word, so that whatever one name shares with another, or with a message, it still shares.
 * In an identifier only public words stay. In a message, so do plain words that no identifier has.
 */
export class TextRedactor {
  readonly pseudonyms = new Pseudonyms();
  readonly #kinds: ReadonlySet<string>;
  readonly #names: ReadonlySet<string>;
  readonly #hosts: ReadonlySet<string>;
  /** The names of Machines and Nodes that have only public words, and go all the same. */
  readonly #plainHosts: RegExp | undefined;
  readonly #inIdentifiers = new Set<string>();

  /** The objects' names and kinds, and the names of hosts, all in lower case. */
  constructor({ names, kinds, hosts }: Record<'names' | 'kinds' | 'hosts', ReadonlySet<string>>) {
    this.#hosts = hosts;
    this.#names = names;
    this.#kinds = kinds;
    const plain = [...hosts].filter(
      (host) => /^[a-z-]+$/.test(host) && host.split('-').every((word) => this.#isPublic(word)),
    );
    const longestFirst = plain.sort((a, b) => b.length - a.length).join('|');
    this.#plainHosts = plain.length > 0 ? new RegExp(`(?<![\\w.])(?:${longestFirst})(?![\\w:])`, 'g') : undefined;
  }

  identifier(text: string): string {
    return this.#rewrite(text, (word) => {
      this.#inIdentifiers.add(word.toLowerCase());
      return true;
    });
  }

  /** Knows only the identifiers that came before it. */
  message(text: string): string {
    return this.#rewrite(text, (word, isInCompound) => {
      const lower = word.toLowerCase();
      if (this.#names.has(lower) && (word === lower || !MESSAGE_WORDS.has(lower))) return true;
      if (this.#inIdentifiers.has(lower)) return isInCompound || !MESSAGE_WORDS.has(lower);
      return /\d/.test(word) || (isInCompound && !MESSAGE_WORDS.has(lower) && !CAMEL_CASE.test(word));
    });
  }

  #rewrite(text: string, isPrivate: (word: string, isInCompound: boolean) => boolean): string {
    const compounds = [...text.matchAll(COMPOUND)];
    const hosts = this.#plainHosts ? [...text.matchAll(this.#plainHosts)] : [];
    let next = 0;
    const word = (original: string, offset: number) => {
      while ((compounds[next + 1]?.index ?? Infinity) <= offset) next++;
      const { 0: whole = original, index = offset } = compounds[next] ?? {};
      if (hosts.some((host) => host.index === offset)) return this.pseudonyms.of('word', original);
      if (this.#isPublic(original) || MEASURE.test(whole)) return original;
      const isSetApart = /^(=|["'`].*["'`]$)/.test(text.slice(Math.max(index - 1, 0), index + whole.length + 1));
      if (!isPrivate(original, whole !== original || isSetApart)) return original;
      return this.pseudonyms.of(/^\d+$/.test(original) ? 'number' : 'word', original);
    };
    let rewritten = '';
    let end = 0;
    for (const match of text.matchAll(PIECE)) {
      rewritten +=
        text.slice(end, match.index) +
        (this.#piece(match.groups ?? {}) ?? match[0].replace(WORD, (one, at: number) => word(one, match.index + at)));
      end = match.index + match[0].length;
    }
    return rewritten + text.slice(end);
  }

  #piece({ time, scheme, port, key, uuid, ipv4 = '', ipv6 = '' }: Partial<Record<string, string>>): string | undefined {
    if (key) return this.#publicKey(key);
    if (uuid) return this.pseudonyms.of('uuid', uuid);
    if (EVERYONES_IP.test(ipv4 + ipv6)) return ipv4 + ipv6;
    if (isIPv4(ipv4)) return this.pseudonyms.of(PRIVATE_IP.test(ipv4) ? 'privateIp' : 'publicIp', ipv4);
    if (isIPv6(ipv6)) return this.pseudonyms.of('ipv6', ipv6);
    return time ?? scheme ?? port;
  }

  #publicKey(key: string): string {
    const [domain = '', name] = key.split('/');
    // A host may lie below a project's domain too.
    const prefix = this.#hosts.has(domain) ? domain.replace(WORD, (word) => this.identifier(word)) : domain;
    if (name === undefined) return prefix;
    return `${prefix}/${OPEN_KEY.test(domain) ? this.identifier(name) : name}`;
  }

  #isPublic(word: string): boolean {
    const lower = word.toLowerCase();
    const isKind =
      !this.#names.has(lower) &&
      [lower, lower.replace(/s$/, ''), lower.replace(/es$/, '')].some((one) => this.#kinds.has(one));
    return PUBLIC_WORDS.has(lower) || PUBLIC_CODE.test(word) || isKind;
  }
}
