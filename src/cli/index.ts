import { Delete } from './delete.ts';
import { Doctor } from './doctor.ts';
import { Drain } from './drain.ts';
import { Explain } from './explain.ts';
import { Handoff } from './handoff.ts';
import { History } from './history.ts';
import { List } from './list.ts';
import { Orphans } from './orphans.ts';
import { Repair } from './repair.ts';
import { Replace } from './replace.ts';
import { Resync } from './resync.ts';
import type { CommandName } from './shared/catalog.ts';
import type { CommandClass } from './shared/command.ts';
import { Silence } from './silence.ts';
import { Snapshot } from './snapshot.ts';
import { Undo } from './undo.ts';
import { Watch } from './watch.ts';
import { Workload } from './workload.ts';

export const COMMANDS: Readonly<Record<CommandName, CommandClass>> = {
  doctor: Doctor,
  repair: Repair,
  delete: Delete,
  replace: Replace,
  drain: Drain,
  undo: Undo,
  silence: Silence,
  history: History,
  orphans: Orphans,
  resync: Resync,
  handoff: Handoff,
  watch: Watch,
  list: List,
  snapshot: Snapshot,
  workload: Workload,
  explain: Explain,
};
