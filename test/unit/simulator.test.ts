import { expect, test } from 'vitest';
import { SEED } from '../seed.ts';
import { explain } from '../simulator/explain.ts';
import { type Scenario, scenarioOf } from '../simulator/scenarios.ts';
import { simulate } from '../simulator/simulate.ts';

const SERIES = [0, 1, 2];
const SEEDS_A_SERIES = 80;

test.each(SERIES)('the simulator breaks no invariant (series %i)', { timeout: 180_000 }, async (series) => {
  const outcomes = new Set();
  for (let index = 0; index < SEEDS_A_SERIES; index++) {
    const seed = ((SEED - 1) * SERIES.length + series) * SEEDS_A_SERIES + index + 1;
    const { broken, outcome } = await simulate(scenarioOf(seed));
    expect(broken, broken.length > 0 ? await explain(seed, scenarioOf(seed)) : undefined).toEqual([]);
    outcomes.add(outcome);
  }
  // A simulation in which everything is refused would break nothing either.
  expect([...outcomes]).toEqual(expect.arrayContaining(['done', 'refused']));
});

/** A `delete` of these Machines, among three workers. */
function deleting(names: string[], { machines, ...rest }: Partial<Scenario>): Scenario {
  const all = { 'cp-0': { role: 'control-plane' }, 'w-0': {}, 'w-1': {}, 'w-2': {}, ...machines } as const;
  const plain = { allow: [], options: {}, apps: [], mishaps: [], forbids: [] };
  return { api: 'v1beta2', command: 'delete', names, outgoing: names, machines: all, ...plain, ...rest };
}

test.each<[string, Scenario, string]>([
  [
    'a second operator who is refused leaves the guard of a deletion that has begun meanwhile',
    deleting(['w-0', 'w-1'], {
      api: 'openshift',
      apps: [{ name: 'db', kind: 'Deployment', on: ['w-0'], storage: 'volume' }],
      mishaps: [{ what: 'second operator', when: { before: 6 }, choice: 20, forMs: 20_000 }],
    }),
    'done',
  ],
  // MORE
])('%s', async (_, scenario, expected) => {
  const { broken, outcome, trace } = await simulate(scenario);
  expect({ broken, outcome }, trace.join('\n')).toEqual({ broken: [], outcome: expected });
});
