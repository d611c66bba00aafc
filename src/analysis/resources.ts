import type { Container, Pod } from '../model/builtin-objects.ts';
import { once } from '../model/collections.ts';
import type { StringMap } from '../model/object.ts';

/** By resource name, in cores, bytes or pieces. */
export type Amounts = Readonly<Record<string, number>>;

const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];

export function parseQuantity(quantity: string): number {
  const [, amount = quantity, suffix = ''] = /^([\d.+-]+)([a-zA-Z]{1,2})$/.exec(quantity) ?? [];
  const scale = suffix.endsWith('i') ? 1024 ** BINARY.indexOf(suffix) : 1000 ** (DECIMAL.indexOf(suffix) - 3);
  return Number(amount) * scale || 0;
}

export function amountsOf(quantities: StringMap = {}): Amounts {
  const amounts: Record<string, number> = {};
  for (const resource in quantities) amounts[resource] = parseQuantity(quantities[resource] ?? '');
  return amounts;
}

function combine(all: readonly Amounts[], pick: (a: number, b: number) => number): Amounts {
  const combined: Record<string, number> = {};
  for (const amounts of all) {
    for (const resource in amounts) combined[resource] = pick(combined[resource] ?? 0, amounts[resource] ?? 0);
  }
  return combined;
}

export const sum = (all: readonly Amounts[]) => combine(all, (a, b) => a + b);
export const largest = (all: readonly Amounts[]) => combine(all, Math.max);

export function minus(amounts: Amounts, taken: Amounts): Amounts {
  const left = { ...amounts };
  for (const resource in taken) left[resource] = (left[resource] ?? 0) - (taken[resource] ?? 0);
  return left;
}

export function covers(free: Amounts, requests: Amounts): boolean {
  for (const resource in requests) {
    const amount = requests[resource] ?? 0;
    if (amount > 0 && amount > (free[resource] ?? 0) + 1e-9) return false;
  }
  return true;
}

const isSidecar = ({ restartPolicy }: Container) => restartPolicy === 'Always';

/** Those that run for as long as the pod does. */
export function lastingContainers({ spec }: Pod): Container[] {
  return [...(spec?.containers ?? []), ...(spec?.initContainers ?? []).filter(isSidecar)];
}

/**
 * As the scheduler counts: containers and sidecars add up, an init container has to fit beside the sidecars that start
 * before it, and what the pod requests as a whole replaces both.
 */
export const requestsOf = once((pod: Pod): Amounts => {
  const { spec } = pod;
  const requested = ({ resources }: Pick<Container, 'resources'>) => amountsOf(resources?.requests);
  const whileStarting = (spec?.initContainers ?? []).map((container, index, all) =>
    sum([...all.slice(0, index).filter(isSidecar), container].map(requested)),
  );
  const ofContainers = largest([sum(lastingContainers(pod).map(requested)), ...whileStarting]);
  return sum([{ ...ofContainers, ...requested(spec ?? {}), pods: 1 }, amountsOf(spec?.overhead)]);
});
