import { ACTIONS } from '../../model/action.ts';
import { CHECK_NAMES } from '../../model/finding.ts';
import { SECOND } from '../../model/time.ts';
import { MACHINE_KINDS } from '../../model/vendors.ts';
import type { Completable } from '../../reconcile/completion.ts';
import { clean } from '../../ui/clean.ts';
import { COMMANDS } from '../index.ts';
import { splitCommand, takesNextWord } from './arguments.ts';
import { isCommandName, SUMMARIES } from './catalog.ts';

export interface Completion {
  /** Each may have a description after a tab. */
  readonly candidates: readonly string[];
  readonly wantsFiles: boolean;
}

const PATH_FLAGS = ['from', 'kubeconfig', 'workload-kubeconfig'];
const LOOKUP_TIMEOUT_MS = 2 * SECOND;

/** `words` follow `kubectl machine`. The last is the one being completed, and may be empty. */
export async function completionsFor(words: readonly string[]): Promise<Completion> {
  const [before, current = ''] = [words.slice(0, -1), words.at(-1)];
  const { command, rest } = splitCommand(before);
  const flags = Object.entries(COMMANDS[isCommandName(command) ? command : 'doctor'].flags).filter(
    ([, flag]) => !flag.hidden,
  );
  const offer = (candidates: readonly string[], prefix = current) => ({
    candidates: [...new Set(candidates)].filter((candidate) => candidate.startsWith(prefix)).sort(),
    wantsFiles: false,
  });
  const files = { candidates: [], wantsFiles: true };
  if (before.includes('--')) return files;

  const [, assigned, partial] = /^(--?[\w-]+)=(.*)$/.exec(current) ?? [];
  const valueOf = assigned ?? before.slice(-1).find(takesNextWord);
  if (valueOf) {
    const [name = '', flag] = flags.find(([long, { char }]) => valueOf === `--${long}` || valueOf === `-${char}`) ?? [];
    if (PATH_FLAGS.includes(name)) return files;
    const options = flag?.type === 'option' ? flag.options : undefined;
    return offer(options ?? (await valuesOf(name, rest)), partial ?? current);
  }
  if (current.startsWith('-')) return offer(flags.map(([name, { summary }]) => `--${name}\t${summary}`));
  if (!isCommandName(command)) {
    return offer(command ? [] : Object.entries(SUMMARIES).map(([name, summary]) => `${name}\t${summary}`));
  }
  if (command === 'snapshot') return files;
  if (command === 'explain' || command === 'watch') return offer(command === 'explain' ? CHECK_NAMES : []);
  const prefix = MACHINE_KINDS.map((kind) => `${kind.toLowerCase()}/`).find((one) => current.startsWith(one)) ?? '';
  const isOwner = !prefix && current.includes('/');
  const names = await lookUp(command === 'workload' ? 'clusters' : isOwner ? 'owners' : 'machines', rest);
  return offer(names.map((name) => prefix + name).filter((name) => !rest.includes(name)));
}

function valuesOf(flag: string, words: readonly string[]): Promise<readonly string[]> | readonly string[] {
  if (flag === 'only' || flag === 'check') return CHECK_NAMES;
  if (flag === 'allow') return Object.keys(ACTIONS);
  if (flag === 'namespace') return lookUp('namespaces', words);
  return flag === 'cluster-name' ? lookUp('clusters', words) : [];
}

async function lookUp(what: Completable, words: readonly string[]): Promise<readonly string[]> {
  const given = (...names: readonly string[]) =>
    words
      .flatMap((word, index) =>
        names.includes(word) ? words[index + 1] : names.includes(word.split('=')[0] ?? '') ? word.split('=')[1] : [],
      )
      .at(-1);
  const [{ openLive }, { namesOf }] = await Promise.all([
    import('../../reconcile/open.ts'),
    import('../../reconcile/completion.ts'),
  ]);
  const connection = { kubeconfig: given('--kubeconfig'), context: given('--context'), as: given('--as') };
  const source = await openLive({ ...connection, requestTimeoutMs: LOOKUP_TIMEOUT_MS, verbosity: 0, log() {} });
  const giveUp = setTimeout(() => source.close(), LOOKUP_TIMEOUT_MS);
  try {
    const isEverywhere = words.includes('-A') || words.includes('--all-namespaces');
    return (
      await namesOf(source, what, isEverywhere ? undefined : (given('-n', '--namespace') ?? source.defaultNamespace))
    ).map(clean);
  } finally {
    clearTimeout(giveUp);
    source.close();
  }
}
