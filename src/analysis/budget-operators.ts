import type { Budget, Pod } from '../model/builtin-objects.ts';
import type { Actor } from '../model/finding.ts';
import { groupOf, type KubeObject } from '../model/object.ts';
import { demandedPairs } from '../model/selector.ts';

/**
 * An operator that refuses a pod's eviction on purpose, with a closed budget or with a webhook, and lets the pod go once
 * its data or role is safe elsewhere.
 */
export interface BudgetOperator {
  readonly name: string;
  /** Who can act when the wait does not end, if not the application's owner. */
  readonly actor?: Actor;
  /** Completes "It holds the pod until". */
  readonly until: string;
  /** It starts on `spec.unschedulable`. A taint, which is all that some controllers set, may mean nothing to it. */
  readonly needsCordon?: boolean;
  /** For when the wait does not end. */
  readonly advice: string;
  /** kubectl arguments, in the pod's namespace, that show what it waits for. */
  look(pod: Pod): string[];
}

interface KnownOperator extends BudgetOperator {
  holds(pod: Pod, budget: Budget): boolean;
  readonly webhook?: { readonly name: RegExp; guards(pod: Pod): boolean };
}

const belongsTo = (group: RegExp, ...objects: readonly KubeObject[]) =>
  objects.some(({ metadata }) => metadata.ownerReferences?.some(({ apiVersion }) => group.test(groupOf(apiVersion))));

const selects = ({ spec }: Budget, pair: RegExp) =>
  demandedPairs(spec?.selector ?? {}).some((pairs) => pairs.every((one) => pair.test(one)));

const hasLabel = ({ metadata }: Pod, key: string, value: string) => metadata.labels?.[key] === value;

const STRIMZI = /(^|\.)strimzi\.io$/;

/** The Drain Cleaner sets this annotation as it denies an eviction. */
const awaitsRoll = (pod: Pod) =>
  belongsTo(STRIMZI, pod) && pod.metadata.annotations?.['strimzi.io/manual-rolling-update'] !== undefined;

/** Told by owners and labels, since names and namespaces differ from one installation to the next. */
const OPERATORS: readonly KnownOperator[] = [
  {
    name: 'Longhorn',
    actor: 'storage',
    holds: (pod) => belongsTo(/^longhorn\.io$/, pod) || hasLabel(pod, 'longhorn.io/component', 'instance-manager'),
    needsCordon: true,
    until: "the Node is cordoned, its volumes are detached, and it holds no volume's last healthy replica",
    advice:
      "On a cordoned Node, the usual cause is the last healthy replica of a volume. Set allowScheduling: false and evictionRequested: true in the spec of the Node's nodes.longhorn.io object, or give the volume a second replica. Deleting the pod or skipping the drain loses that volume.",
    look: (pod) => ['get', 'replicas.longhorn.io', '-l', `longhornnode=${pod.spec?.nodeName}`],
  },
  {
    name: 'CloudNativePG',
    holds: (pod, budget) =>
      selects(budget, /^(cnpg\.io|k8s\.enterprisedb\.io)\/instanceRole=primary$/) ||
      (belongsTo(/^postgresql\.(cnpg|k8s\.enterprisedb)\.io$/, pod, budget) &&
        (selects(budget, /role=primary$/i) || budget.metadata.name.endsWith('-primary'))),
    until: 'the Node is cordoned and a replica has taken over as primary',
    needsCordon: true,
    advice:
      'The switchover needs a healthy replica on a schedulable Node. If the database has one instance, raise spec.instances of its Cluster, or set spec.enablePDB to false and accept the downtime.',
    look: () => ['get', 'clusters.postgresql.cnpg.io'],
  },
  {
    name: 'Rook',
    actor: 'storage',
    holds: (pod, budget) =>
      (hasLabel(pod, 'app', 'rook-ceph-osd') || budget.metadata.name.startsWith('rook-ceph-osd')) &&
      (belongsTo(/^ceph\.rook\.io$/, budget) || budget.metadata.name.startsWith('rook-ceph-osd')),
    until: "the OSDs of other failure domains are up and Ceph's placement groups are clean",
    advice:
      'Bring back the OSDs that are down, such as those of an earlier drain, and let Ceph recover. Deleting the pod or skipping the drain can make data unavailable.',
    look: () => ['get', 'pods', '-l', 'app=rook-ceph-osd', '-o', 'wide'],
  },
  {
    name: "Zalando's Postgres operator",
    holds: (_, budget) => selects(budget, /^critical-operation=true$/),
    until: 'a critical operation, such as a major version upgrade, has ended',
    advice:
      "Wait for the operation: the operator then takes the label critical-operation off the pods. If it has failed, the operator's log says why.",
    look: () => ['get', 'pods', '-L', 'spilo-role,critical-operation', '-o', 'wide'],
  },
  {
    name: "Zalando's Postgres operator",
    holds: (_, budget) => selects(budget, /^spilo-role=(master|primary)$/),
    needsCordon: true,
    until: 'the Node is cordoned and a replica has taken over as primary',
    advice:
      'The switchover needs a healthy replica on a schedulable Node. If the database has one instance, raise numberOfInstances.',
    look: () => ['get', 'pods', '-L', 'spilo-role', '-o', 'wide'],
  },
  {
    name: 'Strimzi',
    // Its usual budget lets one pod go. One that allows none leaves the move to its Drain Cleaner.
    holds: (pod, { status: { desiredHealthy = 0, expectedPods = 0 } = {} }) =>
      awaitsRoll(pod) || (belongsTo(STRIMZI, pod) && desiredHealthy >= expectedPods),
    webhook: { name: STRIMZI, guards: awaitsRoll },
    until: 'its operator has rolled the pod, which its Drain Cleaner asks for at the first eviction',
    advice:
      'Check that the Strimzi Drain Cleaner runs, or annotate the pod with strimzi.io/manual-rolling-update=true. The operator rolls it only while every partition keeps enough replicas in sync.',
    look: (pod) => ['describe', `pod/${pod.metadata.name}`],
  },
  {
    name: 'KubeVirt',
    // From v1.6 it makes no budgets.
    holds: (_, budget) => belongsTo(/^kubevirt\.io$/, budget),
    webhook: { name: /\.kubevirt\.io$/, guards: (pod) => hasLabel(pod, 'kubevirt.io', 'virt-launcher') },
    until: 'its virtual machine has migrated, which the first eviction starts',
    advice: 'Find out why the migration fails. A virtual machine that cannot migrate has to be stopped.',
    look: () => ['get', 'virtualmachineinstancemigrations.kubevirt.io'],
  },
];

export function operatorOf(pod: Pod, budget: Budget): BudgetOperator | undefined {
  return OPERATORS.find((operator) => operator.holds(pod, budget));
}

/** The operator behind the webhook of this name or, without a name, the one whose webhook guards such a pod. */
export function guardianOf(pod: Pod, webhookName?: string): BudgetOperator | undefined {
  return OPERATORS.find(({ webhook }) => (webhookName ? webhook?.name.test(webhookName) : webhook?.guards(pod)));
}
