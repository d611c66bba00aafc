// npm run simulate -- FIRST LAST: a longer series than the tests run.
import { scenarioOf } from './scenarios.ts';
import { explain, simulate } from './simulation.ts';

const MOST_EXPLAINED = Number(process.env.EXPLAIN ?? 3);
const [first = 1, last = first + 999] = process.argv.slice(2).map(Number);
const tally: Record<string, number> = {};
const count = (what: string) => (tally[what] = (tally[what] ?? 0) + 1);

for (let seed = first; seed <= last; seed++) {
  const scenario = scenarioOf(seed);
  const { broken, outcome } = await simulate(scenario);
  count(`first run ${outcome}`);
  for (const invariant of new Set(broken.map((one) => one.invariant))) count(`broke ${invariant}`);
  if (broken.length > 0 && count('failed') <= MOST_EXPLAINED) console.log(`${await explain(seed, scenario)}\n`);
}
console.log(`Seeds ${first} to ${last}:`, tally);
process.exitCode = tally.failed ? 1 : 0;
