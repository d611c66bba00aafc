import type { Scenario } from './scenarios.ts';
import { simulate } from './simulate.ts';

const without = (object: object, key: string) =>
  Object.fromEntries(Object.entries(object).filter(([own]) => own !== key));

/** Each scenario that has one thing less. */
function* simpler(scenario: Scenario): Generator<Scenario> {
  for (const field of ['mishaps', 'apps', 'allow', 'forbids'] as const) {
    for (const item of scenario[field]) {
      yield { ...scenario, [field]: (scenario[field] as unknown[]).filter((other) => other !== item) };
    }
  }
  for (const key of ['managerOn', 'removesEmptyNodes', 'asksCloud', 'afterwards']) {
    if (scenario[key]) yield { ...scenario, [key]: undefined };
  }
  for (const key of Object.keys(scenario.options)) {
    if (key !== 'pool') yield { ...scenario, options: without(scenario.options, key) };
  }
  for (const key of ['isOutdated', 'successors']) {
    if (scenario.pool?.[key]) yield { ...scenario, pool: { ...scenario.pool, [key]: undefined } };
  }
  for (const [name, machine] of Object.entries(scenario.machines)) {
    for (const key of Object.keys(without(without(machine, 'role'), 'group'))) {
      yield { ...scenario, machines: { ...scenario.machines, [name]: without(machine, key) } };
    }
  }
  for (const app of scenario.apps) {
    for (const key of Object.keys(app).filter((one) => !['name', 'kind', 'on'].includes(one))) {
      yield { ...scenario, apps: scenario.apps.map((one) => (one === app ? (without(app, key) as never) : one)) };
    }
  }
}

/** Drops whatever the failure does not need. */
export async function shrink(scenario: Scenario, how: string): Promise<Scenario> {
  for (const smaller of simpler(scenario)) {
    if ((await simulate(smaller)).broken.some((one) => kindOf(one.how) === kindOf(how))) return shrink(smaller, how);
  }
  return scenario;
}

/** A failure without the names and numbers that set it apart from others like it. */
export const kindOf = (how: string) => how.replace(/\d+/g, 'N');

/** The smallest scenario that still fails in this way, what its runs were shown, and what happened. */
export async function explain(seed: number, scenario: Scenario) {
  const [{ invariant, how }] = (await simulate(scenario)).broken;
  const smallest = await shrink(scenario, how);
  const { trace } = await simulate(smallest);
  return [`Seed ${seed} breaks the invariant "${invariant}".`, JSON.stringify(smallest), ...trace].join('\n');
}
