import { cpus } from 'node:os';
import { manyContexts } from './contexts.ts';
import { oneDump } from './dump.ts';
import { mustGather } from './must-gather.ts';
import { fleetSizes, plainNodes, silentClusters } from './reading.ts';
import { soak } from './soak.ts';
import { startUp } from './start-up.ts';
import { troubleAtScale } from './trouble.ts';
import { deletion, drain, repairLatency } from './writing.ts';

const BENCHMARKS = {
  help: startUp,
  fleet: fleetSizes,
  nodes: plainNodes,
  contexts: manyContexts,
  silent: silentClusters,
  trouble: troubleAtScale,
  dump: oneDump,
  logs: mustGather,
  drain,
  delete: deletion,
  repair: repairLatency,
  soak,
};

const asked = process.argv.slice(2);
if (!asked.every((name) => Object.hasOwn(BENCHMARKS, name))) {
  console.error(
    `Usage: npm run bench -- [${Object.keys(BENCHMARKS).join('|')}]...\nWithout a name, all but soak are run.`,
  );
  process.exit(2);
}
console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}`);
for (const name of asked.length > 0 ? asked : Object.keys(BENCHMARKS).filter((one) => one !== 'soak')) {
  const startedAt = performance.now();
  await BENCHMARKS[name]();
  console.log(`     ${name} took ${Math.round((performance.now() - startedAt) / 1000)} s`);
}
process.exit();
