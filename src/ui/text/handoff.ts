import type { Handoff } from '../../model/report.ts';
import { formatDuration } from '../../model/time.ts';
import type { Tone } from '../style.ts';
import type { Layout } from './findings.ts';

const CCM_STATES: Readonly<Record<Handoff['ccm'], readonly [string, Tone]>> = {
  alive: ['its cloud controller manager (CCM) is running', 'green'],
  down: ['its cloud controller manager (CCM) is DOWN', 'red'],
  unknown: ['it seems to have a cloud controller manager (CCM), but no Lease shows whether that runs', 'yellow'],
  'not found': ['no cloud controller manager (CCM) was found', 'dim'],
};

const WHO = { ccm: 'the CCM', 'machine controller': 'the machine controller', kubelet: 'its kubelet', operator: 'you' };

export function handoffLines({ cluster, ccm, evidence, nodes }: Handoff, { style, now }: Layout): string[] {
  const [state, tone] = CCM_STATES[ccm];
  return [
    '',
    style.wrap('  ', `${style.paint('bold', cluster)}: ${style.paint(tone, state)}`, ''),
    ...evidence.map((line) => style.wrap('  ', style.paint('dim', line))),
    ...(nodes.length === 0 ? ['  No Node is unready or uninitialized.'] : []),
    ...nodes.flatMap(({ node, machine, since, turn, text }) => [
      `  node/${node}${machine ? ` (Machine ${machine})` : ''}  ${formatDuration(now - since)}  waits for ${WHO[turn]}`,
      style.wrap('    ', text),
    ]),
  ];
}
