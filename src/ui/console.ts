import type { Operator, ProgressEvent } from '../model/progress.ts';
import { formatTime, SECOND } from '../model/time.ts';
import { cleanAll } from './clean.ts';
import { writeLines } from './print.ts';
import { PLAIN } from './style.ts';
import { labelOfWait } from './text/labels.ts';
import { proposalLines } from './text/results.ts';

/** Progress and prompts, on stderr. */
export interface Console extends Operator {
  close(): Promise<void>;
}

export function isTerminal(stream: { readonly isTTY?: boolean }): boolean {
  return stream.isTTY === true;
}

export async function openConsole({ asks }: { asks: boolean }): Promise<Console> {
  const isLive = isTerminal(process.stderr) && (asks || process.env.TERM !== 'dumb');
  const inner = isLive
    ? (await loadInk(() => import('./ink/live-console.tsx'))).liveConsole(asks)
    : plainConsole(process.stderr);
  return {
    asks,
    confirm: (proposal) => inner.confirm(cleanAll(proposal)),
    progress: (event) => inner.progress(cleanAll(event)),
    close: () => inner.close(),
  };
}

/** Ink reads these as it loads. It draws nothing live where CI is set, but whether there is a terminal is settled here. */
export function loadInk<T>(load: () => Promise<T>): Promise<T> {
  delete process.env.CI;
  delete process.env.CONTINUOUS_INTEGRATION;
  if (process.env.NO_COLOR) process.env.FORCE_COLOR = '0';
  return load();
}

/** A count that falls fast would otherwise fill a log. */
const QUIET_MS = 2 * SECOND;
const MOST_ITEMS = 5;

/** Timestamped lines for a pipe. It never asks: without a terminal, only `--yes` gets this far. */
function plainConsole(stream: NodeJS.WritableStream): Console {
  const printed = new Map<string, { readonly step: string; readonly content: string; readonly at: number }>();
  const print = (subject: string, lines: readonly string[]) =>
    writeLines(
      stream,
      lines.map((line) => `${formatTime(Date.now())} ${subject}: ${line}`),
    );
  return {
    async confirm(proposal) {
      writeLines(stream, proposalLines(proposal, PLAIN));
      return true;
    },
    progress(event: ProgressEvent) {
      if (event.type === 'milestone') return print(event.subject, [event.text]);
      if (event.type === 'finished') return void printed.delete(event.subject);
      const { subject, step, text, items } = event;
      const lines = [
        [...labelOfWait(event), text].join(': '),
        ...items.slice(0, MOST_ITEMS).map((item) => `  ${item}`),
      ];
      const last = printed.get(subject);
      if (last?.content === lines.join() || (last?.step === step && performance.now() < last.at + QUIET_MS)) return;
      printed.set(subject, { step, content: lines.join(), at: performance.now() });
      print(subject, lines);
    },
    async close() {},
  };
}
