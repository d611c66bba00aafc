import type { BlindSpot, Cluster } from '../../model/cluster.ts';
import { shellQuote } from '../../model/command-line.ts';
import type { Note } from '../../model/report.ts';
import { MANAGEMENT } from '../observe/noting-reader.ts';

/**
 * What is said of a workload cluster that is looked at from inside. No wait ends this blind spot and no finding on a
 * Node rests on it, so it is in reports only, and not in the `Fleet`.
 */

const RESOURCE = 'machines';

export function unseenMachines({ id, machinesElsewhere }: Cluster): BlindSpot[] {
  if (!machinesElsewhere) return [];
  const { title, place, node, evidence } = machinesElsewhere;
  const where = place ? `${title} keeps them in ${place}` : `the Nodes come from ${title}`;
  return [{ cluster: id, resource: RESOURCE, reason: `${where}: Node ${node} has the ${evidence}` }];
}

export function isAboutUnseenMachines({ cluster, resource }: BlindSpot): boolean {
  return resource === RESOURCE && cluster !== MANAGEMENT;
}

export function wayToMachines({ machinesElsewhere }: Cluster, isLive: boolean): Note[] {
  if (!machinesElsewhere) return [];
  const { title, place, clusterName, namespace, dialect } = machinesElsewhere;
  const limit = 'Only the Nodes were diagnosed, and none is deleted from here.';
  if (!place) {
    const way = isLive
      ? `Check that ${title} is still installed in this cluster, and that --dialect does not leave it out.`
      : `Add the ${dialect?.machineKind.kind}s of ${title} to the dump.`;
    return [{ text: `${limit} ${way}` }];
  }
  const scope = [...(clusterName ? [`cluster/${clusterName}`] : []), ...(namespace ? ['-n', namespace] : ['-A'])];
  return [
    {
      text: `${limit} For the Machines, use the context of ${place}, or ask whoever runs that:`,
      command: ['kubectl', 'machine', 'doctor', ...scope, '--context', 'MANAGEMENT'].map(shellQuote).join(' '),
    },
  ];
}
