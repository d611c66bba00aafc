import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/index.ts';
import { projectRoot } from '../lab/global-setup.ts';
import { flagsOf, run } from '../released/interface/runs.ts';

/** A script written against the release keeps working. The files are what the released build wrote. */
const recorded = (name: string) =>
  JSON.parse(readFileSync(new URL(`../released/interface/${name}.json`, import.meta.url), 'utf8'));

test('every released command has its flags, with their short forms, values and defaults', () => {
  const released = recorded('flags');
  for (const flag of Object.values(released).flatMap(Object.values)) {
    flag.options &&= expect.arrayContaining(flag.options);
  }
  expect(flagsOf(COMMANDS)).toMatchObject(released);
});

/** These are sentences for people, or commands to paste. Any other value has to stay as it was. */
const MAY_BE_REWORDED = new Set(
  'summary evidence advice command description canLose reason undo text detail effect blocksNext title when notWhen causes repair'.split(
    ' ',
  ),
);

/** What is missing from `now`, or changed in it. Fields and items may be added. */
function breaks(released: any, now: any, path = '', mayBeReworded = false): string[] {
  const typeOf = (value: unknown) => (Array.isArray(value) ? 'array' : typeof value);
  if (typeOf(released) !== typeOf(now)) return [`${path} was ${typeOf(released)}, and is ${typeOf(now)}`];
  if (Array.isArray(released)) {
    return released.flatMap((item, index) => {
      const sameTopic = now.filter((other) => other?.topic === item?.topic);
      const attempts = sameTopic.map((other) => breaks(item, other, `${path}[${index}]`, mayBeReworded));
      return attempts.toSorted((a, b) => a.length - b.length)[0] ?? `${path}[${index}] is missing`;
    });
  }
  if (typeof released === 'object') {
    return Object.keys(released).flatMap((key) =>
      breaks(released[key], now[key], `${path}.${key}`, MAY_BE_REWORDED.has(key) && typeOf(released[key]) !== 'object'),
    );
  }
  return mayBeReworded || released === now ? [] : [`${path} was ${released}, and is ${now}`];
}

/** A corrected result is no break. */
const CORRECTED = [
  // The pod may be scheduled to a Node that cannot attach its volume, so "can move" was wrong.
  '.output.preflights[4].items[6].verdict was ok, and is warn',
  // An application that is down is a finding at once, whatever --stuck-after says.
  '.output.findings[0].lateAt was 2026-01-15T11:52:00Z, and is 2026-01-15T11:42:00Z',
  '.output.summary.stuck was 3, and is 4',
];

const fitsReleasedSchema = new Ajv({ allErrors: true }).compile(recorded('schema'));

test.each(Object.entries<any>(recorded('outputs')))('%s gives what it gave', (line, released) => {
  const now = run(projectRoot, line);
  expect(breaks(released, now).filter((one) => !CORRECTED.includes(one))).toEqual([]);
  if (typeof now.output === 'object' && !fitsReleasedSchema(now.output)) expect(fitsReleasedSchema.errors).toEqual([]);
});

test('a field that is lost, retyped or changed is noticed', () => {
  const released = { findings: [{ check: 'paused', since: 't', summary: 'Old.', related: [] }] };
  const now = { findings: [{ check: 'halted', since: 1, summary: 'New.', chain: [] }] };
  expect(breaks(released, now)).toEqual([
    '.findings[0].check was paused, and is halted',
    '.findings[0].since was string, and is number',
    '.findings[0].related was array, and is undefined',
  ]);
});
