import { isIPv4, isIPv6 } from 'node:net';
import { PLUGIN_NAME } from '../../../model/records.ts';
import { Pseudonyms } from './pseudonyms.ts';
import { HOSTING_DOMAINS, isMessageWord, isPublicWord, MEASURE, PUBLIC_DOMAINS } from './vocabulary.ts';

const WORD = /[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu;
const anyOf = (domains: Iterable<string>) => `(?:${[...domains].join('|').replaceAll('.', '\\.')})`;
const below = (domains: ReadonlySet<string>, levels: number) =>
  `(?:[a-z\\d-]{1,63}\\.){0,${levels}}${anyOf(domains)}(?![\\w-]|\\.\\w)`;
const KEY_PREFIX = `${below(PUBLIC_DOMAINS, 8)}|${below(HOSTING_DOMAINS, 1)}|${PLUGIN_NAME}(?=/)`;
const KEY_PARTS = new RegExp(`^(|.*?\\.)(${anyOf([...PUBLIC_DOMAINS, ...HOSTING_DOMAINS, PLUGIN_NAME])})(/.*|)$`);

/** What is replaced or kept as a whole. The first that fits wins. */
const PIECE = new RegExp(
  [
    /(?<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)/.source,
    `(?<key>(?<![\\w.@-]|//)(?:${KEY_PREFIX})(?:/[\\w.-]+(?![\\w./^-]))?)`,
    /(?<uuid>[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12})/.source,
    /(?<ipv4>(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\d))/.source,
    /(?<ipv6>(?<![\w:])[\da-fA-F]{0,4}(?::[\da-fA-F]{0,4}){2,7}(?![\w:]))/.source,
    /(?<port>(?<=[\w\]]):\d{2,5}(?![\w.-]|:\S))/.source,
    WORD.source,
  ].join('|'),
  'gu',
);

/** Words that are joined as in a name, a path or an address. */
const COMPOUND = /[\p{L}\p{N}]+(?:[-._/:@+^%\\|]+[\p{L}\p{N}]+)*/gu;
const PRIVATE_IP = /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)/;
const EVERYONES_IP = /^(127\.0\.0\.1|0\.0\.0\.0|::1?)$/;
/** The user chooses what follows the slash of these keys, and what comes before these domains. */
const OPEN_KEY = /hook\.|(^|\.)node-(role|restriction)\.|^feature\.|(^|\.)node\.cluster\./;
const OPEN_SUBDOMAIN = /^.*\.(?=node-(role|restriction)\.|node\.cluster\.)/;
/** In quotes: one word, or a few of which a later one has a capital. A longer quotation is a sentence. */
const QUOTED_NAME =
  /(?<![\p{L}\p{N}])["'`“‘«](?:[^\s"'`“‘«”’»]+|(?=[^"'`”’»]{1,99} \p{Lu})[\p{L}\p{N}.-]+(?: [\p{L}\p{N}.-]+){1,5}\\?)["'`”’»]/gu;
/** Clouds quote their error codes too. */
const BEFORE_CONSTANT = /(code|reason|status|type)\W{1,6}$/i;
const CAMEL_CASE_PART = /\p{Lu}+(?!\p{Ll})\d*|\p{Lu}?\p{Ll}+\d*|[^\p{Lu}\p{Ll}]+/gu;

/** Where in a text a word stands. */
interface Position {
  /** Punctuation joins it to another word. */
  readonly isJoined: boolean;
  /** It is quoted, assigned, or part of a path or a mail address. */
  readonly isNamed: boolean;
}

/**
 * Rewrites text word by word, so that whatever one name shares with another, or with a message, it still shares.
 * A word stays only if vocabulary.ts has it. Where a name stands, fewer words do than in a sentence.
 */
export class TextRedactor {
  readonly pseudonyms = new Pseudonyms();
  readonly #kinds: ReadonlyMap<string, string>;
  readonly #names: ReadonlySet<string>;
  readonly #hosts: ReadonlySet<string>;
  /** The names of Machines and Nodes that have only public words, and go all the same. */
  readonly #plainHosts: RegExp | undefined;
  readonly #inIdentifiers = new Set<string>();
  readonly #constants = new Set<string>();

