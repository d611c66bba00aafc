import { expect, test } from 'vitest';
import { resourceName } from '../../src/model/kinds.ts';
import { FORECAST } from '../../src/plan/preflight/item.ts';
import { preflight } from '../../src/plan/preflight/preflight.ts';
import { survey } from '../../src/reconcile/survey.ts';
import { pod, volume } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import type { Raw } from '../builders/object.ts';
import { fleetOf } from '../cases/case.ts';
import { CASES } from '../cases/index.ts';
import { requestFor, sourceOf } from './support/offline.ts';

/** The roles of the first release do not grant these, so a preflight only says that they were not checked. */
const NOT_GRANTED = ['csinodes.storage.k8s.io', 'replicasets.apps', 'persistentvolumeclaims'];

function without(source: Raw, forbidden: string | undefined, asked = new Set<string>()) {
  const refusing = (reader: Raw) =>
    new Proxy(reader, {
      get: (target, key) =>
        key === 'list'
          ? async (query: Raw) => {
              const resource = resourceName(query.kind);
              asked.add(resource);
              const refusal = { read: false, cause: 'forbidden', reason: `forbidden: needs list on ${resource}` };
              return resource === forbidden ? refusal : target.list(query);
            }
          : (target[key]?.bind?.(target) ?? target[key]),
    });
  const workload = async (access: Raw) => {
    const reader = await source.workload(access);
    return reader.read ? { ...reader, value: refusing(reader.value) } : reader;
  };
  return { ...source, management: refusing(source.management), workload };
}

async function verdictsIn(source: Raw) {
  const seen = await survey(source, requestFor(), { focus: 'all' }).catch(() => undefined);
  const live = (seen?.members ?? []).filter(({ machine }) => !machine.deletion);
  return new Map(
    live.flatMap(({ cluster, machine }) =>
      (['drain', 'delete'] as const).map((intent) => [
        `${intent} ${machine.name}`,
        preflight(cluster, machine, { ...FORECAST, intent }).items.find(({ verdict }) => verdict === 'stop')?.text,
      ]),
    ),
  );
}

/** Each refusal that a forbidden read turns into a pass. */
async function lostRefusals(source: Raw) {
  const asked = new Set<string>();
  const refusals = [...(await verdictsIn(without(source, undefined, asked)))].filter(([, why]) => why);
  const lost: string[] = [];
  for (const resource of refusals.length > 0 ? [...asked].filter((one) => !NOT_GRANTED.includes(one)) : []) {
    const verdicts = await verdictsIn(without(source, resource));
    for (const [command, why] of refusals) {
      if (verdicts.has(command) && !verdicts.get(command)) lost.push(`${command} without ${resource}: ${why}`);
    }
  }
  return lost;
}

test('no forbidden read turns a refusal into a pass, in any case of a check', { timeout: 180_000 }, async () => {
  const lost: string[] = [];
  for (const [index, one] of CASES.entries()) {
    const api = one.apis[index % one.apis.length];
    lost.push(...(await lostRefusals(sourceOf(fleetOf(one, api)))).map((text) => `${api}, ${one.title}: ${text}`));
  }
  expect(lost).toEqual([]);
});

test('a drain that may not read NodePools is refused, since they may remove an empty Node', async () => {
  const fleet = new Fleet('karpenter');
  fleet.machine('m');
  const here = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['m-node'] }] };
  const spec = { local: {}, nodeAffinity: { required: { nodeSelectorTerms: [here] } } };
  fleet.add(pod('db', 'm-node', { claim: 'data' }), volume('pv', 'data', { spec }));
  const verdicts = await verdictsIn(without(sourceOf(fleet), 'nodepools.karpenter.sh'));
  expect(verdicts.get('drain m')).toContain('needs list on nodepools.karpenter.sh');
});
