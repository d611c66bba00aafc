import { cleanup, render } from 'ink-testing-library';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { STORED_CLUSTER } from '../../src/model/cluster.ts';
import { Dashboard } from '../../src/ui/ink/dashboard.tsx';
import { Progress } from '../../src/ui/ink/progress.tsx';
import { PLAIN } from '../../src/ui/style.ts';
import { detailLines, overviewLines } from '../../src/ui/text/dashboard.ts';
import { listedIn, START } from '../../src/ui/text/dashboard-view.ts';
import { findingsByCluster } from '../../src/ui/text/findings.ts';
import { Fleet } from '../builders/fleet.ts';
import { diagnose } from './support/offline.ts';

afterEach(cleanup);

/** Ink starts to listen a moment after it draws, so a key is pressed until it has its effect. */
async function press(screen: ReturnType<typeof render>, key: string, effect: () => unknown) {
  await expect
    .poll(() => effect() || (screen.stdin.write(key), false), { interval: 100, timeout: 10_000 })
    .toBeTruthy();
}

test('gives no heading to a stored cluster that has no name', async () => {
  const fleet = new Fleet('v1beta2');
  fleet.orphan('left');
  const { findings, takenAt: now } = await diagnose(fleet);
  const firstLineIn = (cluster: string) =>
    findingsByCluster([{ ...findings[0], cluster }], { style: PLAIN, now, wide: false })[1];
  expect(firstLineIn('default/shop')).toBe('default/shop');
  expect(firstLineIn(STORED_CLUSTER)).toMatch(/^WARN +node\/left/);
});

