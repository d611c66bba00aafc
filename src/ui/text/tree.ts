import { present } from '../../model/collections.ts';
import type { Branch } from '../../model/graph.ts';
import type { ObjectRef } from '../../model/object.ts';
import { count } from '../../model/words.ts';
import type { Style, Tone } from '../style.ts';
import { abridge, cut } from './abridge.ts';

/** Worst first. */
const STATES: Readonly<Record<Branch['state'], readonly [string, Tone]>> = {
  cause: ['CAUSE', 'red'],
  stalled: ['STALLED', 'yellow'],
  moving: ['in progress', 'cyan'],
  ok: ['ok', 'green'],
};
const MOST_CHILDREN = 10;
/** The finding below the tree has the rest. */
const MOST_NOTED = 130;

interface Row {
  readonly label: string;
  /** The lines of the tree that pass below this row. */
  readonly below: string;
  readonly branch?: Branch;
}

const labelOf = ({ kind, name }: ObjectRef) => `${kind} ${name}`;

/** A Cluster or an owner, with what is below it. Healthy Machines are only counted. */
export function treeLines(root: Branch, style: Style, wide: boolean): string[] {
  const rows = rowsOf(root, '', '', wide);
  const widest = rows.reduce((width, { label, branch }) => (branch ? Math.max(width, label.length) : width), 0);
  return rows.flatMap(({ label, below, branch }) => {
    if (!branch) return label;
    const [word, tone] = STATES[branch.state];
    const start = `${label.padEnd(Math.min(widest, style.columns - 30))}  `;
    const { size, version } = branch;
    const note = branch.note && (wide ? branch.note : cut(abridge(branch.note, MOST_NOTED / 2), MOST_NOTED));
    const fits = (...parts: (string | undefined)[]) =>
      (start + present([size, word, ...parts]).join('  ')).length <= style.columns;
    const state = style.paint(tone, word);
    if (fits(version, note)) return start + present([size, version, state, note]).join('  ');
    const [beside, under] = fits(version) ? [version, [note]] : [undefined, [version, note]];
    return [
      start + present([size, beside, state]).join('  '),
      ...present(under).map((text) => style.wrap(below, text)),
    ];
  });
}

function rowsOf(branch: Branch, joint: string, trunk: string, wide: boolean): Row[] {
  const order = Object.keys(STATES);
  const worst = branch.children.toSorted((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
  const kept = new Set(wide ? worst : worst.slice(0, MOST_CHILDREN));
  const leftOut = branch.children.length - kept.size;
  const children = [
    ...branch.children.filter((child) => kept.has(child)),
    ...present([
      leftOut > 0 && `${leftOut} more (-o wide)`,
      kept.size > 0 && branch.healthy > 0 && count(branch.healthy, 'healthy Machine'),
    ]),
  ];
  return [
    { label: joint + labelOf(branch.ref), below: `${trunk}${children.length > 0 ? '│' : ' '}  `, branch },
    ...children.flatMap((child, index): Row[] => {
      const [fork, line] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
      return typeof child === 'string'
        ? [{ label: trunk + fork + child, below: '' }]
        : rowsOf(child, trunk + fork, trunk + line, wide);
    }),
  ];
}

/** From the Cluster down to the cause. */
export function describeChain(chain: readonly ObjectRef[] = []): string | undefined {
  return chain.length > 1 ? chain.map(labelOf).join(' > ') : undefined;
}
