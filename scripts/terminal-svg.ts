import type { IBufferCell, IBufferLine } from '@xterm/headless';

const CELL = { width: 8.4, height: 18 };
const MARGIN = 16;
const [BACKGROUND, FOREGROUND] = ['#0d1117', '#d1d7e0'];
/** The first eight colours of a terminal. */
const PALETTE = ['#484f58', '#ff7b72', '#3fb950', '#e3b341', '#58a6ff', '#bc8cff', '#39c5cf', '#b1bac4'];

function attributesOf(cell: IBufferCell): string {
  return [
    cell.isFgPalette() ? ` fill="${PALETTE[cell.getFgColor() % 8]}"` : '',
    cell.isBold() ? ' font-weight="bold"' : '',
    cell.isDim() ? ' opacity="0.65"' : '',
  ].join('');
}

/** Each run of one style is placed and stretched by itself, so the columns line up in any font. */
function lineSvg(line: IBufferLine, row: number): string {
  const runs: { column: number; text: string; attributes: string }[] = [];
  for (let column = 0; column < line.length; column++) {
    const cell = line.getCell(column);
    const [text, attributes] = [cell?.getChars() || ' ', cell ? attributesOf(cell) : ''];
    const last = runs.at(-1);
    if (last?.attributes === attributes) last.text += text;
    else runs.push({ column, text, attributes });
  }
  return runs
    .flatMap(({ column, text, attributes }) =>
      [...text.matchAll(/\S+( \S+)*/g)].map(({ 0: words, index }) => {
        const [x, width] = [MARGIN + (column + index) * CELL.width, words.length * CELL.width];
        const escaped = words.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
        return `<text x="${x.toFixed(1)}" y="${MARGIN + (row + 0.8) * CELL.height}" textLength="${width.toFixed(1)}"${attributes}>${escaped}</text>\n`;
      }),
    )
    .join('');
}

export function terminalSvg(lines: readonly IBufferLine[], columns: number, title: string): string {
  const [width, height] = [Math.round(columns * CELL.width) + 2 * MARGIN, lines.length * CELL.height + 2 * MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" role="img">
<title>${title}</title>
<rect width="100%" height="100%" rx="8" fill="${BACKGROUND}"/>
<g font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="${FOREGROUND}">
${lines.map(lineSvg).join('')}</g>
</svg>
`;
}
