import { completionsFor } from './cli/shared/completion.ts';

/** Cobra's directives, which kubectl passes on to the shell. */
const DEFAULT = ':0';
const NO_FILES = ':4';

/** kubectl runs `kubectl_complete-machine` with the words so far. A failure must not garble the prompt. */
export async function complete(words: readonly string[]): Promise<void> {
  const { candidates, wantsFiles } = await completionsFor(words).catch(() => ({ candidates: [], wantsFiles: false }));
  process.stdout.write(`${[...candidates, wantsFiles ? DEFAULT : NO_FILES].join('\n')}\n`);
}
