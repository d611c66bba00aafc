import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadTarget } from '../../../src/kube/kubeconfig.ts';

const folder = mkdtempSync(join(tmpdir(), 'kubeconfigs-'));
afterAll(() => rmSync(folder, { recursive: true }));

const CLEAN = `current-context: köln
clusters:
- name: a
  cluster:
    server: https://example.com:6443
contexts:
- name: köln
  context: {cluster: a, user: a}
users:
- name: a
  user:
    token: secret
`;

function load(content: string | Buffer) {
  const kubeconfig = join(folder, 'config');
  writeFileSync(kubeconfig, content);
  return loadTarget({ kubeconfig }, {});
}

const utf16 = (text: string) => Buffer.from(text.replaceAll('\n', '\r\n'), 'utf16le');

test.each<[string, string | Buffer]>([
  ['with CRLF and a byte order mark', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['with CR alone', CLEAN.replaceAll('\n', '\r')],
  ["in PowerShell's UTF-16", utf16(`\ufeff${CLEAN}`)],
  ['in big-endian UTF-16', utf16(`\ufeff${CLEAN}`).swap16()],
  ['as JSON', JSON.stringify(parse(CLEAN), null, '\t')],
])('a kubeconfig reads the same %s', (_, content) => {
  expect(load(content)).toMatchObject({
    context: 'köln',
    server: 'https://example.com:6443',
    user: { token: 'secret' },
  });
});

test.each<[string, string | Buffer, RegExp]>([
  ['UTF-16 without a byte order mark', utf16(CLEAN), /config is .*UTF-16 without a byte order mark/],
  ['base64, as a Secret holds it', Buffer.from(CLEAN).toString('base64'), /config is not a kubeconfig: it is base64/],
  [
    'a tab for indentation',
    CLEAN.replace('    token', '\ttoken'),
    /not valid YAML at line 12: it is indented with a tab/,
  ],
])('a kubeconfig saved as %s is refused with its cause', (_, content, message) => {
  expect(() => load(content)).toThrow(message);
});
