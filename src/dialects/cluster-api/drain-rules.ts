import type { DrainRule } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { StringMap } from '../../model/object.ts';
import { isValidSelector, matchesSelector } from '../../model/selector.ts';
import { compareText } from '../../model/words.ts';
import type { MachineDrainRule } from './objects.ts';

const BEHAVIORS: readonly DrainRule['behavior'][] = ['Drain', 'Skip', 'WaitCompleted'];

/** The rules of a namespace that can apply to one cluster, in the order in which the controller tries them. */
export function drainRulesFor(rules: readonly MachineDrainRule[], clusterLabels: StringMap | undefined): DrainRule[] {
  return rules
    .flatMap(({ metadata, spec: { drain, machines = [], pods = [] } = {} }) => {
      const selectors = present([
        ...machines.flatMap((entry) => [entry.selector, entry.clusterSelector]),
        ...pods.flatMap((entry) => [entry.selector, entry.namespaceSelector]),
      ]);
      const invalid = !selectors.every(isValidSelector);
      const own = machines.filter((entry) => matchesSelector(entry.clusterSelector ?? {}, clusterLabels));
      if (!invalid && machines.length > 0 && own.length === 0) return [];
      return {
        name: metadata.name,
        behavior: BEHAVIORS.find((behavior) => behavior === drain?.behavior) ?? 'Drain',
        order: drain?.order ?? 0,
        machines: own.map((entry) => entry.selector ?? {}),
        pods,
        invalid,
      };
    })
    .sort((a, b) => compareText(a.name, b.name));
}
