import { present } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { STEP_TITLES } from '../../model/machine.ts';
import type { StepState, Timeline } from '../../model/report.ts';
import { formatDuration, formatTime } from '../../model/time.ts';
import type { Tone } from '../style.ts';
import { findingLines, type Layout } from './findings.ts';

const STATES: Readonly<Record<StepState['state'], { readonly word: string; readonly tone: Tone }>> = {
  done: { word: 'done', tone: 'green' },
  blocked: { word: 'BLOCKED', tone: 'red' },
  waiting: { word: 'waiting', tone: 'yellow' },
  skipped: { word: 'skipped', tone: 'dim' },
  'to come': { word: 'to come', tone: 'dim' },
};

/** A step for hooks, finalizers or a bootstrap config, of a Machine that has none. */
function isEmpty({ step, state, detail }: StepState): boolean {
  if (state === 'blocked' || state === 'waiting') return false;
  return detail === 'none' || detail === 'no others' || (step === 'bootstrap' && state === 'skipped');
}

export function timelineLines(timeline: Timeline, findings: readonly Finding[], layout: Layout): string[] {
  const { style, now } = layout;
  const { machine, cluster, role, node, nodeState, deletingSince, steps, deadlines, blocksNext, follow } = timeline;
  const isDeleting = deletingSince !== undefined;
  const title = present([
    style.paint('bold', machine.name),
    cluster,
    role,
    node ? `Node ${node}${nodeState ? ` (${nodeState})` : ''}` : 'no Node',
    timeline.version,
    timeline.isUpToDate === false && 'outdated',
    isDeleting
      ? `deleting ${formatDuration(now - deletingSince)}`
      : `${timeline.phase}, age ${formatDuration(now - timeline.createdAt)}`,
  ]);
  const stepLine = ({ step, state, startedAt, detail }: StepState) => {
    const age = startedAt === undefined || detail === 'none' ? undefined : formatDuration(now - startedAt);
    const text = present([state === 'done' ? age && `began ${age} ago` : age, detail]).join(', ');
    const label = `  ${style.paint(STATES[state].tone, STATES[state].word.padEnd(8))} ${STEP_TITLES[step].padEnd(20)} `;
    return style.wrap(' '.repeat(32), text, label).trimEnd();
  };
  const lines = [
    '',
    ...style.pack(title),
    ...(isDeleting ? [] : [style.paint('dim', '  It is not being deleted. If it were:')]),
    ...steps.filter((step) => layout.wide || !isEmpty(step)).map(stepLine),
    ...deadlines.map(({ at, effect }) =>
      style.wrap(
        '  ',
        `${at > now ? `In ${formatDuration(at - now)}` : 'Overdue'} (${formatTime(at)}) the controller ${effect}.`,
      ),
    ),
    ...findings.flatMap((finding) => ['', ...findingLines(finding, { ...layout, wide: true })]),
    '',
    ...(blocksNext.length > 0 ? [isDeleting ? 'What will block a later step:' : 'What would block its deletion:'] : []),
    ...blocksNext.map((text) => style.wrap('    ', text, '  - ')),
    ...(isDeleting && blocksNext.length === 0 ? ['Nothing is known to block a later step.'] : []),
    ...(follow ? ['To wait until it is healthy or gone:', `    ${style.paint('cyan', follow)}`] : []),
  ];
  return lines.at(-1) ? lines : lines.slice(0, -1);
}
