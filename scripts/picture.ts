// Makes docs/dashboard.svg: the built plugin watches the lab's real API servers, in a terminal whose screen is saved.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { addApp } from '../test/lab/apps.ts';
import { startLab } from '../test/lab/lab.ts';
import { LiveFleet } from '../test/lab/live-fleet.ts';
import { leaveOrphan, loseWatch, withoutAttachDetach } from '../test/lab/scenarios.ts';
import { startInTerminal } from '../test/lab/terminal.ts';
import { terminalSvg } from './terminal-svg.ts';

const SIZE = { cols: 104, rows: 18 };

const lab = await startLab();
try {
  const fleet = await LiveFleet.start(lab, 'v1beta1');
  const blocked = await fleet.machine('md-0-x7k2p');
  const hooked = await fleet.machine('md-0-q4m8d', { preTerminateHooks: { backup: 'backup-operator' } });
  await fleet.machine('md-0-n5v6z');
  await addApp(fleet, 'ledger', blocked, { minAvailable: 1 });
  await fleet.management.delete(blocked.object);
  await setTimeout(3000);
  await fleet.management.delete(hooked.object);
  await Promise.all([withoutAttachDetach(fleet, 'md-0-b2r7w'), leaveOrphan(fleet, 'vm-09')]);
  await loseWatch(fleet, 'md-0-h9t3c');

  const screen = startInTerminal('kubectl machine watch -A --stuck-after 10s', fleet.env, SIZE);
  await screen.shows(/^5 findings$[^]*q quit/m);
  const svg = terminalSvg(screen.lines().slice(0, -1), SIZE.cols, 'kubectl machine watch, with five findings');
  writeFileSync(join(import.meta.dirname, '..', 'docs', 'dashboard.svg'), svg);
  screen.stop();
} finally {
  await lab.stop();
}
process.exit();
