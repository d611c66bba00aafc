import { present } from '../../model/collections.ts';
import { HOUR, parseTime } from '../../model/time.ts';

export type Level = 'fatal' | 'error' | 'warning' | 'info';

export interface Named {
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** One entry of a log, which may span several lines. Its text is not masked yet. */
export interface LogRecord {
  readonly at: number | undefined;
  /** Undefined for a bare line. */
  readonly level: Level | undefined;
  readonly text: string;
  readonly hasError: boolean;
  /** Which of a manager's controllers wrote it. */
  readonly controller?: string;
  /** The object that was being reconciled. */
  readonly object: Named | undefined;
  /** The others that its keys name, such as that object's Machine and Cluster. */
  readonly context: readonly Named[];
}

type Fields = Readonly<Record<string, unknown>>;

const KUBELET_TIME = /^(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))(?: |$)/;
const KLOG = /^([IWEF])(\d\d)(\d\d) (\d\d:\d\d:\d\d)\.\d+ +\d+ [^\s\]]+\] ?(.*)$/s;
const ZAP_CONSOLE =
  /^(?:(\d\S+)\s+)?(debug|info|warn|error|dpanic|panic|fatal)\t((?:[^\t]*\t){0,2}?[^\t]*)(?:\t(\{.*))?$/is;
const PAIR =
  /(?<=^|\s)(?:"([^"]{1,60})"|([\w./-]{1,60}))=("(?:[^"\\]|\\.)*"|<\n.*?(?:\n ?>|$)|\{[^{}]*\}(?=\s|$)|\[[^[\]]*\](?=\s|$)|\S*)/gs;
const PANIC = /^(panic|fatal error): /;
const CONTINUATION =
  /^(\s|$|goroutine \d|\[signal |created by |[\w./*()-]{1,200}\([^()]{0,300}\)$|[\w.-]+\/[\w./*()[\]-]+$|[{}\]]$|-{8})/;
const MOST_CONTINUED = 60;
const MOST_KEYS = 60;
/** These two bound the work that any input can cause. */
const MOST_LINES = 20_000;
const LONGEST_LINE = 16_000;

/** Reads klog's text and JSON, zap, logrus and bare lines, in any mix. `now` gives klog's dates their year. */
export function parseLog(log: readonly string[], now: number): LogRecord[] {
  const entries: { at: number | undefined; lines: string[] }[] = [];
  for (const raw of log) {
    const [stamp = '', time] = KUBELET_TIME.exec(raw) ?? [];
    const line = raw.slice(stamp.length);
    const open = entries.at(-1)?.lines;
    if (open && CONTINUATION.test(line)) {
      // klog's keys follow the end of a long value.
      const isWanted = open.length < MOST_CONTINUED && line.length < LONGEST_LINE / 4;
      if (isWanted || (line.startsWith(' >') && open.length < MOST_CONTINUED + 3)) open.push(line);
    } else entries.push({ at: parseTime(time), lines: [line] });
  }
  let before: number | undefined;
  return entries.map(({ at, lines }) => {
    const record = parseEntry(lines, now);
    before = at ?? record.at ?? before;
    return { ...record, at: before };
  });
}

/** The last lines, without colours, private keys and what is not text. */
export function linesOf(log: string): string[] {
  let isInKey = false;
  return log
    .split(/[\r\n]+/)
    .slice(-MOST_LINES)
    .flatMap((whole) => {
      // Half a secret may no longer look like one, so a long line is cut between two words.
      const raw = whole.length > LONGEST_LINE ? whole.slice(0, whole.lastIndexOf(' ', LONGEST_LINE) + 1) : whole;
      // A key that spans lines cannot be masked line by line.
      const isKeyData = isInKey && /(^|\s)[\w+/=]+\s*$/.test(raw.slice(-100)) && raw.length < 200;
      isInKey = isKeyData || /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*$/.test(raw);
      if (isKeyData || raw.trim() === '' || raw.split('\uFFFD', 4).length > 3) return [];
      return raw.replace(/[^\P{Cc}\s]\[[\d;?]*[A-Za-z]|[^\P{Cc}\t]|\uFEFF/gu, '');
    });
}

export function parseEntry(lines: readonly string[], now: number): LogRecord {
  const [first = ''] = lines;
  const whole = lines.join('\n');
  if (PANIC.test(first)) return bare(present([first, firstOwnFrame(lines)]).join(' in '), 'fatal');
  const json = objectIn(first);
  if (json) return fromFields(json);
  const klog = KLOG.exec(whole);
  if (klog) {
    const [, level, month, day, clock, body = ''] = klog;
    const inYear = (year: number) => parseTime(`${year}-${month}-${day}T${clock}Z`);
    const year = new Date(now).getUTCFullYear();
    const at = [year, year - 1].map(inYear).find((time) => time !== undefined && time < now + 48 * HOUR);
    return { ...fromFields({ ...klogFields(body), level }), at };
  }
  const zap = ZAP_CONSOLE.exec(first);
  if (zap) {
    const [, ts, level, words = '', fields = ''] = zap;
    return fromFields({ ...objectIn(fields), ts, level, msg: words.split('\t').at(-1) });
  }
  return /(^|\s)level=\w+ /.test(first) ? fromFields(pairsIn(first)) : bare(first);
}

function bare(text: string, level?: Level): LogRecord {
  return { at: undefined, level, text, hasError: false, object: undefined, context: [] };
}

/** The function that panicked, which is the first that is not Go's own or a library's handler. */
function firstOwnFrame(lines: readonly string[]): string | undefined {
  return lines
    .map((line) => /^(\S+)\([^()]*\)$/.exec(line)?.[1])
    .find((name) => name && !/^(panic|runtime)\b|controller-runtime|apimachinery|\.must$/i.test(name));
}

function objectIn(text: string): Fields | undefined {
  return text.startsWith('{"') && text.trimEnd().endsWith('}') ? (decoded(text) as Fields | undefined) : undefined;
}

function decoded(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** A structured line starts with its quoted message. Older releases quote each key, after the logger's name. */
function klogFields(body: string): Fields {
  if (/(^|\s)"msg"=/.test(body)) return pairsIn(body);
  const [quoted, msg] = /^(?:\S+: )?("(?:[^"\\]|\\.)*")(?= [\w"]|\s*$)/s.exec(body) ?? [];
  const pairs = quoted ? pairsIn(body.slice(quoted.length)) : {};
  const isStructured = quoted && (Object.keys(pairs).length > 0 || quoted.length === body.trimEnd().length);
  return isStructured && msg ? { ...pairs, msg: valueOf(msg) } : { msg: body };
}

function pairsIn(text: string): Fields {
  return Object.fromEntries(
    [...text.matchAll(PAIR)]
      .slice(0, MOST_KEYS)
      .map(([, quoted, key, value = '']) => [quoted ?? key ?? '', valueOf(value)] as const),
  );
}

function valueOf(value: string): unknown {
  if (value.startsWith('<\n')) return value.slice(2).replace(/\n ?>$/, '');
  if (value.startsWith('"')) return (value.includes('\\') ? decoded(value) : undefined) ?? value.slice(1, -1);
  return objectIn(value) ?? value;
}

const ERROR_KEY = /^(err|errors?|panic|cause)$/i;
const BOILERPLATE =
  /^(msg|level|severity|v|ts|time(stamp)?|logger|caller|file|func|source|commit|stack(trace)?|errorVerbose|errorCauses|name|namespace|controller\w*|reconciler .*|worker.*)$|(reconcile|request|trace|correlation)[_-]?id$/i;
/** Kinds, and the keys that loggers without controller-runtime use for an object. */
const OBJECT_KEY =
  /^[A-Z]|(machine|set|deployment|cluster|pool|claim|node|host|object|request|pod|attachment|key)(_?name)?$/i;
const MEMBER_KEY = /(machine|claim|node|host)(_?name)?$/i;

function fromFields(fields: Fields): LogRecord {
  const entries = Object.entries(fields);
  const message = textOf(fields.msg ?? fields.message);
  const errors = present(entries.map(([key, value]) => ERROR_KEY.test(key) && textOf(value)));
  const namespace = textOf(fields.namespace) || undefined;
  const others = entries.filter(([key]) => !BOILERPLATE.test(key) && !ERROR_KEY.test(key));
  const named = others.flatMap(([key, value]) => {
    const object = (OBJECT_KEY.test(key) || typeof value === 'object') && namedBy(value, namespace);
    return object ? { key, object } : [];
  });
  const details = others
    .filter(([key, value]) => !named.some((one) => one.key === key) && value !== message)
    .filter(([key]) => errors.length === 0 || /reason|message|code|detail/i.test(key))
    .map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  const kind = fields.controllerKind ?? fields['reconciler kind'];
  const own = named.find(({ key }) => key === kind) ?? named.find(({ key }) => MEMBER_KEY.test(key));
  // controller-runtime's wrappers say nothing that the error does not.
  const lead = errors.length > 0 && /^(Reconciler|Unhandled) error$/i.test(message) ? '' : message;
  return {
    at: timeOf(fields.ts ?? fields.time ?? fields.timestamp),
    level:
      levelOf(textOf(fields.level ?? fields.severity)) ?? (errors.length > 0 && !('v' in fields) ? 'error' : 'info'),
    text: [present([lead, ...errors]).join(': '), ...details].join(' '),
    hasError: errors.length > 0,
    controller: textOf(fields.controller ?? kind),
    object: (own?.key === kind ? own?.object : undefined) ?? namedBy(fields.name, namespace) ?? own?.object,
    context: named.map(({ object }) => object),
  };
}

function textOf(value: unknown): string {
  if (value === undefined || value === null || value === 'null' || value === '<nil>') return '';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function namedBy(value: unknown, namespace: string | undefined): Named | undefined {
  if (typeof value === 'object' && value !== null) {
    const { name, Name = name, namespace: own, Namespace = own } = value as Fields;
    return typeof Name === 'string' ? { name: Name, namespace: textOf(Namespace) || undefined } : undefined;
  }
  const [, own, name] = /^(?:([a-z\d-]*)\/)?([a-z\d][a-z\d.-]*)$/.exec(textOf(value)) ?? [];
  return name ? { name, namespace: own || namespace } : undefined;
}

function levelOf(level: string): Level | undefined {
  if (/^(f|d?panic|crit)/i.test(level)) return 'fatal';
  if (/^e/i.test(level)) return 'error';
  return /^w/i.test(level) ? 'warning' : level ? 'info' : undefined;
}

/** klog counts milliseconds, and zap seconds. */
function timeOf(value: unknown): number | undefined {
  const amount = Number(value);
  if (amount > 1e9 && amount < 1e13) return amount > 1e11 ? amount : amount * 1000;
  return /^\d{4}-/.test(textOf(value)) ? parseTime(textOf(value)) : undefined;
}
