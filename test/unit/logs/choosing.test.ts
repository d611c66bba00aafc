import { describe, expect, test } from 'vitest';
import { chooseLines } from '../../../src/analysis/logs/choose.ts';
import { SearchableLog } from '../../../src/analysis/logs/searchable.ts';

const NOW = Date.parse('2026-01-01T00:30:00Z');
const time = (minutesAgo: number) => new Date(NOW - minutesAgo * 60_000).toISOString();
const header = (level: string, minutesAgo: number) =>
  `${level}${time(minutesAgo).replace(/^\d+-(\d+)-(\d+)T(.*)Z/, '$1$2 $3')}000       1 controller.go:329]`;
const keys = (name: string, kind = 'FooMachine', namespace = 'shop') =>
  `controllerKind="${kind}" ${kind}="${namespace}/${name}" namespace="${namespace}" name="${name}" Cluster="shop/prod"`;
const error = (minutesAgo: number, text: string, about = keys('web-1')) =>
  `${header('E', minutesAgo)} "Reconciler error" err=${JSON.stringify(text)} ${about}`;
const info = (minutesAgo: number, text: string, about = keys('web-1')) =>
  `${header('I', minutesAgo)} "${text}" ${about}`;
const RETRIES = [40, 32, 16, 2];

function choose(lines: string[], { hasStopped = false, ...topic } = {}) {
  const log = new SearchableLog(lines.join('\n'), NOW);
  const about = {
    own: [{ name: 'web-1', namespace: 'shop', reach: 'mention' }],
    above: [{ name: 'prod', namespace: 'shop', reach: 'object' }],
    others: new Map([
      ['web-10', 'web-10'],
      ['web-1', 'web-1'],
      ['node-1', 'web-1'],
    ]),
    since: NOW - 60 * 60_000,
    ...topic,
  };
  return chooseLines([{ place: {} as any, log, hasStopped }], about as any, NOW);
}
const texts = (...args: Parameters<typeof choose>) =>
  choose(...args).map(({ latest }) => latest.text.replace(/\s+/g, ' ').trim());

describe('each format gives the error, its count and its time', () => {
  const FORMATS = {
    'klog text': (ago) => error(ago, 'no "big" flavor'),
    'klog text with a value of several lines': (ago) =>
      `${header('E', ago)} "Reconciler error" err=<\n\tno "big"\n\tflavor\n > ${keys('web-1')}`,
    'older klog text': (ago) =>
      `${header('E', ago)} controller/foo "msg"="Reconciler error" "error"="no \\"big\\" flavor" "name"="web-1" "namespace"="shop"`,
    'klog printf': (ago) => `${header('W', ago)} web-1: failed to create: no "big" flavor`,
    'klog JSON': (ago) =>
      JSON.stringify({
        ts: NOW - ago * 60_000,
        msg: 'x',
        FooMachine: { name: 'web-1', namespace: 'shop' },
        err: 'no "big" flavor',
      }),
    'zap JSON': (ago) =>
      JSON.stringify({
        level: 'error',
        time: time(ago),
        msg: 'Reconciling failed',
        machine: 'shop/web-1',
        error: 'no "big" flavor',
      }),
    "zap's console format": (ago) =>
      `${time(ago)}\tERROR\tfoo\tReconciler error\t{"name": "web-1", "namespace": "shop", "error": "no \\"big\\" flavor"}\nsigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller).Start.func2.2\n\t/go/controller.go:227`,
    logrus: (ago) => `time="${time(ago)}" level=error msg="cannot sync" error="no \\"big\\" flavor" machine=web-1`,
    "a kubelet's timestamps and Windows line ends": (ago) => `${time(ago)} ${error(ago, 'no "big" flavor')}\r`,
  };
  test.each(Object.entries(FORMATS))('%s', (_, line) => {
    expect(texts(RETRIES.map(line))).toEqual([expect.stringContaining('no "big" flavor')]);
    // The first is from the year before, which klog does not print.
    expect(choose(RETRIES.map(line))).toMatchObject([
      { count: 4, first: NOW - 40 * 60_000, latest: { at: NOW - 120_000 } },
    ]);
  });
});

describe('what is left out', () => {
  test.each([
    ['a neighbour with a longer name', RETRIES.map((ago) => error(ago, 'boom', keys('web-10')))],
    ['a neighbour in a sentence', RETRIES.map((ago) => `${header('E', ago)} failed to delete web-10`)],
    ['a namesake in another namespace', RETRIES.map((ago) => error(ago, 'boom', keys('web-1', 'FooMachine', 'bank')))],
    ['a conflict', RETRIES.map((ago) => error(ago, 'cannot be fulfilled: the object has been modified'))],
    ['an error from before the trouble began', [error(90, 'boom')]],
    ['an error that a success followed', [error(9, 'boom'), info(8, 'Created instance')]],
    ['one error that is about no object', [error(3, 'boom', '')]],
  ])('%s', (_, lines) => {
    expect(texts(lines).join()).not.toMatch(/boom|failed|modified/);
  });

  test('an error that stopped when another began', () => {
    const lines = [
      ...[59, 58, 57].map((ago) => error(ago, 'throttled')),
      ...RETRIES.map((ago) => error(ago, 'no image')),
    ];
    expect(texts(lines)).toEqual(['no image']);
  });
});

