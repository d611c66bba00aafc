import { expect, test } from 'vitest';
import { clusterNodeOf } from '../../../src/analysis/cluster-node.ts';
import { forecastMoves } from '../../../src/analysis/room/forecast.ts';
import { saveSnapshot } from '../../../src/reconcile/snapshot.ts';
import { survey } from '../../../src/reconcile/survey.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { fleetOf, NAMESPACES, randomCluster } from '../../random-cluster.ts';
import { SEED } from '../../seed.ts';
import { scratchFolder } from '../snapshot/support.ts';
import { requestFor, sourceOf } from '../support/offline.ts';

/** Names decide which of the pods that compete is left over, so only the other verdicts are compared. */
async function verdictsIn(source) {
  const [{ cluster, machine }] = (await survey(source, requestFor(), { focus: 'all' })).members;
  const { moves, ...rest } = forecastMoves(clusterNodeOf(cluster, machine), []);
  return { ...rest, verdicts: moves.map(({ verdict }) => (verdict === 'no room' ? 'unknown' : verdict)).sort() };
}

test.each([false, true])('a snapshot with every pod gives the same forecast (redacted: %s)', async (redact) => {
  for (let seed = SEED * 100; seed < SEED * 100 + 12; seed++) {
    const { nodes, pods, storage, leaving } = randomCluster(seed);
    const source = sourceOf(fleetOf([...NAMESPACES, ...nodes, ...pods, ...storage], leaving.slice(0, 1)));
    const path = scratchFolder();
    await saveSnapshot(source, requestFor(), { path, allPods: true, redact });
    expect(await verdictsIn(await openSnapshot(path, process.stdin)), `cluster ${seed}`).toEqual(
      await verdictsIn(source),
    );
  }
});
