import { stripVTControlCharacters, styleText } from 'node:util';
import wrapAnsi from 'wrap-ansi';

export type Tone = 'bold' | 'dim' | 'red' | 'yellow' | 'green' | 'cyan';

export interface Style {
  /** The width that tables fit into. */
  readonly columns: number;
  readonly isTerminal?: boolean;
  paint(tone: Tone, text: string): string;
  /** Prose under an indent, wrapped on a terminal. Commands never go through this, so that they can be pasted. */
  wrap(indent: string, text: string, firstIndent?: string): string;
  /** The parts of a title, two spaces apart. On a terminal, a part that does not fit starts a new line. */
  pack(parts: readonly string[]): string[];
}

export const PLAIN: Style = {
  columns: 100,
  paint: (_, text) => text,
  wrap: (indent, text, firstIndent = indent) => firstIndent + text,
  pack: (parts) => [parts.join('  ')],
};

const NARROWEST = 40;

export function styleFor(
  { isTTY, columns }: Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>,
  env: NodeJS.ProcessEnv,
): Style {
  if (!isTTY) return PLAIN;
  const hasColour = !env.NO_COLOR && env.TERM !== 'dumb';
  return {
    columns: columns || 80,
    isTerminal: true,
    paint: (tone, text) => (hasColour ? styleText(tone, text, { validateStream: false }) : text),
    wrap: (indent, text, firstIndent = indent) =>
      firstIndent +
      wrapAnsi(text, Math.max(NARROWEST, (columns || 80) - indent.length)).replaceAll('\n', `\n${indent}`),
    pack: (parts) =>
      parts.reduce<string[]>((lines, part) => {
        const joined = `${lines.at(-1)}  ${part}`;
        const fits = lines.length > 0 && stripVTControlCharacters(joined).length <= (columns || 80);
        return fits ? lines.with(-1, joined) : [...lines, part];
      }, []),
  };
}
