import type { NodeSelector, Pod, Taint } from '../model/builtin-objects.ts';
import type { Node } from '../model/node.ts';
import { matchesSelector } from '../model/selector.ts';

const HOST_KEYS = ['kubernetes.io/hostname', 'metadata.name'];

export function matchesNode(selector: NodeSelector | undefined, node: Node): boolean {
  if (!selector) return true;
  return (selector.nodeSelectorTerms ?? []).some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchesSelector({ matchExpressions }, node.labels) &&
      matchesSelector({ matchExpressions: matchFields }, { 'metadata.name': node.name }),
  );
}

const requiredAffinity = (pod: Pod) => pod.spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;

export function tolerates(pod: Pod, taint: Taint): boolean {
  return (pod.spec?.tolerations ?? []).some(
    ({ key, operator, value = '', effect }) =>
      (!effect || effect === taint.effect) &&
      (operator === 'Exists' ? !key || key === taint.key : key === taint.key && value === (taint.value ?? '')),
  );
}

/** By selectors and taints. Pod affinity and topology spread are not weighed. */
export function mayRunOn(pod: Pod, node: Node): boolean {
  return (
    matchesSelector({ matchLabels: pod.spec?.nodeSelector }, node.labels) &&
    matchesNode(requiredAffinity(pod), node) &&
    node.taints.every((taint) => taint.effect === 'PreferNoSchedule' || tolerates(pod, taint))
  );
}

/** What ties the pod to one Node by name, so that neither a new replica nor a new Node would take it. */
export function pinOf(pod: Pod, template: Pod['spec']): string | undefined {
  if (template?.nodeName) return 'nodeName';
  if (HOST_KEYS.some((key) => pod.spec?.nodeSelector?.[key])) return 'hostname nodeSelector';
  const hosts = (requiredAffinity(pod)?.nodeSelectorTerms ?? []).map(
    ({ matchExpressions = [], matchFields = [] }) =>
      [...matchExpressions, ...matchFields].find(({ key, operator }) => HOST_KEYS.includes(key) && operator === 'In')
        ?.values,
  );
  return hosts.length > 0 && hosts.every(Boolean) && new Set(hosts.flat()).size === 1 ? 'hostname affinity' : undefined;
}
