import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasStruck } from '../../../src/analysis/cron.ts';
import { HOUR, MINUTE } from '../../../src/model/time.ts';
import { SEED } from '../../seed.ts';

const THURSDAY_NOON = Date.parse('2026-01-15T12:00:00Z');

test.each([
  ['0 9 * * mon-fri', 8, true],
  ['0 9 * * mon-fri', 3, false],
  ['0 9 * * 0,6', 48, false],
  ['0 */5 * * *', 2.5, true],
  ['0 9 1 * THU', 8, true],
  ['0 9 1 * *', 8, false],
  ['@daily', 13, true],
  ['0 9 * feb *', 300, false],
  ['0 25 * * *', 8, undefined],
  ['0 9 * * someday', 8, undefined],
  ['0 9 * *', 8, undefined],
])('"%s" within %d hours before a Thursday noon: %s', (schedule, hours, expected) => {
  expect(hasStruck(schedule, hours * HOUR, THURSDAY_NOON)).toBe(expected);
});

test('a daily window is open for exactly its duration', () => {
  const property = fc.property(fc.nat(23), fc.nat(59), fc.nat(1439), fc.nat(1439), (hour, minute, duration, since) => {
    const now = Date.UTC(2026, 0, 15, hour, minute + since);
    expect(hasStruck(`${minute} ${hour} * * *`, duration * MINUTE, now)).toBe(since < duration);
  });
  fc.assert(property, { seed: SEED });
});
