import { readFileSync } from 'node:fs';
import { addVolume } from '../../lab/apps.ts';
import { until } from '../../lab/wait.ts';
import type { HostFleet } from '../cluster/fleet.ts';
import { type Host, sharedFolder } from '../host/host.ts';
import { IMAGE } from '../host/image.ts';
import { readDisk } from './driver.ts';

/** Writes numbered lines to its volume, and acknowledges each in a ledger that no fault of a host can touch. */
const WRITER = `
  trap 'echo Shutting down; exit' TERM
  read -r start </proc/sys/kernel/random/uuid
  echo "Serving on $NODE_NAME"
  while :; do
    line="$NODE_NAME/$start $((count += 1))"
    echo "$line" >>/data/lines && echo "$line" >>"/ledgers/$VOLUME"
    sleep 0.25
  done`;

const linesOf = (text: string) => text.split('\n').slice(0, -1);
const writerOf = (line: string) => line.split(' ')[0];

/** One pod with a CSI volume. It starts on `host`, and is free to move afterwards. */
export async function addDatabase(fleet: HostFleet, host: Host, name = 'db') {
  const { namespace } = fleet;
  const volume = `${name}-${namespace}`;
  await addVolume(fleet, volume);
  const container = {
    name: 'main',
    image: IMAGE,
    command: ['sh', '-c', WRITER],
    env: [
      { name: 'VOLUME', value: volume },
      { name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
    ],
    volumeMounts: ['data', 'ledgers'].map((mount) => ({ name: mount, mountPath: `/${mount}` })),
  };
  const volumes = [
    { name: 'data', persistentVolumeClaim: { claimName: volume } },
    { name: 'ledgers', hostPath: { path: '/var/lib/shared/ledgers', type: 'DirectoryOrCreate' } },
  ];
  const pod = await fleet.addApp(name, host, { containers: [container], volumes });

  const acknowledged = () => linesOf(readFileSync(sharedFolder('ledgers', volume), 'utf8'));
  const database = {
    volume,
    pod,
    /** Resolves to the name of the host that acknowledges the next write. */
    async nextWrite() {
      const count = await until(`the ledger of ${name}`, () => acknowledged().length);
      return (await until(`${name} to write`, () => acknowledged()[count], 240_000)).split('/')[0];
    },
    /** Acknowledged lines that the disk lacks, and writers that wrote again after another had begun. */
    damage() {
      const lines = acknowledged();
      const stored = new Set(linesOf(readDisk(volume, 'lines')));
      const turns = lines.map(writerOf).filter((writer, index, all) => writer !== all[index - 1]);
      return {
        lost: lines.filter((line) => !stored.has(line)).length,
        overlaps: turns.length - new Set(turns).size,
        detachedInUse: fleet.driver.detachedInUse,
      };
    },
  };
  await database.nextWrite();
  return database;
}

export const UNHARMED = { lost: 0, overlaps: 0, detachedInUse: [] };
