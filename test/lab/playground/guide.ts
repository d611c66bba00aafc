import type { LiveFleet } from '../live-fleet.ts';
import { startInTerminal } from '../terminal.ts';
import { until } from '../wait.ts';

const COLUMNS = 80;

const BLOCK = /(?<=^```console\n)[^]*?(?=^```$)/gm;
const COMMAND = /^\$ (.*)$/gm;
const LETTERED_NAME = /\b(prod|node)-[a-z](?=\d*\b)/g;

/** What differs from run to run: times, ages, the elapsed time of a step, ports, and the generated part of a pod's name. */
const CHANGING = [
  /\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?Z?/g,
  /(?<=127\.0\.0\.1):\d+/g,
  /\b\d+:\d\d\b/g,
  /\b(\d+[smhd])+\b/g,
  /-[b-df-hj-np-tv-z2-9]{6,10}-[b-df-hj-np-tv-z2-9]{5}\b/g,
  // Whether the pods that a drain has moved are Ready by the time it ends.
  /^(Down, with no Ready pod|Not as ready as before yet): [^]*?\.$/gm,
];

/** Two runs of one guide have the same gist. A longer age can move a line break, so those are left out too. */
export function gistOf(transcript: string) {
  return CHANGING.reduce((text, pattern) => text.replace(pattern, ''), transcript).replace(/\s+/g, ' ');
}

/** The lines of a guide's output that a terminal would break in two. A command may overflow, so that it can be pasted. */
export function overflowsIn(guide: string) {
  return (guide.match(BLOCK) ?? [])
    .flatMap((block) => block.split('\n'))
    .filter((line) => line.length > COLUMNS && !/^(\$ | +kubectl )/.test(line));
}

/** Runs each `$ COMMAND` of the guide's `console` blocks in turn. Returns the guide with what they printed this time. */
export async function follow(guide: string, fleet: LiveFleet) {
  const blocks: string[] = [];
  for (const block of guide.match(BLOCK) ?? []) {
    let transcript = '';
    for (const [line, command] of block.matchAll(COMMAND)) {
      await settle(fleet);
      const output = await type(withLetter(command, fleet.namespace.at(-1)), fleet);
      transcript += `${line}\n${output && `${withLetter(output, 'a')}\n`}`;
    }
    blocks.push(transcript);
  }
  return guide.replace(BLOCK, () => blocks.shift());
}

const withLetter = (text: string, letter: string) => text.replace(LETTERED_NAME, `$1-${letter}`);

/** A person reads for longer than a pod takes to start. */
function settle({ workload, namespace }: LiveFleet) {
  return until('every Deployment to be ready', async () =>
    (await workload.list('apps/v1', 'Deployment', { namespace })).every(
      ({ metadata, spec, status }) =>
        status.observedGeneration === metadata.generation && status.readyReplicas === spec.replicas,
    ),
  );
}

/** As a person at a terminal, who answers a question with y. */
async function type(command: string, fleet: LiveFleet) {
  const env = { ...fleet.env, COMMAND: command, TZ: 'UTC' };
  // A prompt is drawn just before it reads keys, and until then the terminal would echo the answer.
  const shell = `bash -c 'stty -echo; eval "$COMMAND"'`;
  const terminal = fleet.own(startInTerminal(shell, env, { cols: COLUMNS, rows: 200 }));
  const answering = setInterval(() => {
    if (!/\[y\/N\]\s*$/.test(terminal.text())) return;
    clearInterval(answering);
    terminal.type('y\r');
  }, 25);
  try {
    return await terminal.transcript();
  } finally {
    clearInterval(answering);
  }
}
