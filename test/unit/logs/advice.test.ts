import { expect, test } from 'vitest';
import { adviceFor } from '../../../src/analysis/logs/advice.ts';
import { withLogs } from '../../../src/diagnosis/with-logs.ts';

test.each([
  ['Get "https://example.com/quota/authentication": 401', /^Renew/],
  ['authentication failed for user admin', /^Renew/],
  ['secret "cloud-credentials" not found', /^Create the object/],
  ['resourcequotas is forbidden', /^Grant/],
  [`nodes "n" is forbidden: ValidatingAdmissionPolicy 'quota' with binding 'b' denied request: no`, /^Meet the rule/],
  ['admission webhook "a.example.com" denied the request: forbidden image', /^Meet the rule/],
  ['{"code": "QuotaExceeded"}', /^Raise the quota/],
])('the advice for %s follows from the failure, and not from a name', (line, advice) => {
  expect(adviceFor(line)).toMatch(advice);
});

test.each([
  'Get "https://127.0.0.1/configmaps/extension-apiserver-authentication": EOF',
  'failed to get the quota: dial tcp 192.0.2.1:443: connect: connection refused',
  'failed to check credentials: context deadline exceeded',
  'unknown flag: --rate-limit',
  'open /etc/credentials/region: is a directory',
])('there is no advice for %s', (line) => {
  expect(adviceFor(line)).toBeUndefined();
});

test('a log is said to show no failure only where none of its lines is quoted', () => {
  const log = { side: 'console', name: 'web-1' };
  const adviceWith = (...excerpts) => {
    const logs: any = { excerpts, searched: [{ role: 'console', log, lines: 9 }] };
    return withLogs({ onceRead: { console: '' } } as any, logs, {} as any, {} as any).advice;
  };
  expect(adviceWith()).toBe('The log shows no failure.');
  expect(adviceWith({ log, message: 'error: node "web-1" not found', isFailure: false })).toBe(
    'Start from what the log says.',
  );
});
