import type { Pod } from '../model/builtin-objects.ts';
import { quote } from '../model/words.ts';
import { guardianOf } from './budget-operators.ts';
import type { Obstacle } from './drain-obstacles.ts';
import { isFinished, isTerminating, podName } from './pods.ts';

/** A webhook that cannot be reached gets another wording, and protects nothing on purpose. */
const DENIAL =
  /(?:admission webhook \\?"|(ValidatingAdmissionPolicy) ')([^"'\\]+)(?:\\?" denied the|' with binding '[^']*' denied) request:? ?(.*)/;

export const reportsDenial = (reported = '') => DENIAL.test(reported);

/**
 * The hold of an admission webhook or policy on a pod that a drain has tried to evict. No object records one. It shows in what
 * the controller `reported` or, since some controllers report nothing, in the kind of pod that stays.
 */
export function webhookHold(pod: Pod, reported = ''): Obstacle | undefined {
  if (isFinished(pod) || isTerminating(pod)) return undefined;
  const { name, namespace = '' } = pod.metadata;
  const line = reported.split(/\n|(?=error when evicting)/).find((one) => DENIAL.test(one) && namesPod(one, pod));
  const [, policy, webhook, reason] = DENIAL.exec(line ?? '') ?? [];
  const denial = webhook && `The ${policy ?? 'webhook'} ${webhook} denies the eviction of pod ${podName(pod)}`;
  const common = { pod, cause: 'webhook', budgets: [], permanent: false } as const;
  const operator = guardianOf(pod, webhook);
  if (operator) {
    const said = denial ? ` ${denial}${reason ? `: ${quote(reason)}` : ''}.` : '';
    return {
      ...common,
      liftedBy: operator.name,
      actor: operator.actor,
      why: `${operator.name} holds pod ${podName(pod)} until ${operator.until}.${said}`,
      advice: operator.advice,
      kubectl: ['-n', namespace, ...operator.look(pod)],
    };
  }
  if (!denial) return undefined;
  return {
    ...common,
    liftedBy: webhook,
    why: `${denial}${reason ? `: ${quote(reason)}` : ''}.`,
    advice: policy
      ? 'Meet its rule, or have its owner change it.'
      : 'Find out what the webhook waits for. Its operator may be moving the pod, or its data, by itself.',
    kubectl: ['-n', namespace, 'describe', `pod/${name}`],
  };
}

/** Cluster API writes `NAMESPACE/NAME`, and kubectl's drain library `pods/"NAME" -n "NAMESPACE"`. */
function namesPod(line: string, { metadata: { name, namespace = '' } }: Pod): boolean {
  const words = line.split(/[^\w.-]+/);
  return words.includes(name) && words.includes(namespace);
}
