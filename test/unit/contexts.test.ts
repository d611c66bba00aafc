import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { OperatorError } from '../../src/model/errors.ts';
import { unread } from '../../src/model/read.ts';
import { exitCodeOf } from '../../src/model/report.ts';
import { acrossContexts } from '../../src/reconcile/contexts/across.ts';
import { doctor, list } from '../../src/reconcile/inspect.ts';
import { reportJson } from '../../src/ui/json.ts';
import { reportMarkdown } from '../../src/ui/markdown.ts';
import { namesIn } from '../../src/ui/print.ts';
import { PLAIN } from '../../src/ui/style.ts';
import { withContextsInNames } from '../../src/ui/text/contexts.ts';
import { reportLines } from '../../src/ui/text/report.ts';
import { type ApiName, Fleet } from '../builders/fleet.ts';
import { object } from '../builders/object.ts';
import { fleetOf } from '../cases/case.ts';
import { CASES } from '../cases/index.ts';
import { checkOutput } from '../schema.ts';
import { requestFor, sourceOf } from './support/offline.ts';

const live = (fleet: Fleet, context: string, server = `https://${context}.example`) => ({
  ...sourceOf(fleet),
  origin: { type: 'live', context, server },
  defaultNamespace: fleet.api.namespace,
});

/** Each context is a fleet, or a function that gives its source. */
function across(contexts: Record<string, any>, { work, ...selection }: Record<string, any> = {}) {
  const open = async (name: string) =>
    contexts[name] instanceof Fleet ? live(contexts[name], name) : contexts[name](name);
  const diagnose = (source, request) => doctor(source, request, { preflight: false });
  return acrossContexts(Object.keys(contexts), open, requestFor(selection), work ?? diagnose);
}

function stuck(name = 'm', api: ApiName = 'v1beta2') {
  const fleet = new Fleet(api);
  fleet.machine(name, { node: { ready: 'Unknown' } });
  return fleet;
}

const healthy = () => new Fleet('v1beta2');
const silent = (wait = async () => {}) => {
  const kinds = () => wait().then(() => unread('unreachable', 'no answer within 15s'));
  return (name: string) => ({ ...live(healthy(), name), management: { kinds, now: () => 0 } });
};
const json = (report) => checkOutput(JSON.parse(JSON.stringify(reportJson(report))));
const text = (report) => reportLines(withContextsInNames(report), PLAIN, false).join('\n');
const outcomes = (report) => json(report).contexts.map(({ context, outcome }) => `${context}: ${outcome}`);

test('of 20 contexts, two that never answer are waited for at once, and the others are all reported', async () => {
  const events = [];
  const never = (name: string) => {
    let waiting: Promise<void>;
    const wait = async () => {
      events.push(`${name} is asked`);
      for (let turn = 0; turn < 50; turn++) await setImmediate();
      events.push(`${name} times out`);
    };
    return silent(() => (waiting ??= wait()))(name);
  };
  const names = Array.from({ length: 20 }, (_, index) => `c${index}`);
  const report = await across(
    Object.fromEntries(names.map((name) => [name, /^c(0|19)$/.test(name) ? never : stuck()])),
  );

  expect(events).toEqual(['c0 is asked', 'c19 is asked', 'c0 times out', 'c19 times out']);
  expect(report.findings.map(({ context }) => context)).toEqual(names.slice(1, -1));
  expect(json(report).blindSpots).toEqual(
    ['c0', 'c19'].map((context) => ({
      context,
      cluster: 'management',
      resource: 'context',
      reason: 'no answer within 15s',
    })),
  );
  expect(text(report)).toContain('Not read: contexts c0 and c19 (no answer within 15s).');
});

