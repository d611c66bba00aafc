// Fills release/ with what a release publishes: the npm package, the checksums, and a krew manifest for each
// executable's archive that is there. If there is none, it builds the one for this platform.
// Try it: npm run release -- --base-url URL, and kubectl krew install --manifest release/machine.yaml --archive ARCHIVE.
// The manifest suits a custom index. The central one rules out bare resource names, and would want "machine-doctor".
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';

const { values } = parseArgs({
  options: { 'base-url': { type: 'string' }, out: { type: 'string', default: 'release' } },
});
if (!URL.canParse(values['base-url'] ?? '')) {
  console.error(
    'Usage: npm run release -- --base-url URL [--out FOLDER]\nURL is the folder in which the archives will be published.',
  );
  process.exit(2);
}

const root = resolve(import.meta.dirname, '..');
const out = resolve(values.out);
const { name, version, description } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const prefix = `${name}-v${version}`;
const run = (command, ...args) => execFileSync(command, args, { cwd: root, stdio: ['ignore', 'ignore', 'inherit'] });
const platformOf = (file) => /^-([a-z]+)-(amd64|arm64)\.tar\.gz$/.exec(file.replace(prefix, ''))?.slice(1);
const executableArchives = () => readdirSync(out).filter(platformOf).sort();

function checksum(archive) {
  const sha256 = createHash('sha256')
    .update(readFileSync(join(out, archive)))
    .digest('hex');
  writeFileSync(join(out, `${archive}.sha256`), `${sha256}  ${archive}\n`);
  return sha256;
}

mkdirSync(out, { recursive: true });
// `npm pack` builds first, and gives every file the same time and owner, so one commit always gives one checksum.
run('npm', 'pack', '--silent', '--pack-destination', out);
renameSync(join(out, `${name}-${version}.tgz`), join(out, `${prefix}.tar.gz`));
checksum(`${prefix}.tar.gz`);
if (executableArchives().length === 0) run(process.execPath, 'scripts/standalone.js', '--archive', '--out', out);

const manifest = {
  apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
  kind: 'Plugin',
  metadata: { name: 'machine' },
  spec: {
    version: `v${version}`,
    shortDescription: 'Diagnose, repair and safely delete Machines',
    description: `${description}.\n`,
    caveats: 'For shell completion, run:\n  ln -s kubectl-machine ~/.krew/bin/kubectl_complete-machine\n',
    platforms: executableArchives().map((archive) => {
      const [os, arch] = platformOf(archive);
      const uri = `${values['base-url'].replace(/\/$/, '')}/${archive}`;
      return { selector: { matchLabels: { os, arch } }, uri, sha256: checksum(archive), bin: name };
    }),
  },
};
writeFileSync(join(out, 'machine.yaml'), stringify(manifest, { lineWidth: 0 }));
console.log(`Wrote the archives, their checksums and machine.yaml to ${values.out}`);
