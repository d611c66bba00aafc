import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { createCgroup, type Hierarchy, removeCgroups, setFrozen } from '../sandbox/cgroups.ts';
import { enclosingRun } from '../sandbox/run.ts';
import { BRIDGE } from '../sandbox/sandbox.ts';
import { PROGRAM_FOLDERS } from './install.ts';

type Service = 'containerd' | 'kubelet';

const NAMESPACES = ['--net', '--mount', '--uts', '--ipc', '--pid'];
const ENV = { PATH: [...PROGRAM_FOLDERS, '/usr/sbin', '/usr/bin', '/sbin', '/bin'].join(':'), TMPDIR: '/run' };

const ip = (words: string) => promisify(execFile)('ip', words.split(' '));

function sandboxRun() {
  const run = enclosingRun();
  if (!run) throw new Error('Hosts start only in their sandbox. Use `npm run test:hosts`.');
  return run;
}

/** The folder that every host has as /var/lib/shared. */
export const sharedFolder = (...path: string[]) => join(sandboxRun().directory, 'shared', ...path);

let [hosts, boots] = [0, 0];

/** A machine made of namespaces. Its /etc, /var/lib and /var/log are its own and survive a reboot; the rest is read-only. */
export class Host {
  readonly name: string;
  readonly number = ++hosts + 1;
  readonly address = `${BRIDGE.network}.${this.number}`;
  readonly #hierarchies: Hierarchy[];
  readonly #directory: string;
  #running?: { unshare: ChildProcess; pid: number; cgroups: string[]; cable: string };

  constructor(name: string, hierarchies = sandboxRun().hierarchies) {
    this.name = name;
    this.#hierarchies = hierarchies;
    this.#directory = join(sandboxRun().directory, 'hosts', `${this.number}-${name}`);
  }

  get isOn() {
    return this.#running !== undefined;
  }

  async boot() {
    const cable = `veth${++boots}`;
    const cgroups = createCgroup(this.#hierarchies, `${sandboxRun().cgroupPrefix}${this.name}.${boots}`);
    for (const folder of [this.#directory, sharedFolder()]) mkdirSync(folder, { recursive: true });
    const env = {
      ...ENV,
      NAME: this.name,
      HOST: this.#directory,
      SHARED: sharedFolder(),
      CGROUPS: cgroups.join('\n'),
      V1_HIERARCHIES: this.#hierarchies.flatMap(({ controllers }) => controllers || []).join(' '),
    };
    const init = ['--kill-child', 'sh', join(import.meta.dirname, 'init.sh')];
    const unshare = spawn('unshare', [...NAMESPACES, ...init], { env, cwd: '/' });
    const errors = text(unshare.stderr);
    const [pid] = await Promise.race([once(unshare.stdout, 'data'), errors.then(() => [])]);
    if (!pid) throw new Error(`${this.name} did not boot: ${await errors}`);
    this.#running = { unshare, pid: Number(pid), cgroups, cable };
    const mac = `02:00:00:00:00:${this.number.toString(16).padStart(2, '0')}`;
    await ip(`link add ${cable} up master ${BRIDGE.name} type veth peer name eth0 address ${mac} netns ${Number(pid)}`);
    // kubeadm wants a default route. It ends at the bridge.
    await this.run(`ip link set lo up; ip link set eth0 up; ip address add ${this.address}/24 dev eth0
      ip route add default via ${BRIDGE.address}`);
    unshare.stdin.end('\n');
    return this;
  }

  /** Every process dies at once. */
  async powerOff() {
    if (!this.#running) return;
    const { unshare, pid, cgroups } = this.#running;
    this.#running = undefined;
    const exited = once(unshare, 'exit');
    process.kill(pid, 'SIGKILL');
    await Promise.all([exited, removeCgroups(() => cgroups.filter(existsSync))]);
  }

  async reboot() {
    await this.powerOff();
    await this.boot();
  }

  /** Every process stands still. */
  hang() {
    setFrozen(this.#running.cgroups, true);
  }

  resume() {
    setFrozen(this.#running.cgroups, false);
  }

  /** Its processes run on, and its disks stay attached. */
  cutOff() {
    return ip(`link set ${this.#running.cable} nomaster`);
  }

  reconnect() {
    return ip(`link set ${this.#running.cable} master ${BRIDGE.name}`);
  }

  signal(service: Service, signal: 'STOP' | 'CONT' | 'KILL') {
    return this.run(`kill -s ${signal} "$(cat /run/${service}.pid)"`);
  }

  /** It stays down until the next boot. */
  async stop(service: Service) {
    this.write(`/run/stopped/${service}`, '');
    await this.signal(service, 'KILL');
  }

  /** Runs a shell script on the host, and resolves to its output. */
  async run(script: string) {
    const args = ['--target', String(this.#running.pid), ...NAMESPACES, 'sh', '-ec', script];
    return (await promisify(execFile)('nsenter', args, { env: ENV })).stdout.trim();
  }

  /** An object is written as JSON. */
  write(path: string, content: string | object) {
    const target = join(`/proc/${this.#running.pid}/root`, path);
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, typeof content === 'string' ? content : JSON.stringify(content));
  }

  mounts() {
    return this.#running ? readFileSync(`/proc/${this.#running.pid}/mountinfo`, 'utf8') : '';
  }

  log(service: Service) {
    const path = join(this.#directory, 'var', 'log', `${service}.log`);
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  }
}
