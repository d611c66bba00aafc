import { describe, expect, test } from 'vitest';
import { ALL, Fleet } from '../../builders/fleet.ts';
import { KARPENTER } from '../../builders/karpenter.ts';
import { ago } from '../../builders/object.ts';
import { diagnose } from '../support/offline.ts';

/** Another Machine API, whose cluster also has dead and deleting Nodes of Karpenter's. */
function mixed(api, { showsNodeClaims }) {
  const [fleet, theirs] = [new Fleet(api), new Fleet('karpenter')];
  theirs.change('NodeClaim', 'cp-0', null);
  theirs.change('Node', 'cp-0-node', null);
  theirs.change('Lease', 'cp-0-node', null);
  theirs.machine('dead', { node: { ready: 'Unknown' } });
  theirs.machine('leaving', { deleting: 'drain', node: { ready: 'Unknown' } });
  theirs.machine('booting', {
    stage: 'provisioned',
    node: { ready: false, labels: { [KARPENTER.poolLabel]: 'general' } },
  });
  theirs.orphan('left', { deleted: ago('1h') });
  fleet.add(...theirs.workload.filter(({ apiVersion }) => showsNodeClaims || !apiVersion.startsWith('karpenter.')));
  return fleet;
}

describe.each(ALL)('beside %s', (api) => {
  test.each([true, false])(
    "none of Karpenter's Nodes or finalizers is offered up (NodeClaims shown: %s)",
    async (showsNodeClaims) => {
      const fleet = mixed(api, { showsNodeClaims });
      for (const dialect of [undefined, fleet.api.dialect]) {
        const { findings } = await diagnose(fleet, { dialect });
        expect(findings.flatMap(({ actions }) => actions.map(({ description }) => description))).toEqual([]);
      }
    },
  );
});

test('each API reports on its own Nodes, once', async () => {
  const fleet = mixed('openshift', { showsNodeClaims: true });
  fleet.orphan('theirs');
  const { findings } = await diagnose(fleet);
  const about = (name: string) => findings.filter(({ subject }) => subject.name === name).map(({ cluster }) => cluster);
  expect([about('theirs'), about('dead'), about('dead-node')]).toEqual([[fleet.id], ['karpenter'], []]);
});

test.each(['dead', 'nodeclaim/dead', 'nodeclaims.karpenter.sh/dead', 'node/dead-node', 'nodepool/general'])(
  '%s is an argument, whatever the namespace',
  async (name) => {
    const selection = { names: [name], allNamespaces: false, namespace: 'openshift-machine-api' };
    const { findings } = await diagnose(mixed('openshift', { showsNodeClaims: true }), selection);
    expect(findings.map(({ check, subject }) => `${check} ${subject.kind} ${subject.name}`)).toContain(
      'node-not-ready NodeClaim dead',
    );
  },
);
