import { STORED_CLUSTER } from '../../model/cluster.ts';
import { groupBy, present } from '../../model/collections.ts';
import type { Finding, OfferedAction } from '../../model/finding.ts';
import { keyOf } from '../../model/object.ts';
import { describeSilence } from '../../model/silence.ts';
import { formatDuration } from '../../model/time.ts';
import { count, listOf, quote } from '../../model/words.ts';
import type { Style } from '../style.ts';
import { abridge } from './abridge.ts';
import { byCause, describeCause, evidenceOf, isRepairable } from './causes.ts';
import { addressee, describeAffected, describeApps, describeState, nameOf, SEVERITY_LABELS } from './labels.ts';
import { describeEmptySearch, describeExcerpt, introduce } from './logs.ts';
import { describeChain } from './tree.ts';

export interface Layout {
  readonly style: Style;
  readonly now: number;
  /** Nothing is capped or left out. */
  readonly wide: boolean;
  /** A tree above has shown what each finding holds up. */
  readonly isUnderTree?: boolean;
}

const MOST_OF_ONE_CAUSE = 3;
const MOST_OF_ONE_CHECK = 10;
const MOST_EVIDENCE = 3;
const MOST_ACTIONS = 3;
const MOST_SYMPTOMS = 3;
const MOST_NAMES = 50;

/** Grouped by cluster. The findings are sorted worst first, so the clusters are too. */
export function findingsByCluster(findings: readonly Finding[], layout: Layout): string[] {
  const { style, wide } = layout;
  const shown = wide ? findings : samplesOf(findings);
  const isShown = new Set(shown);
  const hidden = groupBy(
    findings.filter((finding) => !isShown.has(finding)),
    ({ check }) => check,
  );
  return [
    ...[...groupBy(shown, ({ cluster }) => cluster)].flatMap(([cluster, own]) => [
      '',
      ...(cluster === STORED_CLUSTER ? [] : [style.paint('bold', cluster)]),
      ...own.flatMap((finding) => findingLines(finding, layout)),
    ]),
    ...(hidden.size > 0 ? [''] : []),
    ...[...hidden].map(([check, rest]) =>
      style.wrap('  ', `and ${rest.length} more of ${check} (-o wide): ${describePlaces(rest)}`, ''),
    ),
  ];
}

/** A few findings of each cause, and a few causes of each check. */
function samplesOf(findings: readonly Finding[]): Finding[] {
  const causes = byCause(findings);
  // Every cause gets its first finding before any gets a second.
  const inTurn = Array.from({ length: MOST_OF_ONE_CAUSE }, (_, round) =>
    causes.flatMap((cause) => cause.findings[round] ?? []),
  ).flat();
  const kept = new Set(
    [...groupBy(inTurn, ({ check }) => check).values()].flatMap((own) => own.slice(0, MOST_OF_ONE_CHECK)),
  );
  return findings.filter((finding) => kept.has(finding));
}

export function describePlaces(findings: readonly Finding[]): string {
  const clusters = new Set(findings.map(({ cluster }) => cluster));
  return clusters.size > 1 ? `in ${listOf([...clusters])}` : listOf(findings.map(({ subject }) => nameOf(subject)));
}

function headline(finding: Finding, { style, now }: Layout): string {
  const { word, tone } = SEVERITY_LABELS[finding.severity];
  const title = [style.paint('bold', nameOf(finding.subject)), describeState(finding, now), finding.check].join('  ');
  return style.wrap(' '.repeat(6), title, `${style.paint(tone, word.padEnd(5))} `);
}

export function findingLines(finding: Finding, layout: Layout): string[] {
  return [...ownLines(finding, layout), ...symptomLines(finding, layout)];
}

const INDENT = '    ';

const byKind = (symptoms: Finding['symptoms']) => [
  ...groupBy(symptoms, ({ check, actor, silenced }) => `${check} ${actor} ${!silenced}`).values(),
];

/** Whether the lines under "As a result" name all that the finding affects. */
function showsAllAffected({ affects = [], symptoms }: Finding): boolean {
  const named = byKind(symptoms)
    .slice(0, MOST_SYMPTOMS)
    .map(([first]) => first && keyOf(first.subject));
  return affects.every((ref) => named.includes(keyOf(ref)));
}

/** One of each kind. What an application's owner has to fix will still be there once the cause is gone. */
function symptomLines({ symptoms, logs }: Finding, layout: Layout): string[] {
  if (symptoms.length === 0) return [];
  const { style, wide, now } = layout;
  const wrap: Style['wrap'] = (indent, text, first = indent) =>
    style.wrap(INDENT + indent, text, INDENT + first).slice(INDENT.length);
  const kinds = byKind(symptoms);
  const rest = kinds.slice(MOST_SYMPTOMS).flat();
  const inBrief = kinds.slice(0, MOST_SYMPTOMS).flatMap(([first, ...others]) => {
    if (!first) return [];
    const names = nameOf(first.subject) + (others.length > 0 ? ` and ${others.length} more` : '');
    const title = present([names, describeState(first, now), first.check, first.silenced && '(silenced)']).join('  ');
    const advice = first.actor === 'app owner' && `${addressee(first.actor)}: ${first.advice}`;
    // Its log may say what the cause's does not.
    const excerpt = !logs?.excerpts[0]?.isFailure && first.logs?.excerpts.find(({ isFailure }) => isFailure);
    return [
      wrap('  ', title, ''),
      ...present([first.summary, excerpt && describeExcerpt(excerpt, now), first.deadline, advice]).map((text) =>
        wrap('  ', style.paint('dim', abridge(text))),
      ),
    ];
  });
  const lines = wide
    ? symptoms.flatMap((symptom) => ownLines(symptom, { ...layout, style: { ...style, wrap } }))
    : [...inBrief, ...present([rest.length > 0 && wrap('', `and ${rest.length} more (-o wide)`)])];
  return ['  As a result:', ...lines.map((line) => INDENT + line)];
}

