import { expect, test } from 'vitest';
import { SEED } from '../seed.ts';
import { scenarioOf } from '../simulator/scenarios.ts';
import { explain, simulate } from '../simulator/simulation.ts';

const SEEDS_A_TEST = 100;

test.each([0, 1, 2, 3, 4])('the simulator breaks no invariant (series %i)', { timeout: 180_000 }, async (series) => {
  const outcomes = new Set();
  for (let index = 0; index < SEEDS_A_TEST; index++) {
    const seed = ((SEED - 1) * 5 + series) * SEEDS_A_TEST + index + 1;
    const { broken, outcome } = await simulate(scenarioOf(seed));
    expect(broken, broken.length > 0 ? await explain(seed, scenarioOf(seed)) : undefined).toEqual([]);
    outcomes.add(outcome);
  }
  // A simulation in which everything is refused would break nothing either.
  expect([...outcomes]).toEqual(expect.arrayContaining(['done', 'refused']));
});

test('a second operator who is refused leaves the guard of a deletion that has begun meanwhile', async () => {
  const { broken } = await simulate({
    api: 'openshift',
    command: 'delete',
    names: ['w-0', 'w-1'],
    outgoing: ['w-0', 'w-1'],
    allow: [],
    options: { deleteLocalData: false, parallel: 1, restartSinglePods: false },
    asksCloud: false,
    hooks: {},
    apps: ['db'],
    mishaps: [{ what: 'second operator', when: { before: 6 }, choice: 20, forMs: 20_000 }],
  } as never);
  expect(broken).toEqual([]);
});
