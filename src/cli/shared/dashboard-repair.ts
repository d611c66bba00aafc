import { flagsToRepeat, shellQuote } from '../../model/command-line.ts';
import type { Finding } from '../../model/finding.ts';
import type { Request } from '../../model/request.ts';
import { printError } from '../../ui/errors.ts';
import { writeLines } from '../../ui/output.ts';
import { nameOf } from '../../ui/text/labels.ts';
import { Repair } from '../repair.ts';
import type { CommonFlags } from './flags.ts';

/** The words of `repair NAME` for a finding. It never has `--yes` or `--allow`, whatever the watch was given. */
export function repairArguments({ subject, cluster }: Finding, { selection, invocation }: Request): string[] {
  // A cluster without a Machine API goes by its context's name, which may be an ARN with a slash in it.
  const [, namespace, name] = /^([a-z\d-]+)\/([a-z\d.-]+)$/.exec(cluster) ?? [];
  const watched = selection.allNamespaces ? ['-A'] : selection.namespace ? ['-n', selection.namespace] : [];
  return [
    nameOf(subject),
    ...(namespace && name ? ['-n', namespace, '--cluster-name', name] : watched),
    ...(selection.dialect ? ['--dialect', selection.dialect] : []),
    ...flagsToRepeat('repair', invocation),
  ];
}

/** Runs the command itself, so its plan and prompt cannot differ. */
export async function repairFromDashboard(finding: Finding, request: Request, flags: CommonFlags): Promise<void> {
  const args = [...repairArguments(finding, request), ...(flags['dry-run'] ? ['--dry-run'] : [])];
  writeLines(process.stderr, ['', `$ kubectl machine repair ${args.map(shellQuote).join(' ')}`]);
  await new Repair([...args, `--request-timeout=${flags['request-timeout'] ?? 0}ms`])
    .run()
    .catch((error: unknown) => printError(error, []));
}
