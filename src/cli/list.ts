import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import { contextFlags } from './shared/context-flags.ts';
import { connectionFlags, fromFlag, nameFlags, outputFlag, stuckAfterFlag, tableFlags } from './shared/flags.ts';

export class List extends MachineCommand {
  static override summary = SUMMARIES.list;
  static override description =
    'One row for each Machine, and then one for each Node that has none, by node group; "get" does the same. "outdated" marks a Machine that its owner would now create differently. Findings do not change the exit code here. A part of the fleet that could not be read does.';
  static override examples = [
    'kubectl machine list -A',
    'kubectl machine list --cluster-name shop -o wide',
    'kubectl machine list nodegroup/general',
    'kubectl machine get machines --sort-by .metadata.creationTimestamp --no-headers',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    ...nameFlags,
    ...tableFlags,
    ...stuckAfterFlag,
    ...fromFlag,
    ...outputFlag(),
    ...connectionFlags,
    ...contextFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(List);
    const [{ readingContexts }, { list }, { sorterFor }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/inspect.ts'),
      import('../ui/text/list.ts'),
    ]);
    const sort = sorterFor(flags['sort-by']);
    return readingContexts(flags, namesIn(argv), list, (report) => ({
      ...report,
      machines: sort(report.machines ?? []),
      ...(report.nodes && { nodes: sort(report.nodes) }),
    }));
  }
}
