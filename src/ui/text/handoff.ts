import type { Handoff } from '../../model/report.ts';
import { formatDuration } from '../../model/time.ts';
import type { Tone } from '../style.ts';
import type { Layout } from './findings.ts';

const CCM_STATES: Readonly<Record<Handoff['ccm'], readonly [string, Tone]>> = {
  alive: ['external CCM, alive', 'green'],
  down: ['external CCM, DOWN', 'red'],
  unknown: ['signs of an external CCM, but no Lease to judge it by', 'yellow'],
  'not found': ['no external CCM found', 'dim'],
};

export function handoffLines({ cluster, ccm, evidence, nodes }: Handoff, { style, now }: Layout): string[] {
  const [state, tone] = CCM_STATES[ccm];
  return [
    '',
    `${style.paint('bold', cluster)}  ${style.paint(tone, state)}`,
    ...evidence.map((line) => style.wrap('  ', style.paint('dim', line))),
    ...(nodes.length === 0 ? ['  No Node is unready or uninitialized.'] : []),
    ...nodes.flatMap(({ node, machine, since, turn, text }) => [
      `  node/${node}${machine ? ` (Machine ${machine})` : ''}  ${formatDuration(now - since)}  turn: ${turn === 'ccm' ? 'CCM' : turn}`,
      style.wrap('    ', text),
    ]),
  ];
}
