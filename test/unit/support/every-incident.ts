import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDuration } from '../../../src/model/time.ts';
import { survey } from '../../../src/reconcile/survey.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { fleetOf } from '../../cases/case.ts';
import { CASES } from '../../cases/index.ts';
import { sharedPath } from '../../shared-folder.ts';
import { requestFor, sourceOf } from './offline.ts';

const foldersIn = (parent?: string) => (parent ? readdirSync(parent).map((name) => join(parent, name)) : []);
export const folders = [sharedPath('captures'), sharedPath('incidents'), ...foldersIn(sharedPath('cases'))]
  .flatMap((parent) => (parent?.endsWith('.md') ? [] : foldersIn(parent)))
  .filter((folder) => existsSync(join(folder, 'expected.json')));

async function fromFolder(folder: string) {
  const { args = [] } = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));
  const stuckAfterMs = args.includes('--stuck-after')
    ? parseDuration(args[args.indexOf('--stuck-after') + 1])
    : undefined;
  const source = await openSnapshot(folder, process.stdin);
  // A cluster without a Machine API has nothing to diagnose.
  const hasMachineApi = await survey(source, requestFor()).then(Boolean, () => false);
  return hasMachineApi ? [{ title: folder, source, stuckAfterMs }] : [];
}

export const collections = {
  incidents: async () => (await Promise.all(folders.map(fromFolder))).flat(),
  cases: async () =>
    CASES.filter(({ fires }) => fires).map((one) => ({
      title: one.title,
      source: sourceOf(fleetOf(one, one.apis.at(-1))),
      stuckAfterMs: undefined,
    })),
};

/** The same source, with each object passed through `change`. */
export function changed(source, change: (object, now: number) => object) {
  const wrap = (reader) =>
    new Proxy(reader, {
      get: (_, key) =>
        key === 'list'
          ? async (query) => {
              const read = await reader.list(query);
              return read.read ? { ...read, value: read.value.map((object) => change(object, reader.now())) } : read;
            }
          : (reader[key]?.bind?.(reader) ?? reader[key]),
    });
  const workload = async (access) => {
    const read = await source.workload(access);
    return read.read ? { ...read, value: wrap(read.value) } : read;
  };
  return { ...source, management: wrap(source.management), workload };
}
