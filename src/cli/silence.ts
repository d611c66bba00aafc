import * as Flags from '@oclif/core/flags';
import { usageError } from '../model/errors.ts';
import type { CheckName } from '../model/finding.ts';
import { LONGEST_SILENCE_MS } from '../model/silence.ts';
import { HOUR, MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import {
  confirmFlags,
  connectionFlags,
  optionalDuration,
  outputFlag,
  parseCheck,
  scopeFlags,
  stuckAfterFlag,
  word,
} from './shared/flags.ts';
import { requireShortReason } from './shared/removal-flags.ts';

const LONGEST = `${LONGEST_SILENCE_MS / HOUR}h`;

export class Silence extends MachineCommand {
  static override summary = SUMMARIES.silence;
  static override description =
    "Annotates the object that a finding is about, so that every operator and every watch sees the silence. Until it ends, that object's findings fail no exit code, fire no alert, and are repaired only if the object is named. It covers no other object's findings, and lifts no refusal.";
  static override examples = [
    'kubectl machine silence md-0-x7k2p --for 4h --reason "ticket 4411"',
    'kubectl machine silence md/md-0 --check rollout-stalled --for 72h --reason "waiting for quota"',
    'kubectl machine silence md-0-x7k2p --lift',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    check: Flags.custom<CheckName>({ parse: async (name) => parseCheck(name) })({
      summary: 'Only the finding of this check',
      helpValue: 'CHECK',
    }),
    for: optionalDuration({ summary: `How long the silence lasts, at most ${LONGEST}` }),
    reason: word({ summary: 'Why, for the next person who looks', helpValue: 'TEXT' }),
    lift: Flags.boolean({ summary: 'End the silence now' }),
    ...scopeFlags,
    ...confirmFlags(MINUTE),
    ...stuckAfterFlag,
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(Silence);
    if (namesIn(argv).length === 0) {
      throw usageError('Name the object to silence, as doctor prints it: NAME or KIND/NAME.');
    }
    const terms = termsOf(flags.lift, flags.for, flags.reason);
    const [{ writing }, { silence }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/operations/silence.ts'),
    ]);
    return writing(flags, namesIn(argv), (setting, options) =>
      silence(setting, { ...options, check: flags.check, terms }),
    );
  }
}

function termsOf(isLifting: boolean, forMs: number | undefined, reason: string | undefined) {
  if (isLifting) {
    if (forMs !== undefined || reason !== undefined) throw usageError('--lift takes neither --for nor --reason.');
    return undefined;
  }
  if (forMs === undefined || reason === undefined) {
    const missing = [forMs === undefined ? 'an end' : [], reason === undefined ? 'a reason' : []].flat();
    throw usageError(`A silence needs ${missing.join(' and ')}.`, 'Write --for 4h --reason "ticket 4411".');
  }
  if (forMs <= 0 || forMs > LONGEST_SILENCE_MS) {
    throw usageError(`--for must be more than 0, and at most ${LONGEST}.`, 'A silence can be renewed before it ends.');
  }
  requireShortReason(reason);
  return { reason, forMs };
}
