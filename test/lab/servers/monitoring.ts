import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { stringify } from 'yaml';
import { labCache, which } from './binaries.ts';
import { unpackDebianPackages } from './debian.ts';
import { freePort } from './ports.ts';
import { startDaemon } from './process.ts';

const PATH = (process.env.PATH ?? '').split(delimiter);
const UNPACKED = join(labCache(), 'monitoring');

const OWN_MOUNTS = ['--map-root-user', '--mount'];

function locate() {
  const find = (...names: string[]) =>
    names.map((name) => which(name, [join(UNPACKED, 'usr', 'bin'), ...PATH])).find(Boolean);
  const programs = {
    prometheus: find('prometheus'),
    promtool: find('promtool'),
    alertmanager: find('prometheus-alertmanager', 'alertmanager'),
  };
  return Object.values(programs).every(Boolean) ? programs : undefined;
}

/** conda-forge has no Alertmanager, so both servers come from PATH or from Debian. */
export const canMonitor = Boolean(
  locate() ?? (which('apt-get', PATH) && spawnSync('unshare', [...OWN_MOUNTS, 'true']).status === 0),
);

/** Debian's Alertmanager reads its templates from /usr/share only, so the unpacked one gets a view of its own. */
function startAlertmanager(program: string, args: string[], log: string) {
  if (!program.startsWith(UNPACKED)) return startDaemon(program, args, log);
  const script = 'mount --bind "$0/usr/share" /usr/share && exec "$@"';
  return startDaemon('unshare', [...OWN_MOUNTS, 'sh', '-c', script, UNPACKED, program, ...args], log, {
    PATH: process.env.PATH,
  });
}

export async function monitoringPrograms() {
  if (!locate()) await unpackDebianPackages(['prometheus', 'prometheus-alertmanager'], UNPACKED);
  return locate();
}

/** Prometheus with these rules, and an Alertmanager with this configuration. Both listen on loopback only. */
export async function startMonitoring(directory: string, setup: { target: string; rules: object; routing: object }) {
  const programs = await monitoringPrograms();
  const [prometheus, alertmanager] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const file = (name: string, content: object) => {
    writeFileSync(join(directory, name), stringify(content));
    return join(directory, name);
  };
  const configuration = {
    global: { scrape_interval: '1s', evaluation_interval: '500ms' },
    rule_files: [file('rules.yaml', setup.rules)],
    alerting: { alertmanagers: [{ static_configs: [{ targets: [alertmanager] }] }] },
    scrape_configs: [{ job_name: 'kubectl-machine', static_configs: [{ targets: [setup.target] }] }],
  };
  const daemons = [
    startDaemon(
      programs.prometheus,
      [
        `--config.file=${file('prometheus.yaml', configuration)}`,
        `--storage.tsdb.path=${join(directory, 'prometheus')}`,
        `--web.listen-address=${prometheus}`,
        // The first alert may fire before Alertmanager has been discovered.
        '--rules.alert.resend-delay=5s',
      ],
      join(directory, 'prometheus.log'),
    ),
    startAlertmanager(
      programs.alertmanager,
      [
        `--config.file=${file('alertmanager.yaml', setup.routing)}`,
        `--storage.path=${join(directory, 'alertmanager')}`,
        `--web.listen-address=${alertmanager}`,
        '--cluster.listen-address=',
      ],
      join(directory, 'alertmanager.log'),
    ),
  ];
  await Promise.all(
    [prometheus, alertmanager].map((address, index) =>
      daemons[index].ready(async () => (await fetch(`http://${address}/-/ready`)).ok),
    ),
  );
  return {
    api: async (path: string, query: Record<string, string>): Promise<any> =>
      (await fetch(`http://${prometheus}/api/v1/${path}?${new URLSearchParams(query).toString()}`)).json(),
    stop: () => Promise.all(daemons.map((daemon) => daemon.stop())),
  };
}
