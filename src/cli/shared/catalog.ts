/** Each command in a line. It imports nothing, so that `--help` does not have to load the commands. */
export const SUMMARIES = {
  doctor: 'Say why Machines or Nodes are stuck, and what to do',
  repair: 'Repair what can be repaired, and verify it',
  delete: 'Delete Machines without getting stuck or losing a disk',
  replace: 'Give Machines fresh successors without losing capacity',
  drain: 'Drain a Node and wait for its volumes',
  undo: "Take back this plugin's cordon, taint, hook or change of size",
  silence: 'Keep a known finding from alarming anyone, for a while',
  history: "List this plugin's writes, with their time and user",
  orphans: 'Find Nodes and infrastructure objects that have no Machine',
  resync: 'Make the controller look at Machines again',
  handoff: 'Show who must act on each unready Node, such as the cloud controller',
  watch: 'Diagnose, and optionally repair, continuously',
  list: 'List Machines with their Nodes and what they wait for',
  snapshot: 'Save what doctor reads, to diagnose elsewhere',
  workload: 'Run kubectl against a workload cluster',
  explain: 'Say what a check means',
} as const;

export type CommandName = keyof typeof SUMMARIES;

export function isCommandName(word: string | undefined): word is CommandName {
  return word !== undefined && Object.hasOwn(SUMMARIES, word);
}

export const OVERVIEW = `Says why a Machine, Node or rollout is stuck, and repairs or removes it safely.
On a cluster without Machines, such as a managed one, it works on the Nodes.

USAGE
  $ kubectl machine COMMAND [NAME...] [FLAGS]

COMMANDS
${Object.entries(SUMMARIES)
  .map(([name, summary]) => `  ${name.padEnd(9)} ${summary}`)
  .join('\n')}

EXIT CODES
  0 healthy, or done   1 could not run   2 wrong usage
  3 findings remain, refused, or out of time   4 part of the fleet was not read

Start with: kubectl machine doctor -A
For a command's flags: kubectl machine COMMAND --help
`;
