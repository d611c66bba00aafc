import { execFile } from 'node:child_process';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { installAtomically } from './install.ts';

const run = promisify(execFile);

/** The packages are only unpacked, so nothing is installed or started on the machine. */
export async function unpackDebianPackages(packages: string[], directory: string) {
  console.error(`Unpacking ${packages.join(', ')} into ${directory}`);
  await installAtomically(directory, async (staging) => {
    const cwd = dirname(staging);
    await download(packages, cwd).catch((cause) => {
      throw new Error(`The packages are fetched with apt-get.\n${cause.message}`);
    });
    const archives = (await readdir(cwd)).filter((name) => name.endsWith('.deb'));
    await mkdir(staging);
    await Promise.all(archives.map((archive) => run('dpkg', ['-x', archive, staging], { cwd })));
  });
}

/** With package lists of its own, since the machine's may be stale and are not ours to update. */
async function download(packages: string[], cwd: string) {
  const settings = [
    `Dir::State::Lists "${cwd}/lists";`,
    `Dir::Cache "${cwd}";`,
    'Acquire::Languages "none";',
    '#clear APT::Update::Pre-Invoke;',
    '#clear APT::Update::Post-Invoke;',
    '#clear APT::Update::Post-Invoke-Success;',
  ];
  await mkdir(join(cwd, 'lists', 'partial'), { recursive: true });
  await writeFile(join(cwd, 'apt.conf'), settings.join('\n'));
  await run('apt-get', ['--config-file', 'apt.conf', 'update'], { cwd });
  await run('apt-get', ['--config-file', 'apt.conf', 'download', ...packages], { cwd });
}