describe('the dashboard', async () => {
  const fleet = new Fleet('v1beta2');
  for (let index = 100; index < 400; index++) fleet.orphan(`ip-10-0-12-${index}.eu-west-1.compute.internal-${index}`);
  const { findings, takenAt: now } = await diagnose(fleet);
  const clusters = Array.from({ length: 40 }, (_, index) => ({
    id: index ? `team/c-${index}` : 'default/shop',
    machines: 3,
    nodes: 3,
  }));
  const blindSpots = [{ cluster: 'team/c-39', resource: 'nodes', reason: 'connection refused' }];
  const state = {
    origin: { type: 'live', context: 'prod', server: 'https://example.com' },
    now,
    ready: true,
    mode: 'reporting',
    clusters,
    findings,
    unsettled: [],
    waits: 2,
    blindSpots,
  } as const;
  const recent = Array.from({ length: 20 }, (_, index) => ({ at: now, text: `done: action ${index}` }));
  const [onQuit, onOrder] = [vi.fn(), vi.fn()];
  const view = (columns: number, rows: number, shown = findings) => (
    <Dashboard
      state={{ ...state, findings: shown }}
      recent={recent}
      size={{ columns, rows }}
      style={PLAIN}
      onQuit={onQuit}
      onOrder={onOrder}
    />
  );

  test.each([
    [80, 24],
    [100, 50],
    [40, 10],
  ])('fits %ix%i with hundreds of findings', (columns, rows) => {
    const lines = render(view(columns, rows)).lastFrame().split('\n');
    expect(lines).toHaveLength(rows - 1);
    expect(Math.max(...lines.map((line) => line.length))).toBeLessThanOrEqual(columns);
    expect(lines.join('\n')).toMatch(/300 findings[^]*> WARN +node\/.*-100 /);
  });

  test('does not count 0 findings while the first are about to open', () => {
    const shown = (unsettled: string[]) =>
      overviewLines(
        { ...state, clusters: clusters.slice(0, 1), blindSpots: [], findings: [], unsettled },
        [],
        listedIn(START, []),
        { height: 21, columns: 80 },
        PLAIN,
      ).join('\n');
    expect(shown(['default/shop'])).toMatch(/^default\/shop .* checking\.\.\.\n\nchecking\.\.\./);
    expect(shown([])).toMatch(/^default\/shop .* 0 findings\n\n0 findings/);
  });

  test('breaks a long command so that a shell reads it as one', () => {
    const commandAt = (columns: number) =>
      /^ +kubectl (.*\\\n)*.*/m.exec(detailLines(findings[0], state, columns, PLAIN).join('\n'))[0];
    expect(commandAt(80)).toContain('\n');
    expect(commandAt(80).replace(/\\\n +/g, '')).toBe(commandAt(500));
  });

  test('shows what cannot be read first, and the latest action', () => {
    expect(render(view(80, 24)).lastFrame()).toMatch(
      /^.*\nteam\/c-39 .*nodes not read: connection refused[^]*action 19\n/,
    );
  });

  test('shows the cause, filters, and repairs the selected finding', async () => {
    const screen = render(view(80, 24));
    expect(screen.lastFrame()).toMatch(/NAME +AGE +CAUSE\n> WARN .* Its Machine is gone/);
    await press(screen, '/', () => screen.lastFrame().includes('Filter:'));
    // While the filter is typed, q and r are only letters.
    for (const key of ['q', '\x7f', 'orphan ', 'internal-25', 'r', '\x7f', '7', '\r']) screen.stdin.write(key);
    await expect.poll(() => screen.lastFrame()).toMatch(/300 findings, 1 with "orphan internal-257"[^]*esc show all/);
    expect([onQuit.mock.calls, onOrder.mock.calls]).toEqual([[], []]);
    screen.stdin.write('r');
    await expect.poll(() => onOrder.mock.calls[0]?.[0].finding.subject.name).toMatch(/-257$/);
  });

  test('asks how long and why before it silences, and offers to lift a silence', async () => {
    onOrder.mockClear();
    const screen = render(view(80, 24));
    await press(screen, '/', () => screen.lastFrame().includes('Filter:'));
    // Enter takes neither a duration that is none nor an empty reason.
    for (const key of ['\r', 's', '4', '\r', 'h', '\r', '\r', 'quota request\r']) screen.stdin.write(key);
    await expect
      .poll(() => onOrder.mock.calls[0]?.[0])
      .toEqual({ verb: 'silence', finding: findings[0], terms: { duration: '4h', reason: 'quota request' } });

    const silenced = {
      ...findings[0],
      silenced: { check: undefined, reason: 'quota', user: 'ana', at: now, until: now + 1000 },
    };
    const later = render(view(80, 24, [silenced]));
    expect(later.lastFrame()).toMatch(/1 finding, 1 silenced[^]*by ana: "quota"[^]*s lift silence.*q quit/);
    await press(later, 's', () => onOrder.mock.calls.length > 1);
    expect(onOrder.mock.calls[1][0]).toEqual({ verb: 'silence', finding: silenced });
    onOrder.mockClear();
  });

  test('opens the selected finding, keeps it when it resolves, and quits', async () => {
    const screen = render(view(80, 24));
    await press(screen, 'G', () => /> WARN.*-399 /.test(screen.lastFrame()));
    screen.stdin.write('\r');
    await expect.poll(() => screen.lastFrame()).toMatch(/internal-399[^]*Its Machine is gone[^]*esc back/);
    screen.rerender(view(80, 24, findings.slice(0, 5)));
    await expect.poll(() => screen.lastFrame()).toContain('resolved');
    await press(screen, 'q', () => onQuit.mock.calls.length > 0);
  });
});

describe('progress', () => {
  const props = { history: ['  0:01  cordoned'], elapsed: () => '  0:19 ', onInterrupt() {} };

  test('shows the step, the time and what is left', () => {
    const items = Array.from({ length: 9 }, (_, index) => `pay/web-${index}: terminating`);
    const wait = { type: 'waiting', subject: 'm', step: 'drain', text: '9 pods left', items } as const;
    expect(render(<Progress {...props} waits={[wait]} question={undefined} />).lastFrame()).toMatch(
      /cordoned\n.*0:19 .*drain.* 9 pods left\n.*web-0[^]*and 3 more/,
    );
  });

  test('names the Machine that a batch waits for', () => {
    const wait = { type: 'waiting', subject: 'pool-1', step: 'drain', text: '2 pods left', items: [] } as const;
    const screen = render(<Progress {...props} waits={[wait]} hasSeveralSubjects question={undefined} />);
    expect(screen.lastFrame()).toMatch(/pool-1: drain:.* 2 pods left/);
  });

  test.each([
    ['y\r', true],
    ['YES\r', true],
    ['\r', false],
    ['yy\r', false],
    ['no\r', false],
  ])('the answer %j is %s', async (typed, isYes) => {
    const answer = vi.fn();
    const screen = render(<Progress {...props} waits={[]} question={{ text: 'Delete it?', answer }} />);
    await press(screen, typed, () => answer.mock.calls.length > 0);
    expect(answer.mock.calls[0]).toEqual([isYes]);
  });
});
