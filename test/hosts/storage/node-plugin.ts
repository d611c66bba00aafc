// A CSI node plugin, run in a privileged pod on each host. A disk is a folder, and a mount is a bind mount.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { serve } from './grpc.ts';

const { DRIVER, NODE_NAME, DISKS, CRASH_FILE } = process.env;
const ENDPOINT = `/var/lib/kubelet/plugins/${DRIVER}/csi.sock`;
const REGISTRATION = `/var/lib/kubelet/plugins_registry/${DRIVER}.sock`;
const STAGE_UNSTAGE_VOLUME = 1;

const isMounted = (path: string) => readFileSync('/proc/self/mountinfo', 'utf8').includes(` ${path} `);

function mount(source: string, target: string) {
  mkdirSync(target, { recursive: true });
  if (!isMounted(target)) execFileSync('mount', ['--bind', source, target], { stdio: 'pipe' });
  console.log(`Mounted ${source} on ${target}`);
}

function unmount(target: string) {
  if (isMounted(target)) execFileSync('umount', [target], { stdio: 'pipe' });
  console.log(`Unmounted ${target}`);
}

function exit(code: number) {
  for (const socket of [REGISTRATION, ENDPOINT]) rmSync(socket, { force: true });
  process.exit(code);
}

function crashIfTold() {
  if (!existsSync(CRASH_FILE)) return;
  console.error('Cannot read the credentials of the storage service');
  exit(1);
}

crashIfTold();
setInterval(crashIfTold, 250);
process.on('SIGTERM', () => exit(0));

mkdirSync(dirname(ENDPOINT), { recursive: true });
// The field numbers are those of csi.proto, and of the kubelet's pluginregistration/v1/api.proto.
await serve(ENDPOINT, {
  NodeGetInfo: () => ({ 1: NODE_NAME }),
  NodeGetCapabilities: () => ({ 1: { 1: { 1: STAGE_UNSTAGE_VOLUME } } }),
  NodeStageVolume: ({ 1: volume, 3: staging }) => mount(`${DISKS}/${volume}/on-${NODE_NAME}`, staging),
  NodeUnstageVolume: ({ 2: staging }) => unmount(staging),
  NodePublishVolume: ({ 3: staging, 4: target }) => mount(staging, target),
  NodeUnpublishVolume: ({ 2: target }) => unmount(target),
});
await serve(REGISTRATION, {
  GetInfo: () => ({ 1: 'CSIPlugin', 2: DRIVER, 3: ENDPOINT, 4: '1.0.0' }),
  NotifyRegistrationStatus: () => console.log('Registered with the kubelet'),
});
