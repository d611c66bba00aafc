import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../lab/wait.ts';
import { Host, sharedFolder } from './host/host.ts';
import { busybox } from './host/install.ts';
import { cgroupsNamed } from './sandbox/cgroups.ts';
import { machineSettings } from './sandbox/machine-settings.ts';
import { enclosingRun, removeAbandonedRuns } from './sandbox/run.ts';
import { BRIDGE } from './sandbox/sandbox.ts';

const { directory, hierarchies, cgroupPrefix } = enclosingRun();
const [v1, v2] = [true, false].map((isV1) => hierarchies.filter(({ controllers }) => Boolean(controllers) === isV1));

describe.each([
  { version: 'v1', own: v1 },
  { version: 'v2', own: v2 },
])('a host without a kubelet, on cgroup $version', ({ version, own }) => {
  async function bootHost() {
    const host = await new Host('bare', own).boot();
    onTestFinished(() => host.powerOff());
    return host;
  }

  test.skipIf(own.length === 0)(
    'can change no sysctl, file or mount of the machine, and sees only its own cgroups',
    async () => {
      const [settings, mounts] = [machineSettings(), readFileSync('/proc/mounts', 'utf8')];
      const host = await bootHost();
      const writable = 'find /proc/sys /sys/kernel /sys/module -type f -writable ! -path "/proc/sys/net/*" | sort';
      const plainFiles = 'findmnt --list --noheadings --types tmpfs --output target | grep ^/proc/sys | sort';
      expect(await host.run(writable)).toBe(await host.run(plainFiles));
      expect(await host.run('find / /usr /opt /root /tmp /var -maxdepth 0 -writable')).toBe('');
      await host.run(
        'echo 77 >/proc/sys/kernel/panic; touch /etc/of-a-host /var/lib/of-a-host; mount -t tmpfs x /var/log',
      );
      expect(['/etc/of-a-host', '/var/lib/of-a-host'].filter(existsSync)).toEqual([]);
      expect(machineSettings()['/proc/sys/kernel/panic']).toBe(settings['/proc/sys/kernel/panic']);
      expect(readFileSync('/proc/mounts', 'utf8')).toBe(mounts);
      expect(await host.run('hostname; ls /sys/class/net')).toBe('bare\neth0\nlo');
      expect(await host.run('find /sys/fs/cgroup -mindepth 2 -type d')).toBe('');
      expect(await host.run('stat -f -c %T /sys/fs/cgroup')).toBe(version === 'v1' ? 'tmpfs' : 'cgroup2fs');
    },
  );

  test.skipIf(own.length === 0)('can hang, be cut off, and reboot with its disk', async () => {
    const host = await bootHost();
    // Its own init starts this, so that it is in the host's cgroup.
    host.write('/etc/default/kubelet', 'while :; do echo >>/var/lib/shared/ticks; sleep 0.02; done');
    host.write('/var/lib/kubelet/config.yaml', '');
    const ticks = () => readFileSync(sharedFolder('ticks')).length;
    const isTicking = async () => ticks() < (await sleep(300).then(ticks));
    await until('the host to work', isTicking);
    host.hang();
    await expect.poll(isTicking).toBe(false);
    host.resume();
    await expect.poll(isTicking).toBe(true);

    const ping = () => host.run(`${busybox()} ping -c 1 -W 1 ${BRIDGE.address}`);
    await host.cutOff();
    await expect(ping()).rejects.toThrow('ping');
    await host.reconnect();
    await until('the host to be reachable', ping);

    host.hang();
    await host.powerOff();
    expect([await isTicking(), cgroupsNamed(hierarchies, `${cgroupPrefix}bare`)]).toEqual([false, []]);
    await host.boot();
    await expect.poll(isTicking).toBe(true);
  });
});

describe('a run leaves no process, mount, cgroup or file, and changes no sysctl', () => {
  const exitFile = join(directory, 'exit');
  const commandOf = (pid: string) => readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '');
  const pids = () => readdirSync('/proc').filter((name) => /^\d+$/.test(name));

  async function startRun() {
    rmSync(exitFile, { force: true });
    const [earlier, mounts, settings] = [pids(), readFileSync('/proc/mounts', 'utf8'), machineSettings()];
    const script = join(import.meta.dirname, 'sandbox', 'doomed-run.ts');
    const run = spawn(process.execPath, ['--import', 'tsx', script, exitFile], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const exited = once(run, 'exit');
    await once(run.stdout, 'data');
    const remains = () => ({
      processes: pids().filter((pid) => !earlier.includes(pid)),
      cgroups: cgroupsNamed(hierarchies, `${cgroupPrefix}${run.pid}.`),
      files: readdirSync(join(directory, 'runs')),
    });
    expect(remains().cgroups).toHaveLength(2 * hierarchies.length);
    async function expectNothingLeft() {
      await expect.poll(remains).toEqual({ processes: [], cgroups: [], files: [] });
      expect(readFileSync('/proc/mounts', 'utf8')).toBe(mounts);
      expect(settings).toMatchObject(machineSettings());
    }
    return { run, exited, remains, expectNothingLeft };
  }

  test('when it exits', async () => {
    const { exited, expectNothingLeft } = await startRun();
    writeFileSync(exitFile, '');
    expect(await exited).toEqual([7, null]);
    await expectNothingLeft();
  });

  test('when it is killed', async () => {
    const { run, expectNothingLeft } = await startRun();
    run.kill('SIGKILL');
    await expectNothingLeft();
  });

  test('once the next run has begun, when its janitor was killed too', async () => {
    const { run, exited, remains, expectNothingLeft } = await startRun();
    for (const pid of remains().processes) {
      if ((await commandOf(pid)).includes('janitor.ts')) process.kill(Number(pid), 'SIGKILL');
    }
    run.kill('SIGKILL');
    await exited;
    expect(remains().cgroups).toHaveLength(2 * hierarchies.length);
    await removeAbandonedRuns();
    await expectNothingLeft();
  });
});
