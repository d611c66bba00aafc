import type { Pod } from '../../model/builtin-objects.ts';
import type { KubeObject, StringMap } from '../../model/object.ts';
import type { AffinityTerm } from '../../model/scheduling-shapes.ts';
import { type LabelSelector, matchesSelector, type SelectorRequirement } from '../../model/selector.ts';

/** No real label can have this key. With it one selector covers a pod's labels and its namespace. */
const NAMESPACE = '/namespace';

/** To be matched against `labelsOf` a pod. */
export interface PodSelector {
  readonly id: string;
  readonly matchExpressions: readonly SelectorRequirement[];
}

export const labelsOf = ({ metadata }: Pod): StringMap => ({
  ...metadata.labels,
  [NAMESPACE]: metadata.namespace ?? '',
});

export const affinityOf = ({ spec }: Pod) =>
  spec?.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

export const antiAffinityOf = ({ spec }: Pod) =>
  spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

const oneOf = (key: string, values: readonly string[]) => ({ key, operator: 'In', values });

function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): SelectorRequirement[] {
  return [...Object.entries(matchLabels).map(([key, value]) => oneOf(key, [value])), ...matchExpressions];
}

export const selectsAll = (selector: LabelSelector) => requirementsOf(selector).length === 0;

/** Whether its terms cannot be understood without the labels of Namespaces. */
export function selectsNamespaces(pod: Pod): boolean {
  const isSelective = ({ namespaceSelector = {} }: AffinityTerm) => !selectsAll(namespaceSelector);
  return affinityOf(pod).some(isSelective) || antiAffinityOf(pod).some(isSelective);
}

export function allOf(matchExpressions: readonly SelectorRequirement[]): PodSelector {
  return { id: JSON.stringify(matchExpressions), matchExpressions };
}

export const NO_POD = allOf([oneOf(NAMESPACE, [])]);

/** A term without a label selector matches no pod. One that names no namespace means that of its own pod. */
export function selectorOfTerm({ metadata }: Pod, term: AffinityTerm, all: readonly KubeObject[]): PodSelector {
  const { labelSelector, namespaceSelector, namespaces = [], matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  if (!labelSelector) return NO_POD;
  const byOwnValue = (operator: string) => (key: string) => {
    const value = metadata.labels?.[key];
    return value === undefined ? [] : { key, operator, values: [value] };
  };
  const ofLabels = [
    ...requirementsOf(labelSelector),
    ...matchLabelKeys.flatMap(byOwnValue('In')),
    ...mismatchLabelKeys.flatMap(byOwnValue('NotIn')),
  ];
  if (!namespaceSelector) {
    return allOf([...ofLabels, oneOf(NAMESPACE, namespaces.length > 0 ? namespaces : [metadata.namespace ?? ''])]);
  }
  if (selectsAll(namespaceSelector)) return allOf(ofLabels);
  const selected = all.filter((one) => matchesSelector(namespaceSelector, one.metadata.labels));
  return allOf([
    ...ofLabels,
    oneOf(NAMESPACE, [...new Set([...namespaces, ...selected.map((one) => one.metadata.name)])]),
  ]);
}
