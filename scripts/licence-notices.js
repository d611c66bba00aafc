import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^[^\0].*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;
const LICENCE_FILE = /^(licen[cs]e|copying|notice)/i;

/** The licence of every package that has code in the bundle. */
export function licenceNotices(moduleIds) {
  const folders = new Set(moduleIds.flatMap((id) => PACKAGE_FOLDER.exec(id) ?? []));
  const notices = new Set([...folders].map(noticeOf).sort((a, b) => a.localeCompare(b, 'en')));
  return ['kubectl-machine bundles the packages below.\n', ...notices].join(`\n${'-'.repeat(80)}\n`);
}

function noticeOf(folder) {
  const { name, version, license, licenses, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const licence = license ?? licenses?.map(({ type }) => type).join(' OR ');
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && LICENCE_FILE.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), 'utf8').trim());
  if (!licence && texts.length === 0) throw new Error(`${name} ${version} states no licence, so it cannot be bundled.`);
  const credit = `The package ships no licence file.${author ? ` Its author is ${author.name ?? author}.` : ''}`;
  return `${name} ${version}${licence ? ` (${licence})` : ''}\n\n${texts.join('\n\n') || credit}\n`;
}
