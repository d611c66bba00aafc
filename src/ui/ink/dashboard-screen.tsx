import { render } from 'ink';
import type { WatchState } from '../../model/watch.ts';
import { clean, cleanAll } from '../clean.ts';
import { styleFor } from '../style.ts';
import type { Happening } from '../text/dashboard.ts';
import type { WatchScreen } from '../watch-screen.ts';
import { Dashboard } from './dashboard.tsx';

const ALTERNATE_SCREEN = { enter: '\x1b[?1049h\x1b[H', leave: '\x1b[?1049l', clear: '\x1b[2J\x1b[H' };
const MOST_RECENT = 20;
const FRAME_MS = 250;

export function dashboardScreen(onQuit: () => void): WatchScreen {
  const { stdout, env } = process;
  let state: WatchState | undefined;
  let recent: Happening[] = [];
  let frame: NodeJS.Timeout | undefined;
  const view = () => (
    <Dashboard
      state={state && cleanAll(state)}
      recent={recent}
      size={{ columns: stdout.columns || 80, rows: stdout.rows || 24 }}
      style={styleFor(stdout, env)}
      onQuit={onQuit}
    />
  );
  stdout.write(ALTERNATE_SCREEN.enter);
  const ink = render(view(), { exitOnCtrlC: false, patchConsole: false });
  const drawSoon = () => {
    frame ??= setTimeout(() => {
      frame = undefined;
      ink.rerender(view());
    }, FRAME_MS);
  };
  // The terminal has rewrapped the old frame, so Ink no longer knows which rows are its own.
  const onResize = () => {
    ink.clear();
    stdout.write(ALTERNATE_SCREEN.clear);
    ink.rerender(view());
  };
  stdout.on('resize', onResize);
  const remember = (at: number, text: string) => {
    recent = [...recent.slice(1 - MOST_RECENT), { at, text: clean(text) }];
    drawSoon();
  };

  return {
    state(next) {
      state = next;
      drawSoon();
    },
    event(event) {
      if (event.type !== 'action') return;
      const { outcome, verified, description, reason } = event.result;
      remember(event.at, `${verified ? 'done' : outcome}: ${description}${reason ? ` (${reason})` : ''}`);
    },
    log: (line) => remember(state?.now ?? Date.now(), line),
    close() {
      clearTimeout(frame);
      stdout.off('resize', onResize);
      ink.unmount();
      stdout.write(ALTERNATE_SCREEN.leave);
    },
  };
}
