import { once } from 'node:events';
import xterm from '@xterm/headless';
import { spawnTethered } from './servers/process.ts';
import { until } from './wait.ts';

/** Runs a command line on a pseudo-terminal from util-linux's `script`, and keeps the screen that a person would see. */
export function startInTerminal(command: string, env: NodeJS.ProcessEnv, { cols = 80, rows = 24 } = {}) {
  const terminal = new xterm.Terminal({ cols, rows, allowProposedApi: true });
  const sized = `stty cols ${cols} rows ${rows}; exec ${command}`;
  // Under a shell, since script waits for every child that it has, and the tether would be one.
  const child = spawnTethered('sh', ['-c', 'script --quiet --return --command "$0" /dev/null; exit $?', sized], {
    env: { ...env, TERM: 'xterm-256color', SHELL: '/bin/sh' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  child.stdout.on('data', (chunk) => terminal.write(chunk));
  const closed = once(child, 'close');
  const lines = () => {
    const { active } = terminal.buffer;
    return Array.from({ length: rows }, (_, row) => active.getLine(active.baseY + row));
  };
  const text = () =>
    lines()
      .map((line) => line.translateToString(true))
      .join('\n');
  return {
    lines,
    text,
    /** Resolves once the command has ended, to all that it left on the screen and above it. A line that overflowed is one line. */
    async transcript() {
      await closed;
      await new Promise<void>((done) => terminal.write('', done));
      const { active } = terminal.buffer;
      const all = Array.from({ length: active.length }, (_, row) => active.getLine(row));
      const pieces = all.map((line, row) =>
        all[row + 1]?.isWrapped ? line.translateToString() : `${line.translateToString(true).trimEnd()}\n`,
      );
      return pieces.join('').trimEnd();
    },
    exitCode: once(child, 'exit').then(() => child.exitCode),
    type: (keys: string) => void child.stdin.write(keys),
    shows: (pattern: RegExp) =>
      until(`the screen to match ${pattern}`, () => pattern.test(text())).catch((error) => {
        throw new Error(`${error.message}\n${text()}`);
      }),
    stop: () => void child.kill('SIGKILL'),
  };
}
