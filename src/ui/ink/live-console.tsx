import { type Instance, render } from 'ink';
import type { Wait } from '../../model/progress.ts';
import type { Console } from '../console.ts';
import { writeLines } from '../print.ts';
import { styleFor } from '../style.ts';
import { proposalLines } from '../text/results.ts';
import { Progress, type Question } from './progress.tsx';

export function liveConsole(asks: boolean): Console {
  const { stderr } = process;
  const style = styleFor(stderr, process.env);
  const history: string[] = [];
  const waits = new Map<string, Wait>();
  const subjects = new Set<string>();
  let question: Question | undefined;
  let startedAt = performance.now();
  let ink: Instance | undefined;

  const elapsed = () => {
    const seconds = Math.floor((performance.now() - startedAt) / 1000);
    return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')} `.padStart(7);
  };
  // A prompt puts the terminal in raw mode, where Ctrl-C is only a key.
  const interrupt = () => process.kill(process.pid, 'SIGINT');
  function draw(): void {
    const view = (
      <Progress
        history={history}
        waits={[...waits.values()]}
        hasSeveralSubjects={subjects.size > 1}
        question={question}
        elapsed={elapsed}
        onInterrupt={interrupt}
      />
    );
    if (ink) ink.rerender(view);
    else ink = render(view, { stdout: stderr, exitOnCtrlC: false, patchConsole: false });
  }

  return {
    async confirm(proposal) {
      const lines = proposalLines(proposal, style);
      if (ink) history.push(...lines);
      else writeLines(stderr, lines);
      const isYes =
        !asks ||
        (await new Promise<boolean>((answer) => {
          question = { text: proposal.question, answer };
          draw();
        }));
      if (asks) history.push(`${proposal.question} [y/N] ${isYes ? 'y' : 'n'}`);
      if (subjects.size === 0) startedAt = performance.now();
      for (const { machine } of proposal.preflights) subjects.add(machine.name);
      question = undefined;
      draw();
      return isYes;
    },
    progress(event) {
      subjects.add(event.subject);
      if (event.type === 'waiting') waits.set(event.subject, event);
      else waits.delete(event.subject);
      if (event.type === 'milestone') {
        const time = `${elapsed()} `;
        const text = subjects.size > 1 ? `${event.subject}: ${event.text}` : event.text;
        history.push(style.wrap(' '.repeat(time.length), text, time));
      }
      draw();
    },
    async close() {
      if (!ink) return;
      waits.clear();
      question = undefined;
      draw();
      const exited = ink.waitUntilExit();
      ink.unmount();
      await exited;
    },
  };
}
