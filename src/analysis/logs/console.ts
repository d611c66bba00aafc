import { groupBy, uniqueBy } from '../../model/collections.ts';
import { BOOT_PROGRAMS } from '../../model/vendors.ts';
import { linesOf, parseEntry } from './parse.ts';
import { EXCEPTION, FAILURE, gistOf, SUCCESS, withoutPaths } from './wording.ts';

export interface ConsoleLine {
  readonly text: string;
  readonly count: number;
  readonly isFailure: boolean;
}

interface Line {
  readonly position: number;
  readonly program: string | undefined;
  readonly text: string;
  readonly gist: string;
  /** A `verdict` says that a unit or a stage has given up. The cause is in the lines before it. */
  readonly tone: 'verdict' | 'failure' | 'warning' | 'plain';
}

const { setUp, ofNode, kernelTags } = BOOT_PROGRAMS;

const UPTIME = /^(?:<\d+>)?\[ *\d+\.\d+\] ?(?:\[ *[TC]\d+\] )?/;
const SYSLOG =
  /^(?:<\d+>)?(?:\w{3} [ \d]\d [\d:]{8}(?:\.\d+)?|\d{4}-\d\d-\d\dT\S+) (?:[\w.-]+ )?(?=[\w.@()-]+(?:\[\d+\])?: )/;
const PROGRAM = new RegExp(
  String.raw`^(?:([\w.@()/-]+)\[\d+\]:|\[(${kernelTags.source})\]|(cloud-init|user-data|dracut[\w-]*):) ?`,
);
const PYTHON_LOG = /^\d{4}-\d\d-\d\d [\d:,]+ - /;
const BOOT = /^(?:\[[ \d.]+\] )?Linux version \d/;

const VERDICT =
  /^\[FAILED\]|^Failed to start |failed to run module|running module .* failed|failed (run of )?stage|\bignition failed|failed with result|main process exited, code=\w+, status=[1-9]|emergency (mode|shell)|sequence: failed|entering maintenance|kernel panic/i;
