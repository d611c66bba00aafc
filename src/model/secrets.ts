import { refined, text } from './shape.ts';

const MASK = '***';

const PASSWORD = /pass(?:word|wd|phrase)|[_-](?:pass|pwd)/.source;
/** How a key or a flag that holds a secret ends. `secretName` and `--token-file` do not. */
const SECRET_KEY = `(?:${PASSWORD}|secret(?:[_-]?id)?|token|credentials?|authorization|cookie|signature|(?:user|custom)[_-]?data|(?:api|access|account|secret|private|client|certificate|encryption|auth|activation|license|shared|signing)[_.-]?key(?:[_-]?data)?|(?<=[A-Z])_KEY|(?<=[?&;])(?:sig|key)|(?<=")auth)(?:[_-]?(?:b64|base64)(?:encoded)?)?`;
/** In quotes, which may be escaped or never closed, or else up to the next space. */
const VALUE = /\\+"[^"]*?(?:\\+"|$)|"(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s"']+/.source;

const IS_PASSWORD = new RegExp(PASSWORD, 'i');
const ASSIGNED = new RegExp(`(${SECRET_KEY})(\\\\*["']?[ \\t]?(?:=>|[=:])[ \\t]*)(${VALUE})`, 'gi');
const AFTER_FLAG = new RegExp(`((?<![\\w-])--?[\\w-]{0,40}?${SECRET_KEY}[ \\t]+)(?!-)(?:${VALUE})`, 'gi');

/** A word, an error code or a status, as follows the colon in `failed to get token: ExpiredToken`. */
const PROSE =
  /^[([]?(?:[a-z]{1,15}(?:[_/'-][a-z]{1,15}){0,3}|[a-z]{0,12}(?:\.?(?:[A-Z]{1,5}[a-z]{1,15})){1,7}|[A-Z]{1,12}(?:_[A-Z]{1,12}){0,4}|[A-Z]{3,8}\d{3,7}(?=:)|\d{3}|[a-z]{1,8}\d{1,3}(?=:))[)\].,:;]*$/;
const SENTENCE_START = /^(the|an?|no|not|cannot|could|failed|unable|invalid|error|authentication|permission|must)\b/i;
const OBJECT_NAME = /^\W*[a-z\d-]+\/[a-z\d.-]+\W*$/;

/** The secrets that show by their form. What a pattern captures stays. */
const FORMS: readonly RegExp[] = [
  /(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----)[^]*?(?=-----END |$)/g,
  // The first part of a bootstrap token is its public name.
  /((?:(?<![A-Za-z\d])|(?<=\\[nt]))[a-z\d]{6}\.)[a-z\d]{16}(?![\w-]|\.\w)/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{4,}\.[\w-]*/g,
  /(:\/\/[^\s:/@]{0,200}:)(?!\d{1,5}[/"])[^\s"]{1,200}(?=@[\w[])/g,
  /(:\/\/)[\w-]{20,200}(?=@)/g,
  /(authorization\W{1,8}(?:bearer|basic|token|digest) )[^\s"'\\]+/gi,
  /(\b(?:bearer|basic|token|api key|access key) \\?["']?)(?=[\w.~+/=-]{0,99}\d)(?=[\w.~+/=-]{0,99}[a-z])[\w.~+/=-]{16,}/gi,
  /(\bpassword (?:is )?\\?["'])[^"']+/gi,
  /((?:^|\s)(?:-u|-U|--user|--proxy-user|--creds)[ =]?["']?[^\s:]{1,99}:)[^\s"']+/g,
  /(\b(?:login|sshpass|ipmitool)\b[^\n|;]{0,200}? -[pP] ?)\S+/g,
  /(\bK10)[\da-f]{20,}::\S+/g,
  /()\b(?:A[KS]IA[A-Z\d]{16}\b|(?:AIza|ya29\.|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|do[opr]_v1_|hv[sb]\.|tskey-|sha256~)[\w.-]{16,})/g,
  /()(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{30,}/g,
  // kubeadm prints its certificate key bare. A digest or an ID has a prefix.
  /(^|\s)[\da-f]{64}(?![\w-])/g,
];

const LONG_RUN = /[A-Za-z\d+/]{32,}={0,2}/g;
/** Most messages have none of these, and a fleet has many thousands of messages. */
const MAY_HOLD_SECRET = /[=:@~_]|\s-|^-|[\w+/.-]{16}|password/i;

/** Replaces credentials in text that another program wrote. Error codes, names and instance IDs stay. */
export function maskSecrets(original: string): string {
  if (!MAY_HOLD_SECRET.test(original)) return original;
  return FORMS.reduce((masked, form) => masked.replace(form, `$1${MASK}`), original)
    .replace(AFTER_FLAG, `$1${MASK}`)
    .replace(ASSIGNED, maskAssigned)
    .replace(LONG_RUN, (run) => (looksRandom(run) ? MASK : run));
}

function maskAssigned(whole: string, key: string, separator: string, value: string, at: number, all: string): string {
  const isInSentence = /^:\s+$/.test(separator);
  // As in `Pod auth/reset-password: cannot evict`.
  const endsName = /\/[a-z\d.-]*$/.test(all.slice(Math.max(0, at - 63), at));
  const isPassword = IS_PASSWORD.test(key) && !endsName;
  const isProse = isInSentence && PROSE.test(value) && (!isPassword || SENTENCE_START.test(value));
  const namesSecret = /^secret$/i.test(key) && OBJECT_NAME.test(value);
  if (isProse || namesSecret) return whole;
  // An object or a list has keys of its own.
  if (/^[{[]$/.test(value)) return whole;
  const quote = /^\\*["']/.exec(value)?.[0] ?? '';
  return `${key}${separator}${quote}${MASK}${quote}`;
}

/** Base64 changes between capitals, small letters and digits far more often than a path or a CamelCase word does. */
function looksRandom(run: string): boolean {
  const stretches = run.match(/[A-Z]+|[a-z]+|\d+/g) ?? [];
  return /[A-Z]/.test(run) && /[a-z]/.test(run) && stretches.length > 0.4 * run.length;
}

/** The shape of a field in which a controller writes free text. */
export const message = refined(text, maskSecrets);
