import { groupBy, present } from '../../model/collections.ts';
import type { Finding, OfferedAction } from '../../model/finding.ts';
import { formatDuration } from '../../model/time.ts';
import { count } from '../../model/words.ts';
import type { Style } from '../style.ts';
import { abridge } from './abridge.ts';
import { describeApps, describeState, nameOf, SEVERITY_LABELS } from './labels.ts';

export interface Layout {
  readonly style: Style;
  readonly now: number;
  /** Nothing is capped or left out. */
  readonly wide: boolean;
}

const MOST_OF_ONE_CHECK = 10;
const MOST_EVIDENCE = 3;

/** Grouped by cluster. The findings are sorted worst first, so the clusters are too. */
export function findingsByCluster(findings: readonly Finding[], layout: Layout): string[] {
  return [...groupBy(findings, ({ cluster }) => cluster)].flatMap(([cluster, own]) => {
    const byCheck = groupBy(own, ({ check }) => check);
    const surplus = layout.wide ? [] : [...byCheck].filter(([, all]) => all.length > MOST_OF_ONE_CHECK);
    const hidden = new Set(surplus.flatMap(([, all]) => all.slice(MOST_OF_ONE_CHECK)));
    return [
      '',
      layout.style.paint('bold', cluster),
      ...own.filter((finding) => !hidden.has(finding)).flatMap((finding) => findingLines(finding, layout)),
      ...surplus.map(([check, all]) => `and ${all.length - MOST_OF_ONE_CHECK} more of ${check} (-o wide)`),
    ];
  });
}

function headline(finding: Finding, { style, now }: Layout): string {
  const { word, tone } = SEVERITY_LABELS[finding.severity];
  return present([
    `${style.paint(tone, word.padEnd(5))} ${style.paint('bold', nameOf(finding.subject))}`,
    describeState(finding, now),
    finding.check,
    finding.appsDown.length > 0 && style.paint('red', `APP DOWN: ${describeApps(finding.appsDown)}`),
  ]).join('  ');
}

export function findingLines(finding: Finding, layout: Layout): string[] {
  const { style, wide } = layout;
  const { severity, summary, evidence, actor, advice, command, actions, withheld } = finding;
  const prose = (text: string) => style.wrap('  ', text);
  const brief = (text: string) => (wide ? text : abridge(text));
  const isRepairable = actions.some(({ risk }) => risk !== 'dangerous');
  // A dangerous way out is shown to whoever looks closely, or when the operator has no other.
  const shown = actions.filter(
    ({ risk }) => wide || risk !== 'dangerous' || (actor === 'operator' && !isRepairable && severity !== 'info'),
  );
  const needsAdvice = wide || actor !== 'operator' || !isRepairable;
  return present([
    headline(finding, layout),
    prose(brief(summary)),
    ...(wide ? evidence : evidence.slice(0, MOST_EVIDENCE)).map((line) => prose(style.paint('dim', brief(line)))),
    needsAdvice && prose(`${actor}: ${advice}`),
    command && (wide || !isRepairable) && `    ${style.paint('cyan', command)}`,
    ...shown.flatMap((action) => actionLines(action, style)),
    ...withheld
      .filter(({ action }) => wide || action.risk !== 'dangerous')
      .map(({ action, reason }) => prose(`not ${action.action}: ${reason}.`)),
  ]);
}

function actionLines({ risk, command, description, canLose }: OfferedAction, style: Style): string[] {
  if (risk !== 'dangerous') return [`  ${risk}: ${style.paint('cyan', command)}`];
  return [
    style.wrap('  ', `${style.paint('red', 'DANGEROUS')}: ${description}. At stake: ${canLose}.`),
    `    ${style.paint('cyan', command)}`,
  ];
}

export function waitLines(waits: readonly Finding[], { style, now }: Layout): string[] {
  if (waits.length === 0) return [];
  return [
    '',
    style.paint('bold', `Waiting, not yet late: ${count(waits.length, 'wait')}`),
    ...waits.flatMap((wait) => [
      `      ${nameOf(wait.subject)}  ${describeState(wait, now)}  ${wait.check} in ${formatDuration(wait.lateAt - now)}`,
      ...(wait.check === 'deletion-stuck' ? [] : [style.wrap('        ', style.paint('dim', wait.summary))]),
    ]),
  ];
}
