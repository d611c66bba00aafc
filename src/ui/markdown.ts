import { groupBy, present } from '../model/collections.ts';
import { type Finding, unsilenced } from '../model/finding.ts';
import { STEP_TITLES } from '../model/machine.ts';
import type { Report, Timeline } from '../model/report.ts';
import type { ScaleDown } from '../model/scale-down.ts';
import { describeSilence } from '../model/silence.ts';
import { formatTime } from '../model/time.ts';
import { capitalize, listOf, withFullStop } from '../model/words.ts';
import { code, codeBlock, prose, tableLines } from './markdown-text.ts';
import { PLAIN } from './style.ts';
import { abridge } from './text/abridge.ts';
import {
  byCause,
  type Cause,
  countAppsDown,
  describeActor,
  describeCause,
  describeReach,
  evidenceOf,
  standaloneText,
} from './text/causes.ts';
import { contextRows, inContext } from './text/contexts.ts';
import { addressee, describeAffected, describeApps, describeState, nameOf } from './text/labels.ts';
import { describeEmptySearch, describeExcerpt } from './text/logs.ts';
import { sharedItemsOf } from './text/preflight.ts';
import { scaleDownHeadline } from './text/scale-down.ts';
import { blindSpotTexts, headerParts, problemsIn, silencedIn, verdictLine } from './text/summary.ts';
import { describeChain, treeLines } from './text/tree.ts';

const MOST_OF_ONE_CAUSE = 3;
const MOST_NAMES = 50;

export function reportMarkdown(report: Report): string {
  const findings = unsilenced(report.findings);
  const { waits, takenAt, trees = [], timelines = [], preflights = [], notes } = report;
  const causes = byCause(findings);
  const inFull = new Set(causes.flatMap((cause) => cause.findings.slice(0, MOST_OF_ONE_CAUSE)));
  const lines = [
    `# Machine report, ${formatTime(takenAt)}`,
    '',
    prose(headerParts(report).join(', ')),
    '',
    prose(verdictLine(report, true)),
    ...contextTable(report),
    ...trees.flatMap((tree) => codeBlock('text', treeLines(tree, PLAIN, false))),
    ...(findings.length > 1 ? causeTable(causes) : []),
    ...[...groupBy(findings, (finding) => (inFull.has(finding) ? finding.cluster : undefined))].flatMap(
      ([cluster, own]) => ['', `## ${code(cluster)}`, ...own.flatMap((finding) => findingSection(finding, takenAt))],
    ),
    ...section('More of the same', causes.flatMap(surplusOf)),
    ...section(
      'Silenced',
      silencedIn(report).flatMap(({ subject, cluster, check, silenced }) =>
        silenced ? `${code(nameOf(subject))} in ${code(cluster)}: ${check}, ${prose(describeSilence(silenced))}` : [],
      ),
    ),
    ...timelines.flatMap(timelineSection),
    ...section('Scale-down', (report.scaleDowns ?? []).map(describeScaleDown)),
    ...section(
      'Preflight',
      sharedItemsOf(preflights).map(({ machines, item: { verdict, text, advice } }) =>
        present([
          `${listOf(machines.map(code), MOST_NAMES)}, ${verdict}: ${prose(advice ? withFullStop(text) : text)}`,
          advice && prose(advice),
        ]).join(' '),
      ),
    ),
    ...section(
      'Waiting, not yet late',
      waits.map((wait) => `${code(nameOf(wait.subject))}: ${wait.check}, ${prose(describeState(wait, takenAt))}`),
    ),
    ...section('Not read', blindSpotTexts(report, true).map(prose)),
    ...section(
      'Notes',
      notes.map(({ text, command }) => present([prose(text), command && code(command)]).join(' ')),
    ),
  ];
  return `${lines
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trimEnd()}\n`;
}

function describeScaleDown(answer: ScaleDown): string {
  const reasons = answer.reasons.flatMap(({ text, advice }) => [text, advice]);
  return prose(present([`${scaleDownHeadline(answer)}.`, ...reasons, ...answer.notes]).join(' '));
}

