import { createHash } from 'node:crypto';

/** A Kubernetes object, or part of one, as JSON. */
// oxlint-disable-next-line typescript/no-explicit-any
export type Raw = Record<string, any>;

/** The present, for every built object. */
export const NOW = '2026-01-15T12:00:00Z';

const UNIT_SECONDS = { s: 1, m: 60, h: 3600, d: 86_400 };

/** The time that long before NOW: `ago('1h30m')`. A leading minus gives a time to come. */
export function ago(duration: string) {
  if (!/^-?(\d+[smhd])+$/.test(duration)) throw new Error(`"${duration}" is not a duration such as 90s or 1h30m`);
  const parts = [...duration.matchAll(/(\d+)([smhd])/g)];
  const seconds = parts.reduce((sum, [, count, unit]) => sum + Number(count) * UNIT_SECONDS[unit], 0);
  return timestamp(Date.parse(NOW) - seconds * (duration.startsWith('-') ? -1000 : 1000));
}

export const timestamp = (epochMs: number) => new Date(epochMs).toISOString().replace(/\.\d+Z$/, 'Z');

/** What every builder takes. `spec` and `status` are merged into the built ones; `null` removes a key. */
export interface Common {
  namespace?: string;
  uid?: string;
  labels?: Record<string, string | null>;
  annotations?: Record<string, string | null>;
  /** Replaces the usual ones. */
  finalizers?: string[];
  /** The controlling owner. */
  owner?: Raw;
  /** A day before NOW unless given. */
  created?: string;
  deleted?: string;
  spec?: Raw;
  status?: Raw | null;
}

const isRecord = (value: unknown): value is Raw => typeof value === 'object' && value !== null && !Array.isArray(value);

/** A JSON merge patch, in which `undefined` changes nothing. */
export function merge(base: Raw, patch: Raw): Raw {
  const merged = { ...base };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else if (isRecord(value)) merged[key] = merge(isRecord(base[key]) ? base[key] : {}, value);
    else if (value !== undefined) merged[key] = value;
  }
  return merged;
}

/** The same kind, namespace and name always give the same uid, so objects built apart still refer to each other. */
export function uidOf(kind: string, name: string, namespace = '') {
  const hex = createHash('sha256').update(`${kind}/${namespace}/${name}`).digest('hex');
  return hex.slice(0, 32).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function ownerReference({ apiVersion, kind, metadata }: Raw, controller = true) {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid, ...(controller && { controller }) };
}

/** Any object: `defaults` is its usual content, and `common` what a test changes. */
export function object(apiVersion: string, kind: string, name: string, defaults: Raw = {}, common: Common = {}): Raw {
  const { labels, annotations, finalizers, owner, spec, status } = common;
  const namespace = common.namespace ?? defaults.metadata?.namespace;
  const metadata = {
    name,
    namespace,
    uid: common.uid ?? uidOf(kind, name, namespace),
    resourceVersion: '1',
    creationTimestamp: common.created ?? ago('1d'),
    deletionTimestamp: common.deleted,
    labels,
    annotations,
    finalizers,
    ownerReferences: owner && [ownerReference(owner)],
  };
  return JSON.parse(JSON.stringify(merge({ apiVersion, kind, ...defaults }, { metadata, spec, status })));
}

/** `object` for a kind that lives in a namespace, `default` unless given. */
export function namespaced(apiVersion: string, kind: string, name: string, defaults: Raw = {}, common: Common = {}) {
  return object(apiVersion, kind, name, merge({ metadata: { namespace: 'default' } }, defaults), common);
}

export interface ConditionDetails {
  reason?: string;
  message?: string;
  severity?: string;
  since?: string;
}

export function condition(
  type: string,
  status: boolean | 'Unknown',
  { since, ...details }: ConditionDetails = {},
): Raw {
  const text = status === 'Unknown' ? status : status ? 'True' : 'False';
  return { type, status: text, lastTransitionTime: since ?? ago('1h'), ...details };
}

/** `conditions`, with each of `changes` in place of the one of its type. */
export function withConditions(conditions: Raw[] = [], changes: Raw[] = []) {
  return [...new Map([...conditions, ...changes].map((entry) => [entry.type, entry])).values()];
}
