import { groupBy, present } from '../../model/collections.ts';
import type { ScaleDown } from '../../model/scale-down.ts';
import { count, percent } from '../../model/words.ts';
import type { Layout } from './findings.ts';

const MOST_ALIKE = 3;

const HEADLINES: Readonly<Record<ScaleDown['verdict'], (node: string) => string>> = {
  kept: (node) => `keeps Node ${node}`,
  unneeded: (node) => `will remove Node ${node} if nothing changes`,
  removing: (node) => `has chosen to remove Node ${node}`,
  unknown: (node) => `has no visible reason to keep Node ${node}`,
};

/** Without a full stop. */
export function scaleDownHeadline({ node, by, verdict, requested }: ScaleDown): string {
  const headline = `${by} ${HEADLINES[verdict](node)}`;
  if (!requested || verdict === 'unneeded') return headline;
  return `${headline}, whose pods request ${percent(requested.cpu)} of its CPU and ${percent(requested.memory)} of its memory`;
}

export function scaleDownLines(answer: ScaleDown, { style, wide }: Layout): string[] {
  const { reasons, notes } = answer;
  const items = [...groupBy(reasons, ({ reason }) => reason).values()].flatMap((alike) => {
    const shown = wide ? alike : alike.slice(0, MOST_ALIKE);
    const rest = alike.length - shown.length;
    return present([
      ...shown.map(({ text, advice }, index) =>
        present([text, advice !== alike[index - 1]?.advice && advice]).join(' '),
      ),
      rest > 0 && `The same holds for ${count(rest, 'more pod')} (-o wide).`,
    ]);
  });
  return [
    '',
    style.wrap('', `${scaleDownHeadline(answer)}${items.length > 0 ? ':' : '.'}`),
    ...items.map((text) => style.wrap('    ', text, '  - ')),
    ...notes.map((text) => style.wrap('  ', text)),
  ];
}
