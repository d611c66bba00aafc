import { type CheckReference, type Finding, unsilenced } from '../model/finding.ts';
import { groupOf, type ObjectRef } from '../model/object.ts';
import type { Report } from '../model/report.ts';
import { cleanAll } from './clean.ts';
import { explanationsJson, reportJson } from './json.ts';
import { reportMarkdown } from './markdown.ts';
import { printDocument, writeLines } from './output.ts';
import { styleFor } from './style.ts';
import { withContextsInNames } from './text/contexts.ts';
import { checkIndexLines, explanationLines } from './text/explain.ts';
import type { TableOptions } from './text/list.ts';
import { reportLines } from './text/report.ts';
import { footerLines, outcomeLine } from './text/summary.ts';

export { writeLines };

export type Format = 'wide' | 'json' | 'yaml' | 'name' | 'markdown' | undefined;

export async function printReport(untrusted: Report, format: Format, table: TableOptions = {}): Promise<void> {
  const { stdout, stderr, env } = process;
  const cleaned = cleanAll(untrusted);
  if (format === 'json' || format === 'yaml') return printDocument(reportJson(cleaned), format);
  const report = withContextsInNames(cleaned);
  if (format === 'markdown') return writeLines(stdout, [reportMarkdown(report).trimEnd()]);
  writeLines(
    stdout,
    format === 'name' ? namesIn(report) : reportLines(report, styleFor(stdout, env), format === 'wide', table),
  );
  // These two are read by other programs, so what they leave unsaid goes to stderr.
  if (format !== 'name' && !report.machines) return;
  writeLines(stderr, [
    ...(report.stopped ? [outcomeLine(report)] : []),
    ...footerLines(report, styleFor(stderr, env), false),
  ]);
}

export async function printExplanations(checks: readonly CheckReference[], format: Format): Promise<void> {
  if (format === 'json' || format === 'yaml') return printDocument(explanationsJson(checks), format);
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
      ? checkIndexLines(checks, styleFor(stdout, env))
      : checks.flatMap((check) => explanationLines(check, styleFor(stdout, env))),
  );
}

/** What the command is about: its Machines and Nodes, the targets of its writes, or else the subjects of its findings. */
export function namesIn({ machines, nodes = [], nodesAreAside, results, findings }: Report): string[] {
  const refs: readonly ObjectRef[] =
    machines?.map(({ machine }) => machine).concat(nodesAreAside ? [] : nodes.map(({ node }) => node)) ??
    results?.filter(({ outcome }) => outcome === 'applied' || outcome === 'planned').map(({ subject }) => subject) ??
    unsilenced(findings)
      .filter(({ severity }) => severity !== 'info')
      .flatMap(subjectsOf);
  const resourceOf = ({ apiVersion, kind }: ObjectRef) =>
    [kind.toLowerCase(), groupOf(apiVersion)].filter(Boolean).join('.');
  return [...new Set(refs.map((ref) => `${resourceOf(ref)}/${ref.name}`))];
}

/** A finding that stands for many Machines has their owner as its subject, and a script expects the Machines. */
function subjectsOf(finding: Finding): readonly ObjectRef[] {
  return (finding.standsFor ?? [finding]).map(({ subject }) => subject);
}
