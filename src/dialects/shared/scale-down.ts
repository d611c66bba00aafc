import type { ScaleDown } from '../../model/dialect.ts';
import type { Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import type { KubeObject } from '../../model/object.ts';
import { HOUR, SECOND } from '../../model/time.ts';

/** Under the policy Oldest, a priority nears the highest one with age, and rounds to it at 374.3 days. */
const HIGHEST_PRIORITY_AGE_MS = 374 * 24 * HOUR;

export const namesOf = (objects: readonly KubeObject[]) => objects.map(({ metadata }) => metadata.name);

export function hasError({
  status,
}: KubeObject & { status?: { errorReason?: string; errorMessage?: string } }): boolean {
  return (status?.errorReason ?? status?.errorMessage) !== undefined;
}

/** Where a policy's priorities reach up to that of the chosen Machine. */
export function whyLevelByAge({ createdAt }: Machine, { deleteOrder }: Owner, now: number): string | undefined {
  if (deleteOrder?.policy === 'Oldest' && now - createdAt >= HIGHEST_PRIORITY_AGE_MS) return 'is over a year old';
  // To a controller whose clock is behind, it has no age yet.
  return deleteOrder?.policy === 'Newest' && now - createdAt < 5 * SECOND ? 'has only just been created' : undefined;
}

/** The order of the first Cluster API, which Kubermatic and OpenShift have kept. `key` and its aliases count alike. */
export function byAnnotationOrError(key: string, ...aliases: readonly string[]): ScaleDown {
  return {
    key,
    value: 'true',
    whyRival(machine, { set, now }) {
      const annotation = [key, ...aliases].find((one) => machine.annotations[one]);
      if (annotation) return `has the annotation ${annotation}`;
      return set.deleteOrder?.unhealthy?.includes(machine.name)
        ? 'has an error in its status'
        : whyLevelByAge(machine, set, now);
    },
  };
}
