import type { CheckReference } from '../model/finding.ts';
import { groupOf, type ObjectRef } from '../model/object.ts';
import type { Report } from '../model/report.ts';
import { cleanAll } from './clean.ts';
import { explanationsJson, reportJson } from './json.ts';
import { reportMarkdown } from './markdown.ts';
import { styleFor } from './style.ts';
import { checkIndexLines, explanationLines } from './text/explain.ts';
import { reportLines } from './text/report.ts';
import { footerLines, outcomeLine } from './text/summary.ts';

export type Format = 'wide' | 'json' | 'yaml' | 'name' | 'markdown' | undefined;

export async function printReport(untrusted: Report, format: Format): Promise<void> {
  const { stdout, stderr, env } = process;
  const report = cleanAll(untrusted);
  if (format === 'json' || format === 'yaml') return printData(reportJson(report), format);
  if (format === 'markdown') return void stdout.write(reportMarkdown(report));
  writeLines(
    stdout,
    format === 'name' ? namesIn(report) : reportLines(report, styleFor(stdout, env), format === 'wide'),
  );
  // These two are read by other programs, so what they leave unsaid goes to stderr.
  if (format !== 'name' && !report.machines) return;
  writeLines(stderr, [
    ...(report.stopped ? [outcomeLine(report)] : []),
    ...footerLines(report, styleFor(stderr, env), false),
  ]);
}

export async function printExplanations(checks: readonly CheckReference[], format: Format): Promise<void> {
  if (format === 'json' || format === 'yaml') return printData(explanationsJson(checks), format);
  const { stdout, env } = process;
  if (format === 'name') {
    return writeLines(
      stdout,
      checks.map(({ name }) => name),
    );
  }
  writeLines(
    stdout,
    checks.length > 1
      ? checkIndexLines(checks)
      : checks.flatMap((check) => explanationLines(check, styleFor(stdout, env))),
  );
}

async function printData(data: object, format: 'json' | 'yaml'): Promise<void> {
  const json = `${JSON.stringify(data, null, 2)}\n`;
  process.stdout.write(format === 'json' ? json : (await import('js-yaml')).dump(JSON.parse(json), { lineWidth: -1 }));
}

export function writeLines(stream: NodeJS.WritableStream, lines: readonly string[]): void {
  if (lines.length > 0) stream.write(`${lines.join('\n')}\n`);
}

/** What the command is about: its Machines, the targets of its writes, or else the subjects of its findings. */
function namesIn({ machines, results, findings }: Report): string[] {
  const refs: readonly ObjectRef[] =
    machines?.map(({ machine }) => machine) ??
    results?.filter(({ outcome }) => outcome === 'applied' || outcome === 'planned').map(({ subject }) => subject) ??
    findings.filter(({ severity }) => severity !== 'info').map(({ subject }) => subject);
  const resourceOf = ({ apiVersion, kind }: ObjectRef) =>
    [kind.toLowerCase(), groupOf(apiVersion)].filter(Boolean).join('.');
  return [...new Set(refs.map((ref) => `${resourceOf(ref)}/${ref.name}`))];
}
