import type { Cluster } from '../../model/cluster.ts';
import { kindOf, resourceName } from '../../model/kinds.ts';
import { groupOf, type ObjectRef } from '../../model/object.ts';
import { agree, count, listOf } from '../../model/words.ts';

export function describeFinalizers(finalizers: readonly string[]): string {
  if (finalizers.length === 0) return 'no finalizer';
  return `${finalizers.length > 1 ? count(finalizers.length, 'finalizer') : 'the finalizer'} ${listOf(finalizers, 5)}`;
}

export const GARBAGE_COLLECTOR = ['foregroundDeletion', 'orphan'];

/**
 * Whether the finalizer is neither the Machine API's nor that of the object's own provider. Nothing records that, so
 * any likeness in the name counts as the provider's.
 */
export function isThirdPartys({ dialect }: Cluster, ref: ObjectRef, finalizer: string): boolean {
  if (GARBAGE_COLLECTOR.includes(finalizer)) return true;
  const domains = [groupOf(ref.apiVersion), dialect.machineKind.group].map((group) =>
    group.split('.').slice(-2).join('.'),
  );
  const [provider = ''] = ref.kind.toLowerCase().split(/managed|cluster|controlplane|machine/);
  const words = finalizer.toLowerCase().split(/[./-]/);
  const isAlike = words.some((word) => word === provider || word.startsWith(ref.kind.toLowerCase()));
  return finalizer.includes('.') && !domains.some((domain) => finalizer.includes(domain)) && !(provider && isAlike);
}

/** Removing a finalizer is an update, which a webhook that is down, or dislikes the object, refuses. */
export function webhooksOn({ webhooks = [] }: Cluster, ref: ObjectRef): string | undefined {
  const [plural = ''] = resourceName(kindOf(ref)).split('.');
  const lists = (values: readonly string[] = [], value: string) => values.includes(value) || values.includes('*');
  const names = webhooks
    .flatMap((configuration) => configuration.webhooks ?? [])
    .filter(
      ({ failurePolicy, rules = [] }) =>
        failurePolicy !== 'Ignore' &&
        rules.some(
          ({ apiGroups, resources, operations }) =>
            lists(apiGroups, groupOf(ref.apiVersion)) && lists(resources, plural) && lists(operations, 'UPDATE'),
        ),
    )
    .map(({ name }) => name);
  if (names.length === 0) return undefined;
  return `The ${agree(names.length, 'webhook', 'webhooks')} ${listOf(names)} can refuse the removal of a finalizer. A server-side dry run of any change to it shows whether ${agree(names.length, 'it does', 'they do')}.`;
}
