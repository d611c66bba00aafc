import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { splitCommand } from '../../src/cli/shared/arguments.ts';
import { DIALECTS } from '../../src/dialects/index.ts';
import { shellQuote } from '../../src/model/command-line.ts';
import { readRecord } from '../../src/model/records.ts';
import { formatDuration, parseDuration } from '../../src/model/time.ts';
import { DIALECT_NAMES } from '../../src/reconcile/dialect-names.ts';
import { cleanAll } from '../../src/ui/clean.ts';
import { reportJson } from '../../src/ui/json.ts';
import { reportMarkdown } from '../../src/ui/markdown.ts';
import { prose } from '../../src/ui/markdown-text.ts';
import { PLAIN } from '../../src/ui/style.ts';
import { reportLines } from '../../src/ui/text/report.ts';
import { Fleet } from '../builders/fleet.ts';
import { SEED } from '../seed.ts';
import { diagnose } from './support/offline.ts';

const HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e\r\n# [link](https://example.com) <img src=x> @oncall `$(id)` '";
const UNPRINTABLE = /[\p{Cc}\p{Cf}]/u;

/** As CommonMark reads them: a span ends at the next run of as many backticks. */
const outsideCode = (markdown: string) => markdown.replace(/(?<![`\\])(`+)(?!`)[^]*?(?<!`)\1(?!`)/g, '');

describe('text from a cluster', () => {
  async function hostileReport() {
    const fleet = new Fleet('openshift');
    fleet.machine('m', { deleting: 'pre-drain-hooks', preDrainHooks: { [HOSTILE]: HOSTILE } });
    fleet.machine('n', { failure: HOSTILE });
    return cleanAll(await diagnose(fleet, { names: ['m', 'n'] }));
  }

  test('brings no control character into any output', async () => {
    const report = await hostileReport();
    for (const line of [
      ...reportLines(report, PLAIN, true),
      ...reportMarkdown(report).split('\n'),
      JSON.stringify(reportJson(report)),
    ]) {
      expect(line).not.toMatch(UNPRINTABLE);
    }
  });

  test('becomes no markup, link or mention in Markdown', async () => {
    const markdown = reportMarkdown(await hostileReport());
    expect(markdown).toContain('[link](https://example.com)');
    expect(outsideCode(markdown)).not.toMatch(/[[`<@]|https:/);
  });

  test('stays inside code in Markdown, whatever it is', () => {
    const text = fc.string({ unit: fc.constantFrom(...'a1 `"\\*_[]<>@#.()|-'.split('')) });
    fc.assert(
      fc.property(text, (any) => /^(\d+\\[.)])?[a1 .()]*$/.test(outsideCode(prose(any)))),
      { seed: SEED, numRuns: 2000 },
    );
  });

  test('stays one word in a suggested command, and is still the right word', async () => {
    const { command } = (await hostileReport()).findings.find(({ check }) => check === 'hook-pending').actions[0];
    const words = execFileSync('bash', ['-c', command.replace(/^kubectl/, "printf '%s\\0'")], {
      encoding: 'utf8',
    }).split('\0');
    expect(words.slice(0, 5)).toEqual(['machine', 'repair', 'm', '--allow', `remove-hook=${HOSTILE}`]);
  });

  test('any text survives quoting for the shell', () => {
    const words = fc
      .sample(fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'binary-ascii' })), {
        seed: SEED,
        numRuns: 500,
      })
      .filter((word) => !word.includes('\0'));
    const quoted = words.map(shellQuote).join(' ');
    expect(quoted).not.toMatch(UNPRINTABLE);
    expect(
      execFileSync('bash', ['-c', `printf '%s\\0' ${quoted}`], { encoding: 'utf8' })
        .split('\0')
        .slice(0, -1),
    ).toEqual(words);
  });
});

test('a long list is capped for people, and whole with -o wide', async () => {
  const fleet = new Fleet('v1beta2');
  for (let index = 0; index < 25; index++) fleet.orphan(`o-${index}`);
  const report = await diagnose(fleet);
  const headlines = (wide: boolean) => reportLines(report, PLAIN, wide).filter((line) => /^WARN|more of/.test(line));
  expect(headlines(false).slice(3)).toEqual([expect.stringMatching(/^and 22 more of orphan-node \(-o wide\): node/)]);
  expect(headlines(true)).toHaveLength(25);
});

describe('arguments', () => {
  test.each([
    ['-n doctor list', 'list', '-n doctor'],
    ['-A -ojson --context=a doctor m', 'doctor', '-A -ojson --context=a m'],
    ['-Ao json doctor', 'doctor', '-Ao json'],
    ['delete m --dry-run=client --yes=false', 'delete', 'm --dry-run'],
    ['delete m --dry-run=none', 'delete', 'm'],
    ['workload shop -- get -h --yes=x', 'workload', 'shop -- get -h --yes=x'],
  ])('%s', (line, command, rest) => {
    expect(splitCommand(line.split(' '))).toEqual({ command, rest: rest.split(' ') });
  });

  test.each(['--dry-run=ture', '--safe=false'])('%s is refused rather than guessed at', (word) => {
    expect(() => splitCommand(['delete', word])).toThrow(/takes no value/);
  });

  test("the flag's list of Machine APIs, which spares a load at start-up, is complete", () => {
    expect(DIALECT_NAMES).toEqual([...DIALECTS.map(({ name }) => name), 'none']);
  });
});

test.each([
  ['90s', 90_000],
  ['1h30m', 5_400_000],
  ['1.5h', 5_400_000],
  ['0', 0],
  ['10', undefined],
  ['1d', undefined],
  ['-1s', undefined],
  ['', undefined],
])('the duration "%s"', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each([
  [42_000, '42s'],
  [110_000, '1m50s'],
  [1_100_000, '18m'],
  [7_500_000, '2h5m'],
  [-5, '0s'],
])('%i ms reads as %s', (ms, text) => {
  expect(formatDuration(ms)).toBe(text);
});

test.each([
  ['{"at":"t","wait":"w","later":1}', { at: 't', wait: 'w', later: 1 }],
  ['{"at":"t"}', undefined],
  ['null', undefined],
  ['{', undefined],
])('the stored record %s', (text, record) => {
  expect(readRecord('resync', { 'kubectl-machine/resync': text })).toEqual(record);
});