function ownLines(finding: Finding, layout: Layout): string[] {
  const { style, wide } = layout;
  const { severity, summary, actor, advice, command, appsDown, actions, withheld } = finding;
  const evidence = evidenceOf(finding);
  const prose = (text: string) => style.wrap('  ', text);
  const brief = (text: string) => (wide ? text : abridge(text));
  const canRepair = isRepairable(finding);
  // A dangerous way out is shown to whoever looks closely, or when the operator has no other.
  const shown = actions.filter(
    ({ risk }) => wide || risk !== 'dangerous' || (actor === 'operator' && !canRepair && severity !== 'info'),
  );
  const isTerse = layout.isUnderTree && !wide;
  const affected =
    !isTerse &&
    (wide || !(finding.standsFor || showsAllAffected(finding))) &&
    describeAffected(finding, wide ? MOST_NAMES : undefined);
  const cause = describeCause(finding);
  // A stuck Machine's owners are no news, unless the cause lies elsewhere.
  const isOwnCause = finding.chain?.at(-1)?.name === finding.subject.name && !affected;
  const chain = !isTerse && (wide || !isOwnCause) && describeChain(finding.chain);
  const offered = wide ? shown : shown.slice(0, MOST_ACTIONS);
  const most = wide ? Infinity : isTerse ? 1 : MOST_EVIDENCE;
  // One line more is shorter than saying that there is one.
  const details =
    evidence.length > most + 1
      ? [...evidence.slice(0, most), `and ${evidence.length - most} more details (-o wide)`]
      : evidence;
  const needsAdvice = wide || actor !== 'operator' || !canRepair;
  return present([
    headline(finding, layout),
    finding.silenced && prose(`Silenced ${describeSilence(finding.silenced)}.`),
    appsDown.length > 0 && prose(style.paint('red', `APP DOWN: ${describeApps(appsDown)}`)),
    prose(brief(summary)),
    cause && prose(`Caused by ${cause}.`),
    ...logLines(finding, layout),
    ...details.map((line) => prose(style.paint('dim', brief(line)))),
    affected && prose(`Affects ${affected}.`),
    chain && prose(style.paint('dim', `Chain: ${chain}`)),
    needsAdvice && prose(`${addressee(actor)}: ${brief(advice)}`),
    command &&
      (wide || !canRepair) &&
      offered.every((action) => action.command !== command) &&
      commandLine(command, style),
    ...offered.flatMap((action) => actionLines(action, style)),
    shown.length > offered.length && `  and ${count(shown.length - offered.length, 'more repair')} (-o wide)`,
    ...new Set(
      withheld
        .filter(({ action }) => wide || action.risk !== 'dangerous')
        .slice(0, wide ? Infinity : MOST_ACTIONS)
        .map(({ action, reason }) => prose(`${action.action} is not offered: ${reason}.`)),
    ),
  ]);
}

/** The telling line. A console gets its next one too, which often names the step that failed. */
function logLines(finding: Finding, { style, wide, now }: Layout): string[] {
  const nothingFound = describeEmptySearch(finding);
  if (nothingFound) return [style.wrap('  ', style.paint('dim', nothingFound))];
  const all = finding.logs?.excerpts ?? [];
  const shown = wide ? all : all.filter(({ log }, index) => index === 0 || (index === 1 && log.side === 'console'));
  const introductions = shown.map((excerpt) => introduce(excerpt, now));
  return shown.flatMap(({ message }, index) =>
    present([
      introductions[index] !== introductions[index - 1] && style.wrap('  ', introductions[index] ?? ''),
      style.wrap(INDENT, wide ? quote(message) : abridge(quote(message))),
    ]),
  );
}

const commandLine = (command: string, style: Style) => `    ${style.paint('cyan', command)}`;

function actionLines({ risk, command, description, canLose, needsAllow }: OfferedAction, style: Style): string[] {
  const text =
    risk === 'dangerous'
      ? `${style.paint('red', 'DANGEROUS')}: ${description}. At stake: ${canLose}.`
      : `Repair (${risk}): ${description}.${needsAllow ? ` It needs --allow, since ${needsAllow}.` : ''}`;
  return [style.wrap('  ', text), commandLine(command, style)];
}

export function waitLines(waits: readonly Finding[], { style, now }: Layout): string[] {
  if (waits.length === 0) return [];
  return [
    '',
    style.paint('bold', 'Waiting, not yet late'),
    ...waits.flatMap((wait) => [
      style.wrap(
        INDENT,
        `${nameOf(wait.subject)}  ${describeState(wait, now)}  will be reported as ${wait.check} in ${formatDuration(wait.lateAt - now)}`,
        '  ',
      ),
      ...(wait.check === 'deletion-stuck' ? [] : [style.wrap(INDENT, style.paint('dim', abridge(wait.summary)))]),
    ]),
  ];
}
