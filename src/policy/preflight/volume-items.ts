import type { PersistentVolume } from '../../model/builtin-objects.ts';
import { present } from '../../model/collections.ts';
import { hasTaint, NODE_KEYS } from '../../model/node.ts';
import { whatWasRead } from '../../model/read.ts';
import type { PreflightItem } from '../../model/report.ts';
import { count, listOf } from '../../model/words.ts';
import { matchesNode } from '../placement.ts';
import { isAllowed } from '../plan.ts';
import { claimsOf, type Host, podsOn } from '../pods.ts';
import { claimOf, detachErrorOf, volumesLeft } from '../volumes.ts';
import { type PreflightOptions, topic } from './item.ts';

export function volumeItems(host: Host, options: PreflightOptions): PreflightItem[] {
  const { ok, warn, stop, stopUnless } = topic('volumes');
  const { node, workload, machine } = host;
  const left = volumesLeft(host);
  if (!left.read) return [stop(`its volumes were not read: ${left.reason}`)];
  if (!workload.volumes.read) return [stop(`the PersistentVolumes were not read: ${workload.volumes.reason}`)];

  const allows = (action: 'skip-detach' | 'out-of-service') =>
    isAllowed({ action, names: [node.name, machine.name] }, options.allow);
  const isDead = node.ready === 'Unknown';
  const isLetGo = allows('skip-detach') || allows('out-of-service') || hasTaint(node, NODE_KEYS.outOfService);
  const failing = left.value.find(detachErrorOf);
  const local = options.intent === 'drain' || machine.deletion ? [] : localVolumes(host);
  const items = present([
    isDead &&
      left.value.length === 0 &&
      warn(`Node ${node.name} is unreachable: its pods are evicted, but cannot be seen to stop`),
    isDead &&
      left.value.length > 0 &&
      stopUnless(
        isLetGo,
        '--allow out-of-service',
        `Node ${node.name} is unreachable, so its pods and ${count(left.value.length, 'volume')} may never let go`,
        'Check that the instance is off. Or pass --allow skip-detach, to go on with the volumes attached.',
      ),
    failing &&
      stopUnless(
        allows('skip-detach'),
        '--allow skip-detach',
        `volume ${failing.name} will not detach: ${detachErrorOf(failing)}`,
        'Check the CSI driver and the mounts. Skipping the detach can lose writes.',
      ),
    local.length > 0 &&
      stopUnless(
        options.deleteLocalData,
        '--delete-local-data',
        `the data of ${listOf(local.map((volume) => `claim ${claimOf(volume)}`))} is on this instance's own disks, and goes with it`,
        'Move or back up that data first.',
      ),
  ]);
  return items.length > 0
    ? items
    : [ok(left.value.length > 0 ? `${count(left.value.length, 'volume')} to detach` : 'no volumes or local data')];
}

/** Bound volumes that only this Node can ever reach, whether or not a pod uses them now. */
function localVolumes({ workload, node }: Host): PersistentVolume[] {
  const inUse = new Set(whatWasRead(podsOn(workload, node)).flatMap(claimsOf));
  return whatWasRead(workload.volumes).filter((volume) => {
    const [claim, affinity] = [claimOf(volume), volume.spec?.nodeAffinity?.required];
    if (!claim) return false;
    if (!affinity) return volume.spec?.hostPath !== undefined && inUse.has(claim);
    // Local CSI drivers pin a volume with a topology key of their own, whose value is the Node's name.
    const namesThisNode = affinity.nodeSelectorTerms?.every(({ matchExpressions = [], matchFields = [] }) =>
      [...matchExpressions, ...matchFields].some(
        ({ values = [] }) =>
          values.length === 1 && [node.name, node.labels['kubernetes.io/hostname']].includes(values[0]),
      ),
    );
    return Boolean(volume.spec?.local || volume.spec?.hostPath || namesThisNode) && matchesNode(affinity, node);
  });
}
