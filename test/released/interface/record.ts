// Records what a release promises: npx tsx test/released/interface/record.ts BUILT-CLONE-OF-THE-RELEASE
import { cpSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { COMMAND_LINES, flagsOf, run } from './runs.ts';

const release = resolve(process.argv[2]);
const here = (name: string) => join(import.meta.dirname, name);
const linePerEntry = (entries: object) =>
  `{\n${Object.entries(entries)
    .map(([key, value]) => `${JSON.stringify(key)}:${JSON.stringify(value)}`)
    .join(',\n')}\n}\n`;

cpSync(join(release, 'examples', 'stuck-fleet'), here('fleet'), { recursive: true });
cpSync(join(release, 'schema', 'report.schema.json'), here('schema.json'));
const { COMMANDS } = await import(join(release, 'dist', 'commands.js'));
writeFileSync(here('flags.json'), linePerEntry(flagsOf(COMMANDS)));
writeFileSync(
  here('outputs.json'),
  linePerEntry(Object.fromEntries(COMMAND_LINES.map((line) => [line, run(release, line)]))),
);