test('a context that was not read is never health, and when none was, the command fails', async () => {
  const broken = () => Promise.reject(new OperatorError('Context "b" names no cluster that has a server.'));
  const report = await across({ a: healthy(), b: broken });
  expect([exitCodeOf(report, 'warning'), ...outcomes(report)]).toEqual([4, 'a: read', 'b: not read']);
  await expect(across({ a: silent(), b: broken })).rejects.toThrow(/^No context could be read: a \(no answer.* and b/);
});

test('clusters and Machines of the same names stay apart in every format', async () => {
  const contexts = { east: stuck(), west: stuck(), calm: healthy() };
  const report = await across(contexts);
  const { id } = contexts.east;
  expect(json(report).findings.map(({ context, cluster }) => [context, cluster])).toEqual([
    ['east', id],
    ['west', id],
  ]);
  expect(json(report).summary).toEqual({ clusters: 3, machines: 5, nodes: 5, stuck: 2 });
  expect(text(report)).toMatch(/^3 contexts .* 5 Machines: 3 ok, 2 stuck\n\nCONTEXT.*\neast +2 +2 +1 problem\n/);
  expect(text(report)).toMatch(
    new RegExp(`^${id} in east\n[^]*--context east[^]*^${id} in west\n[^]*--context west`, 'm'),
  );
  expect(reportMarkdown(withContextsInNames(report))).toMatch(/\| 2 Machines \|[^]*in east`\n[^]*in west`\n/);
  expect(text(await across(contexts, { work: list }))).toMatch(/^CONTEXT +NAMESPACE +NAME .*\neast .* cp-0 /);

  const [, east, west] = text(await across(contexts, { names: ['m'] })).split(/^m {2}/m);
  expect([east, west].map((part) => [...new Set(part.match(/--context \w+/g))])).toEqual([
    ['--context east'],
    ['--context west'],
  ]);
});

test('a context without a Machine API is reported beside the others', async () => {
  const plain = Object.assign(healthy(), { workload: [] });
  plain.node('ip-1', { ready: 'Unknown' });
  plain.management = plain.workload;
  const contexts = { a: stuck(), b: stuck(), c: stuck(), plain };
  const report = await across(contexts);
  expect(json(report).summary).toMatchObject({ machines: 6, stuck: 3, withoutMachine: { nodes: 1, stuck: 1 } });
  expect(text(report)).toMatch(
    /^CAUSE.*\nIts Node m-node has stopped .* 3 Machines [^]*^Node ip-1 has stopped .* 1 Node /m,
  );
  expect(json(await across(contexts, { work: list })).nodes).toMatchObject([
    { context: 'plain', node: { name: 'ip-1' } },
  ]);
});

test('a warning that Machines of one name share says in which contexts', async () => {
  const work = (source, request) => doctor(source, request, { preflight: true });
  expect(text(await across({ a: stuck(), b: stuck(), c: stuck() }, { work }))).toContain(
    '3 Machines: m in a, m in b and m in c',
  );
});

test('every command that any case suggests names its context', async () => {
  for (const one of CASES.filter(({ fires }) => fires)) {
    const report = await across({ east: fleetOf(one, one.apis[0]) });
    const commands = [...JSON.stringify([json(report), report.next]).matchAll(/"command":"(kubectl .*?)(?<!\\)"/g)];
    expect(commands.map(([, command]) => command).filter((command) => !command.includes('--context east'))).toEqual([]);
  }
});

describe('what is asked for', () => {
  const contexts = () => ({ east: stuck('e'), west: stuck('w'), calm: healthy() });

  test('may be in any context, and each command names only what its context has', async () => {
    const report = await across(contexts(), { names: ['e', 'w'] });
    expect(outcomes(report)).toEqual(['east: read', 'west: read', 'calm: no match']);
    expect(report.timelines.map(({ machine, context }) => `${machine.name} ${context}`)).toEqual(['e east', 'w west']);
    expect(report.next.command).not.toMatch(/ w /);
  });

  test('is not called healthy where a selector matches nothing', async () => {
    expect(outcomes(await across({ a: healthy() }, { labels: 'x=y' }))).toEqual(['a: no match']);
  });

  test('is an error if it is in none', async () => {
    await expect(across(contexts(), { names: ['e', 'typo'] })).rejects.toThrow('No context has "typo".');
    await expect(across(contexts(), { clusterNames: ['typo'] })).rejects.toThrow('No context has cluster "typo".');
    await expect(across(contexts(), { namespace: 'typo', allNamespaces: false })).rejects.toThrow(
      /no namespace "typo"/,
    );
    const gone = await across(contexts(), { names: ['typo'], ignoreNotFound: true });
    expect([exitCodeOf(gone, 'warning'), gone.notes]).toEqual([0, [{ text: 'No context has "typo".' }]]);
  });

  test('may be among Nodes that were not read', async () => {
    const cut = Object.assign(healthy(), { workloadSource: { error: 'connection refused' } });
    const found = healthy();
    found.machine('m');
    const report = await across({ found, cut }, { names: ['m-node'] });
    expect([exitCodeOf(report, 'warning'), report.blindSpots[0].context]).toEqual([4, 'cut']);
  });

  test("without a flag is the context's own namespace, which must exist", async () => {
    const astray = (name) => ({ ...live(healthy(), name), defaultNamespace: 'gone' });
    expect(outcomes(await across({ a: healthy(), astray }, { allNamespaces: false }))).toEqual([
      'a: read',
      'astray: not read',
    ]);
  });
});

describe('contexts with one server', () => {
  const at =
    (fleet: Fleet, more = {}) =>
    (name: string) => ({ ...live(fleet, name, 'https://one.example'), ...more });

  test('report its clusters once', async () => {
    const fleet = stuck();
    const report = await across({ admin: at(fleet), viewer: at(fleet) });
    expect(outcomes(report)).toEqual(['admin: read', 'viewer: duplicate']);
    expect([report.findings.length, report.summary.machines]).toEqual([1, 2]);
  });

  test('in two namespaces each report their own cluster, and only one the NodeClaims that both see', async () => {
    const fleet = stuck('claim', 'karpenter');
    for (const namespace of ['a', 'b']) {
      fleet.manage(object('v1', 'Namespace', namespace), ...healthy().api.base(namespace));
    }
    const contexts = { a: at(fleet, { defaultNamespace: 'a' }), b: at(fleet, { defaultNamespace: 'b' }) };
    const report = await across(contexts, { allNamespaces: false });
    expect(json(report).contexts.map(({ summary }) => summary.clusters)).toEqual([2, 1]);
    expect(report.findings.filter(({ subject }) => subject.name === 'claim')).toHaveLength(1);
  });

  test('hide no namespace that one of them may not read', async () => {
    const fleet = stuck('claim', 'karpenter');
    fleet.manage(...healthy().management);
    const { management } = sourceOf(fleet);
    const refusing = {
      now: () => management.now(),
      kinds: (group) => management.kinds(group),
      list: async (query) => (query.namespace === 'closed' ? unread('forbidden', 'no') : management.list(query)),
    };
    const contexts = {
      a: at(fleet, { defaultNamespace: 'default' }),
      b: at(fleet, { defaultNamespace: 'closed', management: refusing }),
    };
    const report = await across(contexts, { allNamespaces: false });
    expect(outcomes(report)).toEqual(['a: read', 'b: duplicate']);
    expect(report.blindSpots).toContainEqual(
      expect.objectContaining({ context: 'b', resource: 'machines.cluster.x-k8s.io' }),
    );
  });

  test('are both reported when a proxy leads them to different clusters', async () => {
    const other = stuck();
    for (const { metadata } of other.workload) metadata.uid += '-other';
    expect(outcomes(await across({ a: at(stuck()), b: at(other) }))).toEqual(['a: read', 'b: read']);
  });

  test('include one for a workload cluster, which its management cluster reports', async () => {
    const fleet = stuck();
    fleet.workloadSource = { server: 'https://shop.example' };
    const nodesOnly = Object.assign(new Fleet('v1beta2'), { management: fleet.workload });
    const report = await across({ shop: nodesOnly, management: fleet });
    expect(outcomes(report)).toEqual(['shop: duplicate', 'management: read']);
    expect(report.blindSpots).toEqual([]);
  });
});

test('list keeps the Nodes beside Machines out of its bare names, as it does for one context', async () => {
  const fleet = new Fleet('karpenter');
  fleet.node('managed');
  const names = namesIn(await across({ a: fleet, b: healthy() }, { work: list }));
  expect(names.join()).toContain('cp-0');
  expect(names).not.toContain('node/managed');
});
