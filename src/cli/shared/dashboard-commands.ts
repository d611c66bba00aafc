import { flagsToRepeat, shellQuote } from '../../model/command-line.ts';
import type { Request } from '../../model/request.ts';
import { printError } from '../../ui/errors.ts';
import { writeLines } from '../../ui/output.ts';
import type { Order } from '../../ui/text/dashboard-view.ts';
import { nameOf } from '../../ui/text/labels.ts';
import { Repair } from '../repair.ts';
import { Silence } from '../silence.ts';
import type { CommonFlags } from './flags.ts';

/** The words after the verb. They never have `--yes` or `--allow`, whatever the watch was given. */
function argumentsOf(order: Order, { selection, invocation }: Request): string[] {
  const { subject, cluster } = order.finding;
  // A cluster without a Machine API goes by its context's name, which may be an ARN with a slash in it.
  const [, namespace, name] = /^([a-z\d-]+)\/([a-z\d.-]+)$/.exec(cluster) ?? [];
  const watched = selection.allNamespaces ? ['-A'] : selection.namespace ? ['-n', selection.namespace] : [];
  return [
    nameOf(subject),
    ...(order.verb === 'silence' ? silenceFlags(order) : []),
    ...(namespace && name ? ['-n', namespace, '--cluster-name', name] : watched),
    ...(selection.dialect ? ['--dialect', selection.dialect] : []),
    ...flagsToRepeat(order.verb, invocation),
  ];
}

function silenceFlags({ finding, terms }: Extract<Order, { verb: 'silence' }>): string[] {
  const check = terms ? finding.check : finding.silenced?.check;
  // With "=", a reason may begin with a dash.
  return [
    ...(check ? ['--check', check] : []),
    ...(terms ? ['--for', terms.duration, `--reason=${terms.reason}`] : ['--lift']),
  ];
}

/** Runs the command itself, so its plan and prompt cannot differ. */
export async function runFromDashboard(order: Order, request: Request, flags: CommonFlags): Promise<void> {
  const args = [...argumentsOf(order, request), ...(flags['dry-run'] ? ['--dry-run'] : [])];
  writeLines(process.stderr, ['', `$ kubectl machine ${order.verb} ${args.map(shellQuote).join(' ')}`]);
  const Command = order.verb === 'repair' ? Repair : Silence;
  await new Command([...args, `--request-timeout=${flags['request-timeout'] ?? 0}ms`])
    .run()
    .catch((error: unknown) => printError(error, []));
}
