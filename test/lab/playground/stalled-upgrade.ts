import { lease, node } from '../../builders/builtin.ts';
import { object, type Raw, timestamp } from '../../builders/object.ts';
import { addApp, homeLabelOf } from '../apps.ts';
import type { Lab } from '../lab.ts';
import { LiveFleet } from '../live-fleet.ts';
import { kubeletAt, startPool } from '../stand-ins/pool.ts';
import { until } from '../wait.ts';
import { backdate } from './backdate.ts';

const [OLD, NEW] = ['v1.33.4', 'v1.34.3'];

/**
 * The cluster that the guides describe. Its control plane and the MachineDeployment `storage` have been upgraded. `general`
 * has stood at its last old Machine for 42 minutes, because the PodDisruptionBudget of `ledger` allows no eviction.
 * Names end in a letter, as in `prod-a` and `node-a3`, which is the next one for each further cluster in a lab.
 */
export async function startStalledUpgrade(lab: Lab) {
  const letter = String.fromCodePoint('a'.codePointAt(0) + lab.fleets);
  const naming = { namespace: `prod-${letter}`, nodeName: (_: string, index: number) => `node-${letter}${index}` };
  const fleet = await LiveFleet.start(lab, 'v1beta2', { naming });
  const { management, workload, namespace } = fleet;
  const machines = () => management.list('cluster.x-k8s.io/v1beta2', 'Machine', { namespace });
  const nodeOf = ({ status }: Raw) => ({ node: node(status.nodeRef.name) });

  const [leaseNamespace, leaseName] = fleet.api.controller.lease;
  await management.apply(object('v1', 'Namespace', leaseNamespace));
  await management.apply(lease(leaseNamespace, leaseName, timestamp(Date.now()), 365 * 24 * 3600));

  const [controlPlane] = await machines();
  await management.patch(controlPlane, { spec: { version: NEW } });
  await workload.patchStatus(nodeOf(controlPlane).node, kubeletAt(NEW));
  const storage = await startPool(fleet, 2, { name: 'storage', version: NEW });
  const [forData] = await storage.machines();
  const general = await startPool(fleet, 2, { name: 'general', version: OLD });
  const [, last] = await general.machines();
  await Promise.all([
    addApp(fleet, 'web', nodeOf(forData), { replicas: 2, minAvailable: 1 }),
    addApp(fleet, 'db', nodeOf(forData), { hasVolume: true }),
    addApp(fleet, 'ledger', nodeOf(last), { minAvailable: 1 }),
  ]);
  const forEveryApp = Object.fromEntries(['web', 'db', 'ledger'].map((app) => [homeLabelOf(app), 'yes']));
  for (const pool of [storage, general]) pool.nodeLabels = forEveryApp;
  await backdate(fleet, 12 * 24 * 60);

  await general.upgradeTo(NEW);
  await until('the upgrade to stall', async () => {
    const { status } = await management.get(last);
    const counts = (await management.get(general.owner)).status;
    return JSON.stringify(status).includes('DrainingNode') && counts.replicas === 3 && counts.upToDateReplicas === 2;
  });
  await backdate(fleet, 42);
  return fleet;
}
