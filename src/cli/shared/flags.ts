import type { Interfaces } from '@oclif/core';
import * as Flags from '@oclif/core/flags';
import { type Allowance, parseAllowance } from '../../model/action.ts';
import { usageError } from '../../model/errors.ts';
import { CHECK_NAMES, type CheckName, SEVERITIES } from '../../model/finding.ts';
import { parseSelector } from '../../model/selector.ts';
import { formatDuration, MINUTE, parseDuration, SECOND } from '../../model/time.ts';
import { DIALECT_NAMES } from '../../reconcile/dialect-names.ts';
import { didYouMean } from '../../reconcile/suggest.ts';

export const DEFAULT_STUCK_AFTER_MS = 10 * MINUTE;

/** Without this, a repeated flag would swallow the names after it. */
const REPEATABLE = { multiple: true, multipleNonGreedy: true } as const;

export const optionalDuration = Flags.custom<number>({
  helpValue: 'DURATION',
  async parse(text, _, { name }) {
    // kubectl reads a bare number of --request-timeout as seconds.
    const ms = parseDuration(name === 'request-timeout' && /^\d+$/.test(text) ? `${text}s` : text);
    if (ms === undefined) {
      throw usageError(`--${name}: "${text}" is not a duration.`, 'Write it as in Go: 90s, 10m or 1h30m.');
    }
    return ms;
  },
});

export function duration(summary: string, defaultMs: number, helpGroup?: string) {
  const defaultHelp = async () => (defaultMs === 0 ? '0' : formatDuration(defaultMs));
  return optionalDuration({ summary, default: defaultMs, defaultHelp, helpGroup });
}

/** An unset shell variable must not turn into "the current context" or "every Machine". */
export const word = Flags.custom<string>({
  async parse(text, _, { name }) {
    if (text.trim() === '') throw usageError(`--${name} was given an empty value.`);
    if (name === 'selector') parseSelector(text);
    return text;
  },
});

export function parseCheck(name: string): CheckName {
  const check = CHECK_NAMES.find((candidate) => candidate === name);
  if (check) return check;
  throw usageError(
    `There is no check "${name}".`,
    didYouMean(name, CHECK_NAMES) ?? 'kubectl machine explain lists them.',
  );
}

const connection = (summary: string, helpValue: string) => ({ summary, helpValue, helpGroup: 'CONNECTION' });

export const connectionFlags = {
  kubeconfig: word(connection('The kubeconfig of the cluster that holds the Machines', 'PATH')),
  context: word(connection('The context to use', 'NAME')),
  as: word(connection('The user to impersonate on the cluster that holds the Machines', 'USER')),
  'as-group': word({ ...connection('A group to impersonate', 'GROUP'), ...REPEATABLE }),
  'as-uid': word(connection('The uid to impersonate', 'UID')),
  'request-timeout': duration('How long one request may take; 0 waits forever', 15 * SECOND, 'CONNECTION'),
  'workload-kubeconfig': word(connection('Reach the Nodes with this file instead of the kubeconfig Secret', 'PATH')),
  'workload-context': word(connection('Reach the Nodes with this context', 'NAME')),
  v: Flags.integer({ ...connection('From 6 on, log each request, without credentials', 'LEVEL'), char: 'v', min: 0 }),
};

export const scopeFlags = {
  namespace: word({ char: 'n', summary: "The Machines' namespace", helpValue: 'NAME' }),
  'all-namespaces': Flags.boolean({ char: 'A', summary: 'Every namespace' }),
  'cluster-name': word({ summary: 'Only this cluster', helpValue: 'NAME', ...REPEATABLE, delimiter: ',' }),
  dialect: Flags.option({
    options: DIALECT_NAMES,
    summary: "Only this Machine API; none is the context's own Nodes",
    helpValue: 'API',
  })(),
};

export const selectorFlag = {
  selector: word({
    char: 'l',
    summary: 'Only Machines, and Nodes without one, that have these labels',
    helpValue: 'SELECTOR',
  }),
};

export const nameFlags = {
  ...scopeFlags,
  ...selectorFlag,
  'ignore-not-found': Flags.boolean({ summary: 'A name that does not exist is no error' }),
};

