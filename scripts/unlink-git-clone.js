// To prepare a git URL, `npm install -g` runs a second install in a temporary clone, and that one inherits the -g. It
// leaves a link to the clone where the package belongs, so npm unpacks into the clone, and then removes it.
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const {
  npm_config_global_prefix: prefix = '',
  npm_package_name: name = '',
  _PACOTE_NO_PREPARE_: isSecondInstall,
} = process.env;
const clone = realpathSync(fileURLToPath(new URL('..', import.meta.url)));
const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
const isLinkToClone =
  existsSync(installed) && lstatSync(installed).isSymbolicLink() && realpathSync(installed) === clone;

// The second install still needs its link. npm runs `prepare` once more afterwards, to pack.
if (basename(clone).startsWith('git-clone') && isLinkToClone && !isSecondInstall) {
  unlinkSync(installed);
  mkdirSync(installed);
}
