import { present } from '../../model/collections.ts';
import type { Component, Fault } from '../../model/graph.ts';
import type { InPlaceUpdate, Machine } from '../../model/machine.ts';
import { found, type Name, readNamed } from '../../model/named-reads.ts';
import type { KubeObject } from '../../model/object.ts';
import { fromStatus } from '../../model/observation.ts';
import { DETAIL, type Reader } from '../../model/reader.ts';
import { plainComponent } from '../shared/components.ts';
import { allConditionsOf, type ProviderObject } from './objects.ts';
import type { Related } from './related.ts';

/** HyperShift makes each MachineDeployment from a NodePool, and says there what Cluster API cannot know. */

const NODE_POOL = { group: 'hypershift.openshift.io', kind: 'NodePool' };
export const NODE_POOL_KEY = `${NODE_POOL.group}/nodePool`;
const UPDATE_FAILED_KEY = `${NODE_POOL_KEY}UpgradeInProgressFalse`;

function nodePoolName({ metadata }: KubeObject): Name | undefined {
  const [namespace, name] = metadata.annotations?.[NODE_POOL_KEY]?.split('/') ?? [];
  return name ? { namespace, name } : undefined;
}

export async function readNodePools(reader: Reader, owners: readonly KubeObject[]) {
  const names = present(owners.map(nodePoolName));
  const named = await readNamed<ProviderObject>(reader, NODE_POOL, names, DETAIL);
  return (owner: KubeObject) => {
    const name = nodePoolName(owner);
    const pool = name && found(named(name));
    return pool && toComponent(pool);
  };
}

/** Many of its conditions are False at rest. A failed validation is what stops its controller. */
function toComponent(pool: ProviderObject): Component {
  const conditions = allConditionsOf(pool).filter(({ type, reason }) => reason !== 'AsExpected' && type !== 'Ready');
  const component = plainComponent(pool, { conditions });
  const isInvalid = ({ falseCondition = '' }: Fault) => falseCondition.startsWith('Valid');
  return { ...component, faults: component.faults.map((fault) => ({ ...fault, isVerdict: isInvalid(fault) })) };
}

/** An in-place upgrade leaves every Machine Running. It names the Node that has failed on the MachineSet. */
export function failedUpdateOf({ ref, owner, nodeName }: Machine, { hierarchy }: Related): InPlaceUpdate | undefined {
  const set = owner && found(hierarchy.setNamed({ namespace: ref.namespace, name: owner.name }));
  const message = set?.metadata.annotations?.[UPDATE_FAILED_KEY];
  if (!set || !message?.startsWith(`Node ${nodeName} `)) return undefined;
  const by = `the pod machine-config-daemon-${nodeName}`;
  return { since: plainComponent(set).changedAt, hasFailed: true, reported: fromStatus(ref, { message }), by };
}
