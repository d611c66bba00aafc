import { message } from './secrets.ts';
import { flag, number, refined, required, text, textMap, time } from './shape.ts';

/** The parts that many kinds have in common. */

export const METADATA = {
  name: required(text),
  namespace: text,
  uid: text,
  resourceVersion: text,
  generation: number,
  creationTimestamp: time,
  deletionTimestamp: time,
  labels: textMap,
  annotations: textMap,
  finalizers: [text],
  ownerReferences: [
    { apiVersion: required(text), kind: required(text), name: required(text), uid: text, controller: flag },
  ],
};

/** Unquoted in YAML, a condition's status is a boolean. */
const conditionStatus = (value: unknown) =>
  typeof value === 'string' ? value : typeof value === 'boolean' ? (value ? 'True' : 'False') : undefined;

export const CONDITION = {
  type: required(text),
  status: required(conditionStatus),
  reason: text,
  message,
  severity: text,
  lastTransitionTime: text,
  observedGeneration: number,
};

export const CONDITIONS = [CONDITION];

export const ADDRESSES = refined([{ type: text, address: text }], (all) =>
  all.map(({ type, address = '' }): { readonly type?: string; readonly address: string } => ({ type, address })),
);

export const TAINTS = refined([{ key: required(text), value: text, effect: text, timeAdded: text }], (all) =>
  all.map((taint) => ({ ...taint, effect: taint.effect ?? '' })),
);

const REQUIREMENTS = [{ key: required(text), operator: required(text), values: [text] }];

export const LABEL_SELECTOR = { matchLabels: textMap, matchExpressions: REQUIREMENTS };

export const NODE_SELECTOR = { nodeSelectorTerms: [{ matchExpressions: REQUIREMENTS, matchFields: REQUIREMENTS }] };

export const NAMESPACED_NAME = { namespace: text, name: text };

export const SPEC_WRITE = { manager: text, time: text, fieldsV1: { 'f:spec': { 'f:replicas': {} } } };

/** For `Declaration.metadata`: who has written to `spec`, when, and whether they hold `spec.replicas`. */
export const SPEC_WRITERS = {
  managedFields: refined([SPEC_WRITE], (all) => all.filter(({ fieldsV1 }) => fieldsV1?.['f:spec'])),
};
