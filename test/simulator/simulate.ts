import type { Broken } from './judge/verdicts.ts';
import type { Scenario } from './scenarios.ts';
import { Simulation } from './simulation.ts';

/** No released role grants it, so being refused it is only a warning. */
const UNGRANTED = 'CSINode';

export interface Outcome {
  broken: Broken[];
  trace: string[];
  /** How the first run ended. */
  outcome: string;
}

export async function simulate(scenario: Scenario): Promise<Outcome> {
  const full = new Simulation(scenario);
  const outcome = await full.run();
  const [{ broken }, { trace }, { deeds }] = [full.judge.verdicts, full.cluster, full.judge];
  const permitted = outcome === 'done' ? undefined : deeds;
  const kinds = [...full.process.kinds].sort();
  // Most can go wrong where full rights stop the command, and such runs cost the least.
  for (const choice of scenario.forbids.slice(0, outcome === 'refused' ? undefined : 1)) {
    const kind = kinds[choice % kinds.length];
    const { judge, cluster } = await runWithout(scenario, kind, permitted);
    if (judge.verdicts.broken.length === 0) continue;
    broken.push(...judge.verdicts.broken);
    trace.push(...cluster.trace);
  }
  return { broken, trace, outcome };
}

/** Invariant 11. `permitted` is what a run with full rights did before it stopped, if it stopped. */
async function runWithout(scenario: Scenario, kind: string, permitted: Set<string> | undefined) {
  const limited = new Simulation(scenario);
  await limited.runWithout(kind);
  const more = [...limited.judge.deeds].filter((deed) => permitted?.has(deed) === false);
  const how = `without the right to read ${kind}, a run went on to ${more[0]}`;
  limited.judge.verdicts.require('rights', more.length === 0 || kind === UNGRANTED, how);
  return limited;
}
