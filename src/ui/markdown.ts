import { groupBy, present } from '../model/collections.ts';
import type { Finding } from '../model/finding.ts';
import { STEP_TITLES } from '../model/machine.ts';
import type { Preflight, Report, Timeline } from '../model/report.ts';
import { formatTime } from '../model/time.ts';
import { describeApps, describeState, nameOf } from './text/labels.ts';
import { blindSpotTexts, headerLine, verdictLine } from './text/summary.ts';

/** Text from a cluster must not become markup, a link, or a mention that pages somebody. */
function escape(text: string): string {
  return text
    .replace(/[\\`*_[\]<>|~&#!$]/g, '\\$&')
    .replace(/^[-+=]|(?<=^\d+)[.)]/, '\\$&')
    .replace(/@(?=\w)|:(?=\/\/)|(?<=\bwww)\./gi, '$&<!-- -->');
}

/** The fence is longer than any run of backticks inside it. */
function codeBlock(command: string, indent = ''): string[] {
  const fence = '`'.repeat(Math.max(3, ...(command.match(/`+/g) ?? []).map((run) => run.length + 1)));
  return ['', `${indent}${fence}sh`, indent + command, indent + fence, ''];
}

export function reportMarkdown(report: Report): string {
  const { findings, waits, takenAt, timelines = [], preflights = [], notes } = report;
  const section = (title: string, items: readonly string[]) =>
    items.length > 0 ? ['', `## ${title}`, '', ...items.map((item) => `- ${escape(item)}`)] : [];
  const lines = [
    `# Machine report, ${formatTime(takenAt)}`,
    '',
    escape(headerLine(report)),
    '',
    escape(verdictLine(report, true)),
    ...[...groupBy(findings, ({ cluster }) => cluster)].flatMap(([cluster, own]) => [
      '',
      `## ${escape(cluster)}`,
      ...own.flatMap((finding) => findingSection(finding, takenAt)),
    ]),
    ...timelines.flatMap(timelineSection),
    ...section('Preflight', preflights.flatMap(preflightProblems)),
    ...section(
      'Waiting, not yet late',
      waits.map((wait) => `${nameOf(wait.subject)}: ${wait.check}, ${describeState(wait, takenAt)}`),
    ),
    ...section('Not read', blindSpotTexts(report, true)),
    ...section(
      'Notes',
      notes.map(({ text }) => text),
    ),
  ];
  return `${lines
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trimEnd()}\n`;
}

function findingSection(finding: Finding, now: number): string[] {
  const { severity, subject, check, summary, evidence, appsDown, actor, advice, command, actions, withheld } = finding;
  return [
    '',
    `### ${severity}: ${escape(nameOf(subject))}, ${check} (${describeState(finding, now)})`,
    '',
    escape(summary),
    '',
    ...present([appsDown.length > 0 && `- **Down:** ${escape(describeApps(appsDown))}`]),
    ...evidence.map((line) => `- ${escape(line)}`),
    `- **For the ${actor}:** ${escape(advice)}`,
    ...(command ? codeBlock(command, '  ') : []),
    ...actions.flatMap((action) => [
      `- **${action.risk}:** ${escape(action.description)}.${action.canLose ? ` At stake: ${escape(action.canLose)}.` : ''}`,
      ...codeBlock(action.command, '  '),
    ]),
    ...withheld.map(({ action, reason }) => `- **not ${action.action}:** ${escape(reason)}.`),
  ];
}

function timelineSection({ machine, steps, deadlines, blocksNext }: Timeline): string[] {
  return [
    '',
    `## Steps of ${escape(machine.name)}`,
    '',
    '| Step | State | Began | Detail |',
    '|---|---|---|---|',
    ...steps.map(
      ({ step, state, startedAt, detail }) =>
        `| ${STEP_TITLES[step]} | ${state} | ${startedAt ? formatTime(startedAt) : ''} | ${escape(detail)} |`,
    ),
    '',
    ...deadlines.map(({ at, effect }) => `- At ${formatTime(at)} the controller ${effect}.`),
    ...blocksNext.map((text) => `- Will block next: ${escape(text)}`),
  ];
}

function preflightProblems({ machine, items }: Preflight): string[] {
  return items
    .filter(({ verdict }) => verdict === 'stop' || verdict === 'warn')
    .map(({ verdict, text, advice }) => present([`${machine.name}, ${verdict}: ${text}`, advice]).join(' '));
}
