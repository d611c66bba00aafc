import { type Instance, render, Text, useInput } from 'ink';
import type { WatchState } from '../../model/watch.ts';
import { clean, cleanAll } from '../clean.ts';
import { styleFor } from '../style.ts';
import type { Happening } from '../text/dashboard.ts';
import type { Order, View } from '../text/dashboard-view.ts';
import type { WatchScreen } from '../watch-screen.ts';
import { Dashboard } from './dashboard.tsx';

const ALTERNATE_SCREEN = { enter: '\x1b[?1049h\x1b[H', leave: '\x1b[?1049l', clear: '\x1b[2J\x1b[H' };
const MOST_RECENT = 20;
const FRAME_MS = 250;

export interface DashboardActions {
  quit(): void;
  /** Has the terminal until it resolves, and never rejects. */
  run(order: Order): Promise<void>;
}

export function dashboardScreen(actions: DashboardActions, ended: AbortSignal): WatchScreen {
  const { stdout, env } = process;
  let state: WatchState | undefined;
  let recent: Happening[] = [];
  let frame: NodeJS.Timeout | undefined;
  let initialView: View | undefined;
  /** Undefined while a command has the terminal. */
  let ink: Instance | undefined;
  let running: Promise<void> | undefined;
  const view = () => (
    <Dashboard
      state={state && cleanAll(state)}
      recent={recent}
      size={{ columns: stdout.columns || 80, rows: stdout.rows || 24 }}
      style={styleFor(stdout, env)}
      initialView={initialView}
      onOrder={(order, left) => {
        initialView = left;
        running ??= stepAsideFor(order).finally(() => (running = undefined));
      }}
      onQuit={() => actions.quit()}
    />
  );
  function show(): void {
    stdout.write(ALTERNATE_SCREEN.enter);
    ink = render(view(), { exitOnCtrlC: false, patchConsole: false });
  }
  async function hide(): Promise<void> {
    if (!ink) return;
    const [shown, exited] = [ink, ink.waitUntilExit()];
    ink = undefined;
    shown.unmount();
    await exited;
    stdout.write(ALTERNATE_SCREEN.leave);
  }
  async function stepAsideFor(order: Order): Promise<void> {
    await hide();
    await actions.run(order);
    if (!ended.aborted && (await askToGoBack(ended)) === 'quit') actions.quit();
    if (!ended.aborted) show();
  }
  const drawSoon = () => {
    frame ??= setTimeout(() => {
      frame = undefined;
      ink?.rerender(view());
    }, FRAME_MS);
  };
  // The terminal has rewrapped the old frame, so Ink no longer knows which rows are its own.
  const onResize = () => {
    if (!ink) return;
    ink.clear();
    stdout.write(ALTERNATE_SCREEN.clear);
    ink.rerender(view());
  };
  show();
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
    async close() {
      await running;
      clearTimeout(frame);
      stdout.off('resize', onResize);
      await hide();
    },
  };
}

/** The command's outcome stays in sight until the operator has read it. */
async function askToGoBack(ended: AbortSignal): Promise<'back' | 'quit'> {
  let answer: 'back' | 'quit' = 'quit';
  function Question() {
    useInput((input, key) => {
      if (key.return || key.escape || /[\r\n]/.test(input)) answer = 'back';
      if (answer === 'back' || input === 'q') leave();
    });
    return <Text>{'\n'}Press Enter to go back to the dashboard, or q to quit.</Text>;
  }
  const question = render(<Question />, { patchConsole: false });
  const leave = () => question.unmount();
  ended.addEventListener('abort', leave);
  await question.waitUntilExit();
  ended.removeEventListener('abort', leave);
  return answer;
}
