/** Text from a cluster must not become markup, a link, or a mention that pages somebody. So it goes into code. */

const fenceFor = (text: string, shortest: number) =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), shortest));

export function code(text: string): string {
  const [fence, padding] = [fenceFor(text, 1), /^[` ]|[` ]$|^$/.test(text) ? ' ' : ''];
  return fence + padding + text + padding + fence;
}

export function codeBlock(language: string, lines: readonly string[], indent = ''): string[] {
  const fence = fenceFor(lines.join(), 3);
  return ['', ...[fence + language, ...lines, fence].map((line) => indent + line), ''];
}

/** An English word, a number or a duration. Nothing of this form means anything to Markdown or to a ticket system. */
const PLAIN_WORD = /^((control-|pre-)?[A-Za-z]+('s)?|\d+|(\d+[dhms])+)?$/;

function words(text: string): string {
  return text.replace(/\S+/g, (token) => {
    const [, opening = '', word = '', closing = ''] = /^(\(?)(.*?)([).,:;]{0,3})$/.exec(token) ?? [];
    return PLAIN_WORD.test(word) ? token : opening + code(word) + closing;
  });
}

/** A sentence of ours, with its quoted message and each name or ID in a code span. */
export function prose(text: string): string {
  const [start, end] = [text.indexOf('"'), text.lastIndexOf('"')];
  const parts =
    end > start + 1
      ? [words(text.slice(0, start)), code(text.slice(start + 1, end)), words(text.slice(end + 1))]
      : [words(text)];
  // Two spans that touch would read as one longer fence.
  return parts
    .reduce((all, part) => (all.endsWith('`') && part.startsWith('`') ? `${all} ${part}` : all + part))
    .trim()
    .replace(/(?<=^\d+)[.)]/, '\\$&');
}

/** A bar ends a cell even inside a code span. */
export function tableLines([titles = [], ...rows]: readonly (readonly string[])[]): string[] {
  const line = (cells: readonly string[]) => `| ${cells.map((cell) => cell.replace(/\\*\|/g, '\\|')).join(' | ')} |`;
  return ['', line(titles), `|${'---|'.repeat(titles.length)}`, ...rows.map(line), ''];
}