function section(title: string, items: readonly string[]): string[] {
  return items.length > 0 ? ['', `## ${title}`, '', ...items.map((item) => `- ${item}`)] : [];
}

function contextTable(report: Report): string[] {
  const [titles, ...rows] = contextRows(report, problemsIn(report), true);
  if (!titles) return [];
  const cells = rows.map(([context = '', ...rest]) => [
    code(context),
    ...rest.map((cell) => (cell === '-' ? '' : prose(cell))),
  ]);
  return tableLines([titles.map((title) => capitalize(title.toLowerCase())), ...cells]);
}

function causeTable(causes: readonly Cause[]): string[] {
  return tableLines([
    ['Severity', 'Cause', 'Affects', 'Apps down', 'Who acts'],
    ...causes.map((cause) => [
      cause.first.severity,
      prose(abridge(standaloneText(cause))),
      prose(describeReach(cause)),
      String(countAppsDown(cause)),
      describeActor(cause),
    ]),
  ]);
}

function surplusOf({ findings, first }: Cause): string[] {
  const names = findings
    .slice(MOST_OF_ONE_CAUSE)
    .map(({ subject, cluster }) => `${code(nameOf(subject))} in ${code(cluster)}`);
  return names.length > 0 ? [`${first.check}, like ${code(nameOf(first.subject))}: ${listOf(names, MOST_NAMES)}.`] : [];
}

function findingSection(finding: Finding, now: number): string[] {
  const { severity, subject, check, summary, appsDown, actor, advice, command, actions, withheld } = finding;
  const cause = describeCause(finding);
  const [affected, chain] = [describeAffected(finding, MOST_NAMES), describeChain(finding.chain)];
  return [
    '',
    `### ${severity}: ${code(nameOf(subject))}, ${check} (${prose(describeState(finding, now))})`,
    '',
    prose(summary),
    '',
    ...present([appsDown.length > 0 && `- **Down:** ${prose(describeApps(appsDown))}`]),
    ...present([cause && `- **Caused by:** ${code(cause)}`]),
    ...(finding.logs?.excerpts ?? []).map((excerpt) => `- ${prose(describeExcerpt(excerpt, now))}`),
    ...present([...evidenceOf(finding), describeEmptySearch(finding)]).map((line) => `- ${prose(line)}`),
    ...present([affected && `- **Affects:** ${prose(affected)}`, chain && `- **Chain:** ${code(chain)}`]),
    `- **${addressee(actor)}:** ${prose(advice)}`,
    ...(command ? codeBlock('sh', [command], '  ') : []),
    ...actions.flatMap(({ risk, description, canLose, command }) => [
      `- **Repair (${risk}):** ${prose(description)}.${canLose ? ` At stake: ${prose(canLose)}.` : ''}`,
      ...codeBlock('sh', [command], '  '),
    ]),
    ...withheld.map(({ action, reason }) => `- **${action.action} is not offered:** ${prose(reason)}.`),
    ...byCause(finding.symptoms).map(({ findings, first, text }) => {
      const names = findings.map((one) => code(nameOf(one.subject)));
      return `- **Symptom:** ${first.check} on ${listOf(names, MOST_NAMES)}: ${prose(text)}`;
    }),
  ];
}

function timelineSection({ machine, context, steps, deadlines, blocksNext }: Timeline): string[] {
  return [
    '',
    `## Steps of ${code(machine.name + inContext({ context }))}`,
    ...tableLines([
      ['Step', 'State', 'Began', 'Detail'],
      ...steps.map(({ step, state, startedAt, detail }) => [
        STEP_TITLES[step],
        state,
        startedAt ? formatTime(startedAt) : '',
        prose(detail),
      ]),
    ]),
    ...deadlines.map(({ at, effect }) => `- At ${formatTime(at)} the controller ${prose(effect)}.`),
    ...blocksNext.map((text) => `- Will block next: ${prose(text)}`),
  ];
}