export const stuckAfterFlag = {
  'stuck-after': duration(
    'How long a wait may last before it is a finding; what cannot heal by itself counts sooner',
    DEFAULT_STUCK_AFTER_MS,
  ),
};

export const verdictFlags = {
  ...stuckAfterFlag,
  'fail-on': Flags.option({ options: SEVERITIES, summary: 'Exit 3 for findings at or above this severity' })({
    default: 'warning',
  }),
};

export const onlyFlag = {
  only: Flags.custom<CheckName>({ parse: async (name) => parseCheck(name) })({
    summary: 'Only the findings of this check',
    helpValue: 'CHECK',
    ...REPEATABLE,
    delimiter: ',',
  }),
};

export const fromFlag = {
  from: word({
    summary: 'Read a snapshot or a kubectl dump; - is standard input. Suggested commands are for the live cluster',
    helpValue: 'PATH',
  }),
};

export function outputFlag<const Extra extends readonly 'markdown'[]>(...extra: Extra) {
  const options = ['wide', 'json', 'yaml', 'name', ...extra] as const;
  return { output: Flags.option({ options, char: 'o', summary: 'The output format' })() };
}

export function confirmFlags(timeoutMs: number) {
  return {
    'dry-run': Flags.boolean({ summary: 'Show the plan and write nothing' }),
    yes: Flags.boolean({ char: 'y', summary: 'Do not ask. This overrides no PodDisruptionBudget, hook or finalizer' }),
    timeout: duration('Give up after this long; 0 waits forever', timeoutMs),
  };
}

export function allowFlag(summary: string, dependsOn: string[] = []) {
  const allowance = Flags.custom<Allowance>({ parse: async (text) => parseAllowance(text) });
  return allowance({ summary, helpValue: 'ACTION[=WHAT]', dependsOn, ...REPEATABLE });
}

export function maxDisruptionsFlag(summary: string) {
  return Flags.integer({ summary, helpValue: 'N', default: 5, min: 0 });
}

export const boundFlags = {
  allow: allowFlag('Permit a dangerous action, such as skip-drain, or only its use on WHAT: delete-pod=NS/POD'),
  'max-disruptions': maxDisruptionsFlag(
    'Allow at most N disruptive actions, or Machines to take away, for each cluster',
  ),
};

export const instanceGoneFlag = {
  'instance-gone': word({
    summary:
      "Your word that this instance no longer exists, for removing a provider's finalizer or a Node without a Machine",
    helpValue: 'PROVIDER_ID',
    ...REPEATABLE,
  }),
};

export const instanceFlags = {
  'check-instances': Flags.boolean({
    summary: "Ask your cloud's CLI whether the instances in trouble run, are off or are gone",
  }),
  'instance-command': word({ summary: 'Ask this program instead, for any other cloud', helpValue: 'PROGRAM' }),
};

export const tableFlags = {
  'no-headers': Flags.boolean({ summary: 'Print no header line' }),
  'show-labels': Flags.boolean({ summary: "Add a column with each Machine's labels" }),
  'label-columns': word({
    char: 'L',
    summary: 'Add a column for this label',
    helpValue: 'KEY',
    ...REPEATABLE,
    delimiter: ',',
  }),
  'sort-by': word({ summary: 'Sort by a column, or by a field such as .metadata.name', helpValue: 'FIELD' }),
};

export const evictionFlags = {
  force: Flags.boolean({ summary: 'Evict pods that no controller will recreate' }),
  'delete-emptydir-data': Flags.boolean({ summary: 'Evict pods that have emptyDir data, which is lost' }),
};

type Every = typeof connectionFlags &
  typeof nameFlags &
  typeof verdictFlags &
  typeof onlyFlag &
  typeof fromFlag &
  ReturnType<typeof outputFlag<['markdown']>> &
  ReturnType<typeof confirmFlags> &
  typeof boundFlags &
  typeof instanceFlags &
  typeof tableFlags &
  typeof instanceGoneFlag;

/** What the shared code reads. Each command has only some of them. */
export type CommonFlags = Partial<Interfaces.InferredFlags<Every>>;
