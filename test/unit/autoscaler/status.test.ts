import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseAutoscalerStatus } from '../../../src/sources/autoscaler-status.ts';
import { trim, trimChecked } from '../../../src/sources/trim.ts';
import { statusMap, statusText } from '../../builders/autoscaler.ts';
import { deployment } from '../../builders/builtin.ts';
import { ago, namespaced, type Raw } from '../../builders/object.ts';
import { SEED } from '../../seed.ts';

const group = fc.record({
  name: fc.stringMatching(/^[a-z][\w./:-]{0,60}[a-z]$/),
  ready: fc.nat(500),
  target: fc.nat(500),
  min: fc.nat(9),
  max: fc.nat(999),
  longUnregistered: fc.nat(9),
  candidates: fc.nat(3),
  health: fc.constantFrom('Healthy', 'Unhealthy'),
  scaleUp: fc.constantFrom('NoActivity', 'InProgress', 'Backoff'),
  since: fc.nat(9999).map((minutes) => ago(`${minutes}m`)),
});

test('both formats give back the groups that were written, also with Windows line ends and from a snapshot', () => {
  fc.assert(
    fc.property(
      fc.array(group, { maxLength: 4 }),
      fc.boolean(),
      fc.constantFrom('\n', '\r\n'),
      (groups, asText, end) => {
        const status = parseAutoscalerStatus(statusText(groups, { asText }).replaceAll('\n', end));
        expect(status.time).toBe(ago('5s'));
        const read = status.nodeGroups.map(({ name, health, scaleUp, scaleDown }) => ({
          name,
          ready: health.nodeCounts.registered.ready,
          target: health.cloudProviderTarget,
          min: health.minSize,
          max: health.maxSize,
          longUnregistered: health.nodeCounts.longUnregistered,
          candidates: scaleDown.candidates ?? 0,
          health: health.status,
          scaleUp: scaleUp.status,
          since: scaleUp.lastTransitionTime,
        }));
        expect(read).toEqual(groups);
        expect(parseAutoscalerStatus(JSON.parse(JSON.stringify(status)))).toEqual(status);
      },
    ),
    { seed: SEED },
  );
});

test('a status that is cut anywhere does not make the ConfigMap malformed', () => {
  fc.assert(
    fc.property(group, fc.boolean(), fc.nat(1500), (one, asText, length) => {
      const map = { ...statusMap([]), data: { status: statusText([one], { asText }).slice(0, length) } };
      expect(trimChecked(map, 'v1', 'ConfigMap').mismatch).toBeUndefined();
    }),
    { seed: SEED },
  );
});

test.each([false, true])('an autoscaler that has only started says so (as text: %s)', (asText) => {
  const status = parseAutoscalerStatus(statusText([], { asText, initializing: true }));
  expect(status).toEqual({ time: ago('5s'), autoscalerStatus: 'Initializing' });
});

test('an autoscaler whose scale-down is off leaves the times of that out', () => {
  const neverProbed = (yaml: string) => parseAutoscalerStatus(yaml).clusterWide.scaleDown.neverProbed;
  const usual = statusText([]);
  expect(neverProbed(usual)).toBeUndefined();
  expect(neverProbed(usual.replace(/(status: NoCandidates\n).*\n.*\n/, '$1'))).toBe(true);
});

test('a time in another zone is the same moment', () => {
  const { time } = parseAutoscalerStatus('time: 2026-01-15 17:30:00.5 +0530 IST\nautoscalerStatus: Running\n');
  expect(time).toBe('2026-01-15T12:00:00Z');
});

test.each(['password: hunter2', 'message: hunter2', '{{ hunter2', 'clusterWide: [hunter2'])(
  'nothing is kept of another ConfigMap: %s',
  (status) => {
    const map = namespaced('v1', 'ConfigMap', 'app', { data: { status, other: 'hunter2' } });
    expect(JSON.stringify(trim(map, 'v1', 'ConfigMap'))).not.toContain('hunter2');
  },
);

test("of the autoscaler's arguments, only those that decide a scale-down are kept", () => {
  const args = ['--token=hunter2', '--scale-down-unneeded-time', '3m', '--skip-nodes-with-local-storage=false'];
  const built = deployment('cluster-autoscaler', { podSpec: { containers: [{ args }] } });
  const kept: Raw = trim(built, 'apps/v1', 'Deployment');
  expect(kept.spec.template.spec.containers[0].args).toEqual(['--scale-down-unneeded-time=3m', args[3]]);
});
