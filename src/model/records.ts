import type { StringMap } from './object.ts';

/**
 * All that this plugin stores in a cluster: annotations that hold a JSON object of strings.
 * Released versions must stay readable, so fields are only ever added, and unknown ones are ignored.
 */
export interface Records {
  /** On a Machine: the last nudge, and which wait it was meant to end. */
  readonly resync: { readonly at: string; readonly wait: string };
  /** On a Machine: its Node was seen drained and detached. `deletion` is its deletionTimestamp then, or empty. */
  readonly drained: { readonly at: string; readonly nodeUid: string; readonly deletion: string };
  /** On a Machine: when the guard hook was added. */
  readonly guarded: { readonly at: string };
  /** On a Node that this plugin cordoned. */
  readonly cordoned: { readonly at: string };
  /** On a Node that this plugin tainted out of service. `at` is the taint's timeAdded. */
  readonly tainted: { readonly at: string };
  /** On a Node, before its Machine is deleted, so that a rerun finds it. `machine` is `namespace/name`. */
  readonly deleting: { readonly machine: string; readonly machineUid: string };
  /** On each Event: who ran the command, and the Machine that the write was for. Either can be empty. */
  readonly author: { readonly user: string; readonly machine: string };
  /** On the Event that announces a deletion, which outlives the Machine. */
  readonly instance: {
    readonly cluster: string;
    readonly dialect: string;
    readonly providerId: string;
    readonly node: string;
  };
}

const REQUIRED_FIELDS: { readonly [Name in keyof Records]: readonly (keyof Records[Name])[] } = {
  resync: ['at', 'wait'],
  drained: ['at', 'nodeUid', 'deletion'],
  guarded: ['at'],
  cordoned: ['at'],
  tainted: ['at'],
  deleting: ['machine', 'machineUid'],
  author: ['user', 'machine'],
  instance: ['cluster', 'dialect', 'providerId', 'node'],
};

export const PLUGIN_NAME = 'kubectl-machine';

/** On the Events that this plugin leaves, with the action's name as its value. */
export const ACTION_LABEL = `${PLUGIN_NAME}/action`;

export function recordKey(name: keyof Records): string {
  return `${PLUGIN_NAME}/${name}`;
}

export function writeRecord<Name extends keyof Records>(name: Name, record: Records[Name]): Record<string, string> {
  return { [recordKey(name)]: JSON.stringify(record) };
}

/** Anyone can edit an annotation, so a malformed record reads as none. */
export function readRecord<Name extends keyof Records>(
  name: Name,
  annotations: StringMap | undefined,
): Records[Name] | undefined {
  const text = annotations?.[recordKey(name)];
  if (text === undefined) return undefined;
  try {
    const record = JSON.parse(text) as Records[Name];
    return REQUIRED_FIELDS[name].every((field) => typeof record[field] === 'string') ? record : undefined;
  } catch {
    return undefined;
  }
}
