import { execFileSync } from 'node:child_process';
import { readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { pack } from 'tar-stream';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { OperatorError } from '../../../src/model/errors.ts';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { budget, pod } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import { ago, NOW } from '../../builders/object.ts';
import { CASES } from '../../cases/index.ts';
import { SEED } from '../../seed.ts';
import { requestFor } from '../support/offline.ts';
import { checksIn, folderOf, read } from './support.ts';

const readFile = (content: string | Buffer, name = 'dump.yaml') => read(join(folderOf({ [name]: content }), name));

const fleet = new Fleet('openshift');
fleet.machine('m', { deleting: 'drain' });
fleet.add(pod('web', 'm-node'), budget('web'), pod('leaving', 'cp-0-node', { deleted: ago('-1h') }));
fleet.orphan('o');
const objects = fleet.management;
const EXPECTED = ['drain-blocked m', 'orphan-node o'];
const list = { apiVersion: 'v1', items: objects, kind: 'List' };
const [json, yaml] = [JSON.stringify(list, null, 4), stringify(list, { aliasDuplicateObjects: false })];
const documents = objects.map((object) => stringify(object)).join('---\n');
const utf16 = (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');

describe('a dump reads the same', () => {
  test.each<[string, string | Buffer]>([
    ['as a JSON List', json],
    ['as a YAML List', yaml],
    ['as many YAML documents, some empty', `---\n# saved by hand\n---\n${documents}\n---\n`],
    ['as a JSON array', JSON.stringify(objects)],
    ['as JSON values in a row', objects.map((object) => JSON.stringify(object)).join('\n')],
    ['as JSON documents between dashes', objects.map((object) => JSON.stringify(object, null, 2)).join('\n---\n')],
    [
      'as the typed Lists of the API',
      JSON.stringify(
        objects.map(({ apiVersion, kind, ...item }) => ({ apiVersion, kind: `${kind}List`, items: [item] })),
      ),
    ],
    ['with CRLF and a BOM', `\ufeff${yaml.replaceAll('\n', '\r\n')}`],
    ["in PowerShell's UTF-16", utf16(json)],
    ['in big-endian UTF-16', utf16(yaml).swap16()],
    ['gzipped', gzipSync(json)],
    ["behind kubectl's warning", `Warning: v1beta1 is deprecated\n${json}`],
    [
      'with kinds that we do not know',
      `${documents}---\napiVersion: a.io/v1\nkind: Odd\nmetadata: {name: x}\nstatus: {conditions: 7}\n---\napiVersion: v1\nkind: Config\n`,
    ],
    ['with every object twice', `${documents}---\n${documents}`],
    ['with an unquoted label value', documents.replace('app: web', 'app: web\n    version: 1.30')],
  ])('%s', async (_, content) => {
    expect(checksIn(await readFile(content))).toEqual(EXPECTED);
    expect(checksIn(await read('-', content))).toEqual(EXPECTED);
  });

  test('as a must-gather, and as its archive', async () => {
    const pathOf = ({ kind, metadata: { namespace, name } }) =>
      `${namespace ? `namespaces/${namespace}` : 'cluster-scoped-resources'}/group/${kind.toLowerCase()}s/${name}.yaml`;
    const folder = folderOf({
      ...Object.fromEntries(
        objects.map((object) => [`must-gather.local.1/image-sha256-ab/${pathOf(object)}`, `---\n${stringify(object)}`]),
      ),
      'must-gather.local.1/image-sha256-ab/etcd_info/endpoint_status.json': '[{"cut',
      'must-gather.local.1/image-sha256-ab/namespaces/a/pods/b/logs/current.log': '{',
      'must-gather.local.1/._timestamp.yaml': '\x00\x05',
    });
    execFileSync('tar', ['-czf', `${folder}.tar.gz`, '-C', folder, '.']);
    for (const path of [folder, `${folder}.tar.gz`]) expect(checksIn(await read(path))).toEqual(EXPECTED);
  });
});

test('quoted numbers are numbers', async () => {
  const { findings } = await readFile(json.replace(/: (\d+)(,?)$/gm, ': "$1"$2'));
  expect(findings).toEqual((await readFile(json)).findings);
});

test('in a dump, now is the newest past time, and a kind that does not appear is a blind spot', async () => {
  const { takenAt, blindSpots } = await readFile(yaml);
  expect(takenAt).toBe(Date.parse(ago('2s')));
  expect(blindSpots.map(({ resource }) => resource)).toEqual([
    'certificatesigningrequests.certificates.k8s.io',
    'volumeattachments.storage.k8s.io',
  ]);
});

test('the folder of clusterctl move gives what the management cluster alone proves', async () => {
  const moved = new Fleet('v1beta1');
  moved.machine('m', { deleting: 'pre-drain-hooks', preDrainHooks: { a: 'b' } });
  moved.machine('young', { created: ago('1s') });
  const report = await read(
    folderOf(
      Object.fromEntries(
        moved.management.map((object) => [
          `${object.kind}_default_${object.metadata.name}.yaml`,
          JSON.stringify(object),
        ]),
      ),
    ),
  );
  expect(checksIn(report)).toEqual(['hook-pending m']);
  expect(report.blindSpots).toContainEqual({
    cluster: 'default/shop',
    resource: 'nodes',
    reason: 'not in the snapshot',
  });
});

test('a snapshot that lost the folder of a complete source has a blind spot, not missing Nodes', async () => {
  const sources = { management: { complete: true }, 'clusters/default/shop': { complete: true } };
  const report = await read(
    folderOf({
      'snapshot.json': JSON.stringify({ format: 1, takenAt: NOW, sources }),
      'management/a.json': JSON.stringify(new Fleet('v1beta2').management),
    }),
  );
  expect([report.findings, report.blindSpots.length]).toEqual([[], 1]);
});

async function archiveOf(header: object, content = '{}') {
  const archive = pack();
  archive.entry({ name: 'a.json', ...header }, content);
  archive.finalize();
  return buffer(archive);
}

describe('bad input is refused, with its name and position', () => {
  const laughs = Array.from(
    { length: 12 },
    (_, level) =>
      `l${level}: &l${level} [${Array(9)
        .fill(level ? `*l${level - 1}` : 'x')
        .join()}]`,
  ).join('\n');
  test.each<[string, string | Buffer, RegExp]>([
    ['cut JSON', json.slice(0, 2000), /dump.yaml, line \d+, column \d+: the JSON ends too early/],
    ['a stray comma', '{\n  "a": 1,\n}', /line 3, column 1/],
    [
      'a cut YAML List, which is still valid YAML',
      yaml.slice(0, yaml.indexOf('\n', 2000)),
      /dump.yaml.*ends too early/,
    ],
    ['a tab in YAML', 'a:\n\tb: 1', /dump.yaml, line 2, column 1/],
    [
      'a field of the wrong type',
      documents.replace('finalizers:\n    - ', 'finalizers: '),
      /document 1 \(Machine\): metadata.finalizers/,
    ],
    ['a code fence', `\`\`\`yaml\n${yaml}\`\`\`\n`, /line 1, column 1: it has a Markdown code fence/],
    [
      'a no-break space',
      yaml.replace('apiVersion: ', 'apiVersion:\u00a0'),
      /line 1, column 1: it has a no-break space/,
    ],
    [
      'a mistyped kind',
      yaml.replace('kind: Machine', 'kind: machine'),
      /item 1: kind "machine" must be written Machine/,
    ],
    ['a table', 'NAME   PHASE\nm      Running\n', /no Kubernetes objects/],
    ['nothing', '', /no Kubernetes objects/],
    ['cut gzip', gzipSync(json).subarray(0, 200), /Cannot read .*dump.yaml: unexpected end/],
    ['a cut zip', 'PK\x03\x04', /Cannot read .*dump.yaml: .*truncated/],
    ['xz', Buffer.from('fd377a585a000004e6d6b446', 'hex'), /packed with xz; unpack it first/],
    ['bzip2', 'BZh91AY&SY', /packed with bzip2/],
    ['zstd', Buffer.from('28b52ffd0458', 'hex'), /packed with zstd/],
    ['UTF-16 without a byte order mark', Buffer.from(json, 'utf16le'), /dump.yaml is .*without a byte order mark/],
    ['deep JSON', '['.repeat(50_000) + ']'.repeat(50_000), /deeper than the limit of 100/],
    ['deep YAML', `a: ${'['.repeat(50_000)}`, /deeper than the limit of 100/],
    ['an alias bomb', laughs, /aliases that add more than the limit/],
    ['an alias that contains itself', 'a: &a [*a]', /deeper than the limit/],
  ])('%s', async (_, content, message) => {
    await expect(readFile(content)).rejects.toMatchObject({
      name: 'OperatorError',
      exitCode: 1,
      message: expect.stringMatching(message),
    });
  });

  test('a file past the limit, before it is read', async () => {
    const folder = folderOf({ 'huge.json': '' });
    truncateSync(join(folder, 'huge.json'), 501 * 2 ** 20);
    for (const path of [folder, join(folder, 'huge.json')]) {
      await expect(read(path)).rejects.toThrow(/huge.json is larger than the limit of 500 MiB/);
    }
  });

  test('an archive that announces more than the limit', async () => {
    const header = (await archiveOf({ name: 'huge.log' })).subarray(0, 512);
    header.write('77777777777', 124);
    header.fill(' ', 148, 156).write(
      `${header
        .reduce((sum, byte) => sum + byte, 0)
        .toString(8)
        .padStart(6, '0')}\0`,
      148,
    );
    await expect(readFile(gzipSync(header), 'a.tar.gz')).rejects.toThrow(/more than the limit of 4096 MiB/);
  });

  test.each(['../escaped.json', '/escaped.json', 'a/../../escaped.json'])(
    'an archive entry named %s, and nothing is written',
    async (name) => {
      const folder = folderOf({ 'in/a.tar.gz': gzipSync(await archiveOf({ name })) });
      await expect(read(join(folder, 'in', 'a.tar.gz'))).rejects.toThrow(/outside its own folder/);
      expect(readdirSync(folder, { recursive: true })).toEqual(['in', 'in/a.tar.gz']);
    },
  );

  test('a cut archive', async () => {
    await expect(readFile((await archiveOf({}, json)).subarray(0, 3000), 'a.tar')).rejects.toThrow(
      /Cannot read .*a.tar/,
    );
  });

  test('a later format', async () => {
    await expect(read(folderOf({ 'snapshot.json': '{"format":2}' }))).rejects.toThrow(
      /format 2, and this version reads format 1/,
    );
  });
});

test('whatever one field is changed to, the answer is a report or a clear error', async () => {
  const pathsOf = (value, path = []) =>
    value && typeof value === 'object'
      ? Object.entries(value).flatMap(([key, child]) => [[...path, key], ...pathsOf(child, [...path, key])])
      : [];
  const strange = fc.constantFrom(null, undefined, 7, '', 'text', true, [], {}, [null], [7], [{}], [[]]);
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...CASES),
      fc.nat(),
      fc.nat(),
      strange,
      async (one, apiIndex, pathIndex, value) => {
        const built = new Fleet(one.apis[apiIndex % one.apis.length]);
        one.build(built);
        const all = structuredClone([...new Set([...built.management, ...built.workload])]);
        const paths = pathsOf(all);
        const path = paths[pathIndex % paths.length];
        path.slice(0, -1).reduce((parent, key) => parent[key], all)[path.at(-1)] = value;
        const outcome = await openSnapshot('-', Readable.from([Buffer.from(JSON.stringify(all))]))
          .then((source) => doctor(source, requestFor(), { preflight: true }))
          .catch((error) => error);
        expect(outcome instanceof OperatorError || 'findings' in outcome, `${path.join('.')}: ${outcome.stack}`).toBe(
          true,
        );
      },
    ),
    { seed: SEED, numRuns: Number(process.env.FUZZ_RUNS ?? 1500) },
  );
}, 120_000);
