import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { attachment, volume } from '../test/builders/builtin.ts';
import { clusterApi } from '../test/builders/cluster-api.ts';
import { merge } from '../test/builders/object.ts';
import { memberObjects } from './large-fleet.ts';
import { ROUNDS, report, usageOf } from './measure.ts';

const MACHINES_PER_CLUSTER = 5;

/** One List, indented as kubectl prints it, of the Machines, Nodes and attachments of every cluster. One in ten has an unready Node. */
export function writeDump(path: string, clusters: number) {
  const items = Array.from({ length: clusters }, (_, index) => `team-${index}`).flatMap((namespace, cluster) => [
    ...clusterApi('v1beta2').base(namespace),
    ...Array.from({ length: MACHINES_PER_CLUSTER }, (_, index) => {
      const { machine, infrastructure, node } = memberObjects(namespace, index);
      const [ready, ...others] = node.status.conditions;
      const isUnready = cluster % 10 === 0 && index === MACHINES_PER_CLUSTER - 1;
      const conditions = [{ ...ready, status: isUnready ? 'False' : 'True' }, ...others];
      const disk = `${namespace}-disk-${index}`;
      return [
        machine,
        infrastructure,
        merge(node, { status: { conditions } }),
        volume(disk, disk),
        attachment(disk, node.metadata.name),
      ];
    }).flat(),
  ]);
  writeFileSync(path, JSON.stringify({ apiVersion: 'v1', items, kind: 'List' }, null, 4));
}

export function oneDump() {
  const folder = mkdtempSync(join(tmpdir(), 'kubectl-machine-bench-'));
  const [small, large] = [250, 1000].map((clusters) => {
    writeDump(join(folder, 'dump.json'), clusters);
    return usageOf(['doctor', '-A', '--from', join(folder, 'dump.json')], ROUNDS);
  });
  const detail = `${large.cpuSeconds.toFixed(1)} against ${small.cpuSeconds.toFixed(1)} CPU seconds`;
  report('doctor --from one dump, 1,000 / 250 clusters', large.cpuSeconds / small.cpuSeconds, 5, detail);
  report('its memory in MB', large.megabytes, 600, 'peak resident set');
  rmSync(folder, { recursive: true });
}
