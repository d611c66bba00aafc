import { execFileSync } from 'node:child_process';
import { devNull } from 'node:os';
import { expect, test } from 'vitest';
import { requestedNode } from '../../../src/sources/certificate-request.ts';

function requestFor(subject: string, ...more: string[]) {
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', devNull];
  return execFileSync('openssl', ['req', '-subj', subject, ...key, ...more], { stdio: 'pipe' }).toString('base64');
}

test("a kubelet's request names its Node, also once a snapshot has kept only that", () => {
  const name = requestedNode(requestFor('/O=system:nodes/CN=system:node:vm-1'));
  expect([name, requestedNode(name)]).toEqual(['system:node:vm-1', 'system:node:vm-1']);
});

test('only the common name counts', () => {
  expect(requestedNode(requestFor('/OU=system:node:decoy/CN=system:node:vm-1'))).toBe('system:node:vm-1');
  expect(requestedNode(requestFor('/OU=system:node:decoy/CN=alice'))).toBeUndefined();
});

test.each([undefined, null, '', 'UkVEQUNURUQ=', '***HIDDEN***', 7])('%j names none', (request) => {
  expect(requestedNode(request)).toBeUndefined();
});
