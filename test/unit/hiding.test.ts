import { describe, expect, test } from 'vitest';
import { nodeOf } from '../../src/model/cluster.ts';
import { exitCodeOf } from '../../src/model/report.ts';
import { formatTime, MINUTE, SECOND } from '../../src/model/time.ts';
import { doctor } from '../../src/reconcile/inspect.ts';
import { survey } from '../../src/reconcile/survey.ts';
import { reportJson } from '../../src/ui/json.ts';
import { changed, collections, folders } from './support/every-incident.ts';
import { requestFor } from './support/offline.ts';

/** One fault never hides another. That holds for every recorded incident, and for every case of a check. */

const silentForAMinute = (name: string) => (object, now) => {
  if (object.metadata.name !== name) return object;
  if (object.kind === 'Lease') return { ...object, spec: { ...object.spec, renewTime: formatTime(now - 2 * MINUTE) } };
  if (object.kind !== 'Node') return object;
  const silent = { type: 'Ready', status: 'Unknown', lastTransitionTime: formatTime(now - MINUTE) };
  const conditions = object.status.conditions.map((one) => (one.type === 'Ready' ? silent : one));
  return { ...object, status: { ...object.status, conditions } };
};

const controllersStopped = (forMs: number) => (object, now) => {
  const { kind, metadata, spec } = object;
  if (kind !== 'Lease' || metadata.namespace === 'kube-node-lease' || /cloud|ccm/.test(metadata.name)) return object;
  const renewedAt = Math.min(Date.parse(spec.renewTime), now - forMs - (spec.leaseDurationSeconds ?? 40) * SECOND);
  return { ...object, spec: { ...spec, renewTime: formatTime(renewedAt) } };
};

/** These say that a controller which runs does not act. */
const NEED_A_CONTROLLER = ['lost-watch', 'deletion-stuck', 'controller-silent'];

describe.each(Object.keys(collections))('in all %s', { timeout: 180_000 }, (collection) => {
  const loading = collections[collection]();
  const isAbsent = collection === 'incidents' && folders.length === 0;
  const run = (source, options) => doctor(source, requestFor(options), { preflight: false });

  test.skipIf(isAbsent)('a further young fault never turns exit 3 into 0', async () => {
    const [cleared, tried] = [[], []];
    for (const { title, source, stuckAfterMs } of await loading) {
      if (exitCodeOf(await run(source, { stuckAfterMs }), 'warning') !== 3) continue;
      const { members, findings } = await survey(source, requestFor({ stuckAfterMs }));
      // On a Machine that has a finding, a dead Node is no further fault: it changes the one that was found.
      const others = members.filter(({ machine }) => !findings.some(({ subject }) => subject.name === machine.name));
      const nodes = others.flatMap(({ cluster, machine }) => nodeOf(cluster, machine) ?? []);
      const faults = [
        ...nodes.filter(({ ready }) => ready === 'True').map(({ name }) => ({ name, fault: silentForAMinute(name) })),
        { name: 'controllers', fault: controllersStopped(5 * SECOND) },
      ];
      for (const { name, fault } of faults.slice(-8)) {
        const code = exitCodeOf(await run(changed(source, fault), { stuckAfterMs }), 'warning');
        (code === 3 ? tried : cleared).push(`${title}: ${name}`);
      }
    }
    expect(cleared).toEqual([]);
    expect(tried.length).toBeGreaterThan(100);
  });

  test.skipIf(isAbsent)('stopping the controllers takes no true finding away from --only', async () => {
    const lost = [];
    let behindAController = 0;
    for (const { title, source, stuckAfterMs } of await loading) {
      const { findings } = await survey(source, requestFor({ stuckAfterMs }));
      const stopped = changed(source, controllersStopped(20 * MINUTE));
      for (const check of new Set(findings.map((one) => one.check).filter((one) => !NEED_A_CONTROLLER.includes(one)))) {
        const left = (await run(stopped, { stuckAfterMs, checks: [check] })).findings;
        const ids = left.flatMap((one) => one.standsFor ?? one).map(({ id }) => id);
        lost.push(
          ...findings.filter((one) => one.check === check && !ids.includes(one.id)).map(({ id }) => `${title}: ${id}`),
        );
        if (left.some(({ causedBy }) => causedBy?.check === 'controller-down')) behindAController++;
      }
    }
    expect(lost).toEqual([]);
    expect(behindAController).toBeGreaterThan(2);
  });

  test.skipIf(isAbsent)('a selector that excludes nothing changes nothing', async () => {
    for (const { title, source, stuckAfterMs } of await loading) {
      const outcome = async (labels?: string) => {
        const { findings, waits, summary } = reportJson(await run(source, { stuckAfterMs, labels }));
        return { findings, waits, summary };
      };
      expect(await outcome('!unused'), title).toEqual(await outcome());
    }
  });
});
