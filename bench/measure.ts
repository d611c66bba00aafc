import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from '../test/lab/global-setup.ts';
import { spawnTethered } from '../test/lab/servers/process.ts';

/** Of the benchmarks that take long. */
export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

export interface Measurement {
  seconds: number;
  megabytes: number;
}

/** A figure in kB from /proc, as MB. Zero once the process is gone, and where there is no /proc. */
export function memoryOf(pid: number, field: 'VmHWM' | 'VmRSS') {
  try {
    return (
      (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024) /
      1e6
    );
  } catch {
    return 0;
  }
}

export function cpuSecondsOf(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** The wall time and peak memory of one command, whose output is thrown away. */
export async function measure(
  env: NodeJS.ProcessEnv,
  args: string[],
  exitCodes = [0],
  program = 'kubectl',
): Promise<Measurement> {
  const startedAt = performance.now();
  const child = spawnTethered(program, args, { env, stdio: ['ignore', 'ignore', 'ignore'] });
  let megabytes = 0;
  const sampler = setInterval(() => (megabytes = Math.max(megabytes, memoryOf(child.pid, 'VmHWM'))), 20);
  await once(child, 'exit');
  clearInterval(sampler);
  if (!exitCodes.includes(child.exitCode)) {
    throw new Error(`${program} ${args.join(' ')} exited with ${child.exitCode}`);
  }
  return { seconds: (performance.now() - startedAt) / 1000, megabytes };
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The peak is read from /proc, since `maxRSS` starts at that of the process that has spawned this one. */
const PRINT_USAGE = `data:text/javascript,${encodeURIComponent(`
  import fs from 'node:fs';
  const status = () => (fs.existsSync('/proc') ? fs.readFileSync('/proc/self/status', 'utf8') : '');
  const peak = () => parseInt(status().split('VmHWM:')[1]) || process.resourceUsage().maxRSS;
  process.on('exit', () => console.error(JSON.stringify({ ...process.resourceUsage(), maxRSS: peak() })));
`)}`;

/** The plugin's median CPU time and highest memory, for a command that needs no server. */
export function usageOf(args: string[], rounds: number) {
  const command = ['--import', PRINT_USAGE, join(projectRoot, 'bin', 'kubectl-machine.js'), ...args];
  const runs = Array.from({ length: rounds }, () => {
    const { status, stdout, stderr } = spawnSync(process.execPath, command, { encoding: 'utf8' });
    if (![0, 3, 4].includes(status)) throw new Error(`${args.join(' ')} exited with ${status}: ${stderr}`);
    return { ...JSON.parse(stderr), lines: stdout.split('\n').length };
  });
  return {
    cpuSeconds: median(runs.map(({ userCPUTime, systemCPUTime }) => (userCPUTime + systemCPUTime) / 1e6)),
    megabytes: Math.max(...runs.map(({ maxRSS }) => (maxRSS * 1024) / 1e6)),
    lines: runs[0].lines,
  };
}

/** Takes turns, so that a busy moment hits every side alike. Gives each side's median time and highest memory. */
export async function sideBySide(rounds: number, ...sides: (() => Promise<Measurement>)[]): Promise<Measurement[]> {
  const results = sides.map((): Measurement[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, side] of sides.entries()) results[index].push(await side());
  }
  return results.map((all) => ({
    seconds: median(all.map(({ seconds }) => seconds)),
    megabytes: Math.max(...all.map(({ megabytes }) => megabytes)),
  }));
}

export const describe = ({ seconds, megabytes }: Measurement) =>
  `${seconds.toFixed(seconds < 1 ? 3 : 2)} s${megabytes ? `, ${Math.round(megabytes)} MB` : ''}`;

export function report(what: string, value: number, most: number, detail: string) {
  if (value > most) process.exitCode = 1;
  console.log(
    `${value > most ? 'MISS' : 'ok  '} ${what}: ${value.toFixed(value > 50 ? 0 : 2)} (at most ${most}); ${detail}`,
  );
}
