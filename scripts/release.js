// Writes release/: the archive, its checksum, and a krew manifest that points at where the archive will be published.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';

const { values } = parseArgs({
  options: { 'base-url': { type: 'string' }, out: { type: 'string', default: 'release' } },
});
if (!URL.canParse(values['base-url'] ?? '')) {
  console.error(
    'Usage: npm run release -- --base-url URL [--out FOLDER]\nURL is the folder in which the archive will be published.',
  );
  process.exit(2);
}

const root = resolve(import.meta.dirname, '..');
const out = resolve(values.out);
const { name, version, description } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
mkdirSync(out, { recursive: true });
// `npm pack` builds first, and gives every file the same time and owner, so one commit always gives one checksum.
execFileSync('npm', ['pack', '--silent', '--pack-destination', out], {
  cwd: root,
  stdio: ['ignore', 'ignore', 'inherit'],
});

const archive = `${name}-v${version}.tar.gz`;
renameSync(join(out, `${name}-${version}.tgz`), join(out, archive));
const sha256 = createHash('sha256')
  .update(readFileSync(join(out, archive)))
  .digest('hex');
writeFileSync(join(out, `${archive}.sha256`), `${sha256}  ${archive}\n`);

const manifest = {
  apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
  kind: 'Plugin',
  metadata: { name: 'machine' },
  spec: {
    version: `v${version}`,
    shortDescription: 'Diagnose, repair and safely delete Machines',
    description: `${description}.\n`,
    caveats: [
      'This plugin needs Node.js 20.19 or later on your PATH.',
      'For shell completion, link bin/kubectl_complete-machine.js from its folder',
      'in ~/.krew/store into your PATH as kubectl_complete-machine.\n',
    ].join('\n'),
    platforms: [
      {
        selector: { matchExpressions: [{ key: 'os', operator: 'In', values: ['darwin', 'linux'] }] },
        uri: `${values['base-url'].replace(/\/$/, '')}/${archive}`,
        sha256,
        files: [{ from: 'package/*', to: '.' }],
        bin: 'bin/kubectl-machine.js',
      },
    ],
  },
};
writeFileSync(join(out, 'machine.yaml'), stringify(manifest, { lineWidth: 0 }));
console.log(`Wrote ${archive}, its checksum and machine.yaml to ${values.out}`);
