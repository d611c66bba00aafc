import type { NodeObject } from '../../model/builtin-objects.ts';
import type { Dialect } from '../../model/dialect.ts';
import type { Provenance } from '../../model/node.ts';
import { MINUTE } from '../../model/time.ts';
import { inventory } from './inventory.ts';
import { GROUP, KEYS, NODE_CLAIM, NODE_POOL, type NodeClaim } from './kinds.ts';

export const karpenter: Dialect = {
  name: 'karpenter',
  title: 'Karpenter',
  machineKind: NODE_CLAIM,
  kinds: [NODE_CLAIM, NODE_POOL],
  annotations: /^karpenter\.sh\//,
  traits: {
    steps: ['drain', 'detach', 'infrastructure', 'node', 'finalizers'],
    sharesClusterWithNodes: true,
    recreatesInstances: false,
    needsExactProviderId: true,
    evictsFinishedPods: false,
    nodeDeletionDeletesMachine: true,
    drainStyle: {
      taint: { key: KEYS.disrupted, effect: 'NoSchedule' },
      holdAnnotation: KEYS.doNotDisrupt,
      abandonsAfterMs: MINUTE,
    },
    withoutRemediation:
      'Unless its own NodeRepair feature is on, Karpenter removes it only once its instance is gone or it expires.',
    controllerName: 'Karpenter',
  },
  // It looks at a deleting Node every second, and has no hooks.
  patches: {
    reactsToAnnotations: false,
    holds: [
      {
        against: 'consolidation',
        title: "Karpenter's consolidation",
        on: 'node',
        key: KEYS.doNotDisrupt,
        value: 'true',
        caveat: 'So is drift, but not expiry or node repair',
      },
    ],
  },
  inventory,
  identify: ({ status }: NodeClaim) => ({ providerId: status?.providerID, nodeName: status?.nodeName }),
  provenanceOf,
  nodeFinalizers: [KEYS.finalizer],
};

/** A Node gets its owner and its finalizer when Karpenter registers it. Until then, only its kubelet's flags show. */
function provenanceOf({ metadata, spec }: NodeObject): Provenance | undefined {
  const owner = metadata.ownerReferences?.find(
    ({ kind, apiVersion }) => kind === NODE_CLAIM.kind && apiVersion.startsWith(`${GROUP}/`),
  );
  if (owner) return { evidence: `owner NodeClaim ${owner.name}`, machineName: owner.name, machineUid: owner.uid };
  if (metadata.finalizers?.includes(KEYS.finalizer)) return { evidence: `finalizer ${KEYS.finalizer}` };
  const [isUnregistered, pool] = [
    spec?.taints?.some(({ key }) => key === KEYS.unregistered),
    metadata.labels?.[KEYS.pool],
  ];
  const evidence = isUnregistered ? `taint ${KEYS.unregistered}` : pool && `label ${KEYS.pool}=${pool}`;
  // Only a provider ID leads to its NodeClaim, so until it has one, nobody can tell that there is none.
  return evidence ? { evidence, pool: !spec?.providerID } : undefined;
}
