import { expect, test } from 'vitest';
import { proxyFromEnvironment } from '../../../src/kube/proxy.ts';

test.each([
  ['https://api.example.com', '', true],
  ['https://api.example.com', 'example.com', false],
  ['https://api.example.com', '.example.com', false],
  ['https://example.com', '.example.com', true],
  ['https://notexample.com', 'example.com', true],
  ['https://api.example.com', 'a, *.EXAMPLE.com', false],
  ['https://api.example.com:6443', 'api.example.com:443', true],
  ['https://api.example.com', 'api.example.com:443', false],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://192.0.2.7', '198.51.100.0/24,nonsense/99', true],
  ['https://[2001:db8::1]', '2001:db8::/32', false],
  ['https://api.example.com', '*', false],
  ['https://127.0.0.1', '', false],
  ['https://localhost', '', false],
  ['http://api.example.com', '', false],
])('%s with NO_PROXY=%s goes through the proxy: %s', (server, exemptions, isProxied) => {
  const proxy = proxyFromEnvironment(new URL(server), { https_proxy: 'proxy.example.com:3128', NO_PROXY: exemptions });
  expect(proxy).toBe(isProxied ? 'http://proxy.example.com:3128' : undefined);
});