describe('what is found', () => {
  test('the error that is retried, and not a recent one that it has replaced', () => {
    expect(texts([error(12, 'throttled'), error(9, 'no image'), error(3, 'no image')])).toEqual(['no image']);
  });

  test('a sentence that names a Machine and its own Node', () => {
    expect(texts([`${header('E', 1)} failed to label node/node-1 of machine/web-1`])).toHaveLength(1);
  });

  test("a provider's complaint, ahead of the wait that it causes", () => {
    const lines = RETRIES.flatMap((ago) => [
      info(ago, 'Cannot reconcile, no ProviderID yet'),
      info(ago, 'No available host'),
    ]);
    expect(texts(lines)[0]).toBe('No available host');
  });

  test('the complaint that gives a cause, ahead of one that gives none', () => {
    const cause = 'error while listing hosts: no route to host';
    const lines = RETRIES.flatMap((ago) => [info(ago, 'error getting host, requeuing'), info(ago, cause)]);
    expect(texts(lines)[0]).toBe(cause);
  });

  test('why a program exited, and no flag or path that only sounds like a failure', () => {
    const lines = ['FLAG: --fail-fast="false"', 'Reading /etc/errors.yaml'].map((text) => `${header('I', 1)} ${text}`);
    expect(texts([...lines, 'cannot start: no region'], { hasStopped: true })).toEqual(['cannot start: no region']);
  });

  test('an error of a hundred lines', () => {
    const body = '\n\t"detail": {},'.repeat(100);
    expect(texts([`${header('E', 1)} "Reconciler error" err=<\n\tno image${body}\n > ${keys('web-1')}`])).toEqual([
      expect.stringMatching(/^no image/),
    ]);
  });

  test('a wait that has followed an old error, and not that error', () => {
    expect(texts([error(50, 'throttled'), ...RETRIES.map((ago) => info(ago, 'Waiting for a host'))])).toEqual([
      'Waiting for a host',
    ]);
  });

  test("a controller's lasting stall, which names no object", () => {
    const line = (ago) =>
      JSON.stringify({
        level: 'ERROR',
        time: time(ago),
        message: 'cluster is waiting on sync',
        controller: 'provisioner',
      });
    expect(texts(RETRIES.map(line))).toEqual(['cluster is waiting on sync']);
  });

  test('what a manager kept failing at before it gave up', () => {
    const lines = [
      ...[3, 2.5, 2].map((ago) => `${header('W', ago)} failed to list *v1.Foo: forbidden`),
      ...['a', 'b', 'c', 'd'].map(
        (name) => `${header('E', 1)} "Could not wait for Cache to sync" err="${name} timed out"`,
      ),
      `${header('E', 1)} "problem running manager" err="timed out"`,
    ];
    expect(texts(lines, { hasStopped: true }).slice(0, 2)).toEqual([
      'problem running manager: timed out',
      'failed to list *v1.Foo: forbidden',
    ]);
  });

  test('an error between the successes of each pass', () => {
    const lines = RETRIES.flatMap((ago) => [error(ago, 'no image'), info(ago, 'Successfully reconciled the network')]);
    expect(texts(lines)).toEqual(['no image']);
  });

  test('the old error of a Machine that has failed for good', () => {
    const lines = [
      error(900, 'throttled'),
      error(800, 'no image'),
      ...RETRIES.map((ago) => info(ago, 'Error state detected')),
    ];
    expect(texts(lines, { hasFailed: true })).toEqual(['no image', 'Error state detected']);
  });

  test('a wait at info level, where nothing fails', () => {
    const lines = RETRIES.flatMap((ago) => [info(ago, 'Reconciling'), info(ago, 'Waiting for an address')]);
    expect(texts(lines)).toEqual(['Waiting for an address']);
  });

  test("the cluster's error, ahead of what follows from it", () => {
    const lines = RETRIES.flatMap((ago) => [
      error(ago, 'no VPC', keys('prod', 'FooCluster')),
      error(ago, 'Secret "prod-kubeconfig" not found'),
    ]);
    expect(texts(lines)).toEqual(['no VPC']);
  });

  test("the controller's own lasting error, where it says nothing of the object", () => {
    const lines = RETRIES.map((ago) => `${header('E', ago)} failed to list *v1.Foo: foos is forbidden`);
    expect(texts(lines)).toEqual(['failed to list *v1.Foo: foos is forbidden']);
  });

  test("the errors of a pool's Machines that are gone, and not those of a pool with a longer name", () => {
    const lines = [
      error(9, 'no image', keys('web-x7k2p')),
      error(5, 'no image', keys('web-b4n9q')),
      error(4, 'boom', keys('web-large-x7k2p')),
    ];
    const own = [{ name: 'web', namespace: 'shop', reach: 'child' }];
    expect(choose(lines, { own })).toMatchObject([{ count: 2, latest: { text: 'no image' } }]);
  });

  test('a panic, with the function in which it happened', () => {
    const lines = [
      error(1, 'boom', keys('web-10')),
      'panic: runtime error: index out of range [recovered]',
      '\tpanic: runtime error: index out of range',
      '',
      'goroutine 7 [running]:',
      'panic({0x1, 0x2})',
      '\t/go/src/runtime/panic.go:770 +0x132',
      'example.com/foo/cloud.(*Service).Create(0x0)',
      '\t/src/cloud/service.go:12 +0x1d',
    ];
    expect(texts(lines, { hasStopped: true })).toEqual([
      'panic: runtime error: index out of range [recovered] in example.com/foo/cloud.(*Service).Create',
    ]);
  });

  test('why a program exited, above its usage text', () => {
    const usage = Array.from({ length: 90 }, (_, index) => `      --flag-${index}   fail on error`);
    expect(texts(['unknown flag: --old', 'Usage of /manager:', ...usage], { hasStopped: true })).toEqual([
      'unknown flag: --old',
    ]);
  });
});