  /** The objects' kinds; and, in lower case, their names and the names of hosts. */
  constructor({ names, kinds, hosts }: Record<'names' | 'kinds' | 'hosts', ReadonlySet<string>>) {
    this.#hosts = hosts;
    this.#names = names;
    this.#kinds = new Map([...kinds].map((kind) => [kind.toLowerCase(), kind]));
    const plain = [...hosts].filter(
      (host) => /^[a-z-]+$/.test(host) && host.split('-').every((word) => isPublicWord(word) || this.#kindIn(word)),
    );
    const longestFirst = plain.sort((a, b) => b.length - a.length).join('|');
    this.#plainHosts = plain.length > 0 ? new RegExp(`(?<![\\w.])(?:${longestFirst})(?![\\w:])`, 'g') : undefined;
  }

  identifier(text: string): string {
    return this.#rewrite(text, (word) => {
      this.#inIdentifiers.add(word.toLowerCase());
      return this.#pseudonym(word);
    });
  }

  /** A kind, a phase, or a condition's type or reason. Anyone can define one, so `AcmeReady` becomes `PamudReady`. */
  constant(text: string): string {
    return text.replace(WORD, (word) => {
      this.#constants.add(word);
      return this.#knownParts(word);
    });
  }

  /** Knows only the identifiers and constants that came before it. */
  message(text: string): string {
    return this.#rewrite(text, (word, { isJoined, isNamed }) => {
      const lower = word.toLowerCase();
      if (word !== lower && this.#constants.has(word)) return this.#knownParts(word);
      const isPartOfName = this.#inIdentifiers.has(lower) && (isJoined || !isMessageWord(word));
      return isNamed || isPartOfName || this.#names.has(word) ? this.#pseudonym(word) : this.#knownParts(word);
    });
  }

  /** `other` rewrites the words that are not public everywhere. */
  #rewrite(text: string, other: (word: string, position: Position) => string): string {
    const [compoundAt, quotationAt] = [matchAt(text, COMPOUND), matchAt(text, QUOTED_NAME)];
    const hosts = new Set(this.#plainHosts ? [...text.matchAll(this.#plainHosts)].map(({ index }) => index) : []);
    const word = (original: string, offset: number) => {
      const { 0: whole = original, index = offset } = compoundAt(offset) ?? {};
      if (hosts.has(offset)) return this.#pseudonym(original);
      if (isPublicWord(original) || MEASURE.test(whole)) return original;
      const before = text.slice(Math.max(index - 12, 0), index);
      const isSetApart = before.endsWith('=') || quotationAt(offset) !== undefined;
      const isNamed = (isSetApart && !BEFORE_CONSTANT.test(before)) || /[/\\@]/.test(whole);
      return this.#kindIn(original) ?? other(original, { isJoined: whole !== original, isNamed });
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

  #piece({ time, port, key, uuid, ipv4 = '', ipv6 = '' }: Partial<Record<string, string>>): string | undefined {
    if (key) return this.#projectKey(key);
    if (uuid) return this.pseudonyms.of('uuid', uuid);
    if (EVERYONES_IP.test(ipv4 + ipv6)) return ipv4 + ipv6;
    if (isIPv4(ipv4)) return this.pseudonyms.of(PRIVATE_IP.test(ipv4) ? 'privateIp' : 'publicIp', ipv4);
    if (isIPv6(ipv6)) return this.pseudonyms.of('ipv6', ipv6);
    return time ?? port;
  }

  /** Only the domain is surely the project's: users put keys of their own below it, and hosts too. */
  #projectKey(key: string): string {
    const [, subdomain = '', domain = '', name = ''] = KEY_PARTS.exec(key) ?? [];
    const prefix = subdomain + domain;
    const chosen = this.#hosts.has(prefix) ? subdomain : (OPEN_SUBDOMAIN.exec(prefix)?.[0] ?? '');
    const known = (text: string) => text.replace(WORD, (word) => this.#kindIn(word) ?? this.#knownParts(word));
    const rest = OPEN_KEY.test(prefix) ? this.identifier(name) : known(name);
    return this.identifier(chosen) + known(subdomain.slice(chosen.length)) + domain + rest;
  }

  /** A kind is the same kind in `awsmachines.infrastructure.cluster.x-k8s.io`. Undefined for any other word. */
  #kindIn(word: string): string | undefined {
    const lower = word.toLowerCase();
    const singular = [lower, lower.replace(/s$/, ''), lower.replace(/es$/, '')].find((one) => this.#kinds.has(one));
    const kind = singular && this.#kinds.get(singular);
    if (!kind || (word !== kind && this.#names.has(lower))) return undefined;
    const redacted = this.#knownParts(kind);
    if (redacted === kind) return word;
    return (word === lower ? redacted.toLowerCase() : redacted) + word.slice(kind.length);
  }

  /** Keeps the parts of a CamelCase word that are known. Each run of other parts gets one pseudonym. */
  #knownParts(word: string): string {
    if (isMessageWord(word)) return word;
    const parts = /\p{Lu}/u.test(word) ? (word.match(CAMEL_CASE_PART) ?? []) : [word];
    let [kept, unknown] = ['', ''];
    while (parts.length > 0) {
      // A word such as OpenStack spans several parts.
      const isKnown = (text: string) => (text.length > 1 || text === 'A') && isMessageWord(text);
      const length = [3, 2, 1].find((count) => isKnown(parts.slice(0, count).join('')));
      const part = parts.splice(0, length ?? 1).join('');
      if (length) [kept, unknown] = [kept + this.#pseudonym(unknown) + part, ''];
      else unknown += part;
    }
    return kept + this.#pseudonym(unknown);
  }

  #pseudonym(word: string): string {
    return word && this.pseudonyms.of(/^\d+$/.test(word) ? 'number' : 'word', word);
  }
}

/** Gives the match that covers an offset. Offsets must be asked for in rising order. */
function matchAt(text: string, pattern: RegExp): (offset: number) => RegExpExecArray | undefined {
  const matches = [...text.matchAll(pattern)];
  let next = 0;
  return (offset) => {
    while ((matches[next + 1]?.index ?? Infinity) <= offset) next++;
    const match = matches[next];
    return match && match.index <= offset && offset < match.index + match[0].length ? match : undefined;
  };
}
