import { expect, test } from 'vitest';
import { startFleet } from '../lab/fixture.ts';
import { leaveOrphan } from '../lab/scenarios.ts';
import { startInTerminal } from '../lab/terminal.ts';

test('the dashboard repairs and silences a finding with the plan and the prompt of each command, and comes back', async () => {
  const fleet = await startFleet();
  await Promise.all(['a', 'b'].map((name) => fleet.machine(name)));
  const [kept, doomed] = await Promise.all([leaveOrphan(fleet, 'kept'), leaveOrphan(fleet, 'doomed')]);
  const screen = fleet.own(startInTerminal('kubectl machine watch --stuck-after 0s --yes', fleet.env));
  await screen.shows(/2 findings\n +NAME +AGE +CAUSE\n.*Its Machine is gone/);
  screen.type('/doomed\r');
  await screen.shows(/1 with "doomed"/);

  async function answer(word: string) {
    screen.type('r');
    await screen.shows(/\$ kubectl machine repair node\/doomed[^]*disruptive +Delete Node doomed[^]*\[y\/N\] *\n*$/);
    screen.type(`${word}\r`);
    await screen.shows(/Press Enter to go back to the dashboard, or q to quit\.\n*$/);
    screen.type('\r');
    await screen.shows(/^Watching[^]*with "doomed"/);
  }
  await answer('n');
  expect(await fleet.workload.get(doomed.node)).toBeDefined();
  await answer('y');
  await screen.shows(/1 finding, 0 with "doomed"/);
  expect([await fleet.workload.get(doomed.node), await fleet.workload.get(kept.node)]).toEqual([
    undefined,
    expect.anything(),
  ]);
  screen.type('/kept\r');
  await screen.shows(/1 with "kept"/);
  screen.type('s');
  await screen.shows(/Silence for how long/);
  screen.type('4h\r');
  await screen.shows(/Reason: /);
  screen.type('-- evidence\r');
  await screen.shows(/Silence orphan-node on Node kept[^]*\[y\/N\] *\n*$/);
  screen.type('y\r');
  await screen.shows(/Press Enter to go back to the dashboard, or q to quit\.\n*$/);
  screen.type('\r');
  await screen.shows(/1 finding, 1 silenced[^]*"--\s+evidence"/);
  screen.type('q');
  expect(await screen.exitCode).toBe(0);
});
