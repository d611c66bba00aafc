import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import { confirmFlags, connectionFlags, nameFlags, outputFlag } from './shared/flags.ts';
import { requireTargets } from './shared/request.ts';

export class Undo extends MachineCommand {
  static override summary = SUMMARIES.undo;
  static override description =
    "Removes this plugin's cordon, taint, hook and annotations from Machines and their Nodes, and lets health checks and autoscalers act on them again. Given a MachineDeployment or another owner, it also calls off an unfinished replace, and restores the size if the extra Machine has no Node yet. A control plane stops its rollout after the step that is under way. It never lifts a cordon that somebody else set. Evicted pods stay where they are, and a deletion cannot be undone.";
  static override examples = [
    'kubectl machine undo md-0-n5v6z',
    'kubectl machine undo machinedeployment/md-0 --dry-run',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = { ...nameFlags, ...confirmFlags(MINUTE), ...outputFlag(), ...connectionFlags };

  async run() {
    const { flags, argv } = await this.parse(Undo);
    requireTargets(flags, namesIn(argv), 'undo');
    const [{ writing }, { undo }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/operations/undo.ts'),
    ]);
    return writing(flags, namesIn(argv), undo);
  }
}