/** A supervisor's verdict that has its cause with it, as in `service[kubelet](Failed): no image`. */
const FAILED_SERVICE = /^(\S+)\(Failed\): /;
/** The programs and units without which no host joins. Others can fail, and boot goes on. */
const BOOTSTRAP = new RegExp(
  `${setUp.source}|${ofNode.source}|kube|module|stage|user.?(data|script)|bootstrap|sequence|maintenance|emergency|panic|setup|settings|provision`,
  'i',
);
const PROGRAM_OR_FILE = new RegExp(String.raw`\b(${ofNode.source})\b|(/[\w.-]+){2,}`, 'g');
/** The kernel probes for much that is not there. Only these stop a host. */
const KERNEL_FAILURE = /kernel panic|out of memory|I\/O error|unable to mount|no space left|read-only/i;
const WARNING = /\bwarn(ing)?\b|^W: |^W\d{4} /i;
/** Traced commands, tables, stack frames, systemd's progress, and pointers to other logs. */
const NO_STATEMENT =
  /^(\++ |ci-info|[|+]|File "|Traceback|raise |\[( +OK +|DEPEND|[ *]+)\]|(Starting|Started|Finished|Stopping|Stopped|Reached) |See ["']|To see the stack|\[preflight\] If you know)|\b(0|no|without) (errors?|fail\w+)/;
const GOT_PAST =
  /\b(retry(ing)?|retries left|trying again|ignor(ed|ing)|falling back|continuing|non-fatal|skipping)\b/i;
const CLEARED = /\bfinished at\b|\b(passed|OK)$/;
const JOINED = /has joined the cluster|control-plane has initialized successfully/;

/** How many lines may lie between two failures of which one follows from the other. */
const NEARBY = 8;
const MOST_SHOWN = 4;

/** What a host's console says about why it did not join: the first thing that failed and was not got past. */
export function readConsole(output: string): { lines: number; chosen: ConsoleLine[] } {
  const raw = linesOf(output);
  const boots: string[][] = [[]];
  for (const line of raw) {
    if (BOOT.test(line)) boots.push([]);
    boots.at(-1)?.push(line);
  }
  // Most bootstrap programs run at the first boot only, so a later one can look clean.
  const newestFirst = boots.map(parseBoot).reverse();
  for (const find of [stoppage, looseFailures, lastLine]) {
    for (const lines of newestFirst) {
      const found = uniqueBy(find(lines), ({ gist }) => gist);
      const shown = found.length > MOST_SHOWN ? [...found.slice(0, MOST_SHOWN - 1), ...found.slice(-1)] : found;
      const chosen = shown.map(({ text, gist, tone }) => ({
        text,
        count: lines.filter((line) => line.gist === gist).length,
        isFailure: tone !== 'plain',
      }));
      if (chosen.length > 0) return { lines: raw.length, chosen };
    }
  }
  return { lines: raw.length, chosen: [] };
}

function parseBoot(raw: readonly string[]): Line[] {
  let writer: string | undefined;
  const parts = raw.map((line) => {
    const rest = line
      .replace(/^\S+ login: /, '')
      .replace(UPTIME, '')
      .replace(SYSLOG, '');
    const [tag = '', ...names] = PROGRAM.exec(rest) ?? [];
    // In the kernel's log, only the first line of a message has its program's name.
    const program = names.find(Boolean) ?? (UPTIME.test(line) && /^\s/.test(rest) ? writer : undefined);
    writer = program;
    const isKernel = !program && (UPTIME.test(line) || rest.startsWith('kernel: '));
    return { program, isKernel, body: rest.slice(tag.length).replace(PYTHON_LOG, '') };
  });
  const lines = parts.flatMap(({ program, isKernel, body }, position): Line | [] => {
    if (body.trim() === '' || (isKernel && !KERNEL_FAILURE.test(body))) return [];
    const record = parseEntry([body.trim()], 0);
    // A line that ends with a colon only announces the next.
    const text = record.text.endsWith(':') ? `${record.text} ${parts[position + 1]?.body.trim() ?? ''}` : record.text;
    const isError = isKernel || record.level === 'error' || record.level === 'fatal';
    const tone = record.level === 'warning' ? 'warning' : toneOf(text, isError);
    return { position, program, text, gist: gistOf(text), tone };
  });
  // What failed before a successful join did not prevent it.
  const joined = lines.findLastIndex(({ text }) => JOINED.test(text));
  return lines.slice(Math.max(0, joined)).map((line, position) => ({ ...line, position }));
}

function toneOf(text: string, isError: boolean): Line['tone'] {
  if (NO_STATEMENT.test(text)) return 'plain';
  if (VERDICT.test(text) || FAILED_SERVICE.test(text)) return 'verdict';
  if (WARNING.test(text.slice(0, 60))) return 'warning';
  const words = withoutPaths(text);
  return isError || FAILURE.test(words) || EXCEPTION.test(words) ? 'failure' : 'plain';
}

/** A stage that gave up, with what led to it, or a failure that is still retried when the output ends. */
function stoppage(lines: readonly Line[]): Line[] {
  const verdicts = lines.filter((line) => stopsBoot(line, lines)).slice(0, 2 * NEARBY);
  const causes = verdicts.flatMap((verdict) =>
    FAILED_SERVICE.test(verdict.text) ? verdict : (tracebackAfter(verdict, lines) ?? leadingTo(verdict, lines)),
  );
  const told = [...causes, ...lasting(lines)];
  const [first] = verdicts;
  if (!first) return told;
  if (told.length > 0) return [...told, first];
  // Nothing was worded as a failure, so the warnings and the last words before it have to do.
  const before = lines
    .slice(Math.max(0, first.position - NEARBY), first.position)
    .filter(({ text }) => !NO_STATEMENT.test(text));
  const warnings = before.filter(({ tone, program }) => tone === 'warning' && BOOTSTRAP.test(program ?? ''));
  return [...warnings, first, ...before.filter(({ tone, program }) => tone === 'plain' && program).slice(-1)];
}

function stopsBoot({ tone, text, position }: Line, lines: readonly Line[]): boolean {
  const hasDependents = () => lines.slice(position, position + 4).some((next) => next.text.startsWith('[DEPEND]'));
  if (tone !== 'verdict') return false;
  const [, service] = FAILED_SERVICE.exec(text) ?? [];
  if (!service) return BOOTSTRAP.test(text) || hasDependents();
  return BOOTSTRAP.test(service) && !lines.slice(position).some((next) => next.text.startsWith(`${service}(Running)`));
}

/** Python prints why a stage failed after it has said so, in the last line of a traceback. */
function tracebackAfter({ position }: Line, lines: readonly Line[]): Line[] | undefined {
  const following = lines.slice(position, position + 10 * NEARBY);
  if (!following.slice(0, 4).some(({ text }) => text.startsWith('Traceback'))) return undefined;
  return following.filter(({ text }) => /^[\w.]+(Error|Exception)\b(?!\()/.test(text)).slice(0, 2);
}

/** The unbroken run of failures before a verdict. A script goes on after an error, so the first of them is the cause. */
function leadingTo(verdict: Line, lines: readonly Line[]): Line[] {
  const run: Line[] = [];
  const before = lines
    .slice(0, verdict.position)
    .filter(({ text }) => !NO_STATEMENT.test(text))
    .slice(-200);
  let distance = 0;
  for (const line of before.toReversed()) {
    if (stopsBoot(line, lines)) break;
    const [next] = run;
    const isNear = ++distance <= (next ? NEARBY : 3 * NEARBY);
    if (line.tone !== 'failure' || (next && !canLeadTo(line, next))) continue;
    const isPersistent = before.filter(({ gist }) => gist === line.gist).length > 2;
    if (wasGotPast(line, lines) && !(distance <= 3 && (isPersistent || !next))) continue;
    if (!isNear && !run.some((later) => shareSubject(line, later))) continue;
    run.unshift(line);
    distance = 0;
  }
  // A retry loop goes through errors that then clear, or give way to another.
  const isRetried = ({ gist }: Line) => run.filter((line) => line.gist === gist).length > 2;
  const hasGivenWay = (line: Line) => {
    const last = run.findLast(({ gist }) => gist === line.gist) ?? line;
    const isSuccessor = (later: Line) =>
      later.gist.split(' ')[0] === line.gist.split(' ')[0] && later.position > last.position;
    return before.some(
      (later) => isSuccessor(later) && (CLEARED.test(later.text) || (isRetried(later) && opensAlike(line, later))),
    );
  };
  return run.filter((line) => !hasGivenWay(line));
}

/** Programs share the console. systemd only reports on the others. */
function canLeadTo({ program }: Line, later: Line): boolean {
  const isBootstrap = (name = '') => BOOTSTRAP.test(name);
  return (
    program === later.program || later.program === 'systemd' || (isBootstrap(program) && !isBootstrap(later.program))
  );
}

function opensAlike(a: Line, b: Line): boolean {
  return a.gist.slice(0, 10) === b.gist.slice(0, 10);
}

function wasGotPast({ position }: Line, lines: readonly Line[]): boolean {
  const [own, ...following] = lines.slice(position, position + 3);
  const remarks = following.filter(({ tone, text }) => tone !== 'failure' && !text.startsWith('+'));
  return [own, ...remarks].some((line) => line && GOT_PAST.test(line.text) && !line.text.includes('--ignore'));
}

/** Both name the same program or file of a Kubernetes host. */
function shareSubject(a: Line, b: Line): boolean {
  const subjects = a.text.match(PROGRAM_OR_FILE) ?? [];
  return subjects.some((subject) => b.text.includes(subject));
}

function lasting(lines: readonly Line[]): Line[] {
  const repeated = groupBy(lines, ({ tone, gist }) => (tone === 'failure' || tone === 'warning' ? gist : undefined));
  return [...repeated.values()].flatMap((repeats) => {
    const [first, last] = [repeats[0]?.position ?? 0, repeats.at(-1)?.position ?? 0];
    const usualGap = (last - first) / (repeats.length - 1);
    const hasEnded = lines.slice(last).some(({ text }) => CLEARED.test(text));
    return repeats.length > 2 && !hasEnded && lines.length - last <= 2 * usualGap + 3 ? repeats.slice(-1) : [];
  });
}

/** Nothing gave up, as when a bootstrap program ignores a configuration that it cannot read. */
function looseFailures(lines: readonly Line[]): Line[] {
  const openingOf = ({ text }: Line) => text.split(' ', 2).join(' ');
  const successes = lines.filter(({ tone, text }) => tone === 'plain' && SUCCESS.test(text));
  const succeededAt = new Map(successes.map((line) => [openingOf(line), line.position]));
  const hasCleared = (line: Line) => wasGotPast(line, lines) || (succeededAt.get(openingOf(line)) ?? 0) > line.position;
  const open = lines.filter((line) => line.tone !== 'plain' && !hasCleared(line));
  const isOfBootstrap = ({ program, text }: Line) => BOOTSTRAP.test(program ?? text);
  const failures = open.filter(({ tone, text }) => tone !== 'warning' || FAILURE.test(text));
  return [failures.filter(isOfBootstrap), open.filter(isOfBootstrap), failures].find(({ length }) => length > 0) ?? [];
}

/** Where it stands, or that it believes that it has joined. */
function lastLine(lines: readonly Line[]): Line[] {
  const joined = lines.filter(({ text }) => JOINED.test(text));
  const said = lines.filter(({ text, program }) => (program || text.startsWith('[')) && /[a-z]{3} /i.test(text));
  return (joined.length > 0 ? joined : said).slice(-1);
}
