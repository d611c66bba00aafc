// npm run simulate -- [nodes] FIRST LAST: a longer series than the tests run. With one seed, it explains that one.
import { explain, kindOf } from './explain.ts';
import { nodeScenarioOf } from './node-scenarios.ts';
import { scenarioOf as machineScenarioOf } from './scenarios.ts';
import { simulate } from './simulate.ts';

const MOST_LISTED = 5;
const words = process.argv.slice(2);
const scenarioOf = words.includes('nodes') ? nodeScenarioOf : machineScenarioOf;
const range = words.filter((word) => word !== 'nodes').map(Number);
const [first, last = first] = range.length > 0 ? range : [1, 1000];
const outcomes = new Map<string, number>();
const failures = new Map<string, number[]>();
let failed = 0;

for (let seed = first; seed <= last; seed++) {
  const { broken, outcome } = await simulate(scenarioOf(seed)).catch((cause) => {
    if (first === last) throw cause;
    return { outcome: 'crashed', broken: [{ invariant: 'the simulation', how: String(cause) }] };
  });
  outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1);
  if (broken.length === 0) continue;
  failed++;
  if (first === last) console.log(await explain(seed, scenarioOf(seed)));
  for (const kind of new Set(broken.map(({ invariant, how }) => `${invariant}: ${kindOf(how)}`))) {
    const seeds = [...(failures.get(kind) ?? []), seed];
    failures.set(kind, seeds);
    if (first < last && seeds.length <= MOST_LISTED) console.error(`Seed ${seed} breaks ${kind}`);
  }
}

for (const [kind, seeds] of [...failures].sort(([a], [b]) => a.localeCompare(b))) {
  console.log(`${String(seeds.length).padStart(6)} ${kind} (${seeds.slice(0, MOST_LISTED).join(' ')})`);
}
const { user, system } = process.cpuUsage();
const cost = ((user + system) / 1000 / (last - first + 1)).toFixed(1);
const tally = [...outcomes].map(([outcome, count]) => `${count} ${outcome}`).join(', ');
console.log(`Seeds ${first} to ${last}: ${failed} failed, at ${cost} ms of CPU a seed. First runs: ${tally}.`);
process.exitCode = failed > 0 ? 1 : 0;
