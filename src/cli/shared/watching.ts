import { EXIT, type ExitCode } from '../../model/errors.ts';
import type { WatchOptions } from '../../model/watch.ts';
import { openLive } from '../../reconcile/open.ts';
import { watch } from '../../reconcile/watch/watch.ts';
import { isTerminal, loadInk } from '../../ui/console.ts';
import type { Order } from '../../ui/text/dashboard-view.ts';
import { jsonLinesScreen } from '../../ui/watch-screen.ts';
import { runFromDashboard } from './dashboard-commands.ts';
import type { CommonFlags } from './flags.ts';
import { interruption } from './invoke.ts';
import { connectionOf, requestOf } from './request.ts';

/** Being stopped is how a watch ends, so that is exit 0. */
export async function watching(flags: CommonFlags, options: WatchOptions): Promise<ExitCode> {
  const source = await openLive(connectionOf(flags));
  const stop = interruption();
  // Nobody is reading any more, as after `| head`.
  process.stdout.on('error', () => stop.abort());
  const hasDashboard =
    !flags.output && isTerminal(process.stdout) && isTerminal(process.stdin) && process.env.TERM !== 'dumb';
  // A credential plugin may prompt, which it cannot do once the dashboard has the terminal.
  if (hasDashboard) await source.management.kinds('');
  const request = requestOf(flags, [], stop.signal);
  const actions = {
    quit: () => stop.abort(),
    run: (order: Order) => runFromDashboard(order, request, flags),
  };
  const screen = hasDashboard
    ? (await loadInk(() => import('../../ui/ink/dashboard-screen.tsx'))).dashboardScreen(actions, stop.signal)
    : jsonLinesScreen();
  try {
    await watch(source, request, options, screen);
    return EXIT.ok;
  } finally {
    stop.abort();
    await screen.close();
    source.close();
  }
}
