import { DIALECTS } from '../dialects/index.ts';
import { STATUS } from '../model/autoscaler-status.ts';
import { BUILTIN_ANNOTATIONS, BUILTIN_DECLARATIONS } from '../model/builtin-objects.ts';
import { CONDITIONS, METADATA, SPEC_WRITERS } from '../model/common-shapes.ts';
import { DRAINER_ANNOTATIONS, DRAINER_DECLARATIONS } from '../model/drainer-objects.ts';
import { KINDS, type Kind } from '../model/kinds.ts';
import { groupOf, type KubeObject } from '../model/object.ts';
import { PLUGIN_NAME } from '../model/records.ts';
import { maskSecrets } from '../model/secrets.ts';
import {
  type Declaration,
  type DeclaredField,
  type Fields,
  fieldsIn,
  keep,
  type Mismatches,
  refined,
  required,
  text,
  textMap,
} from '../model/shape.ts';
import { parseAutoscalerStatus } from './autoscaler-status.ts';
import { requestedNode } from './certificate-request.ts';
import { kindKey } from './query.ts';

const LONGEST_ANNOTATION = 512;
const ANNOTATIONS_READ = [BUILTIN_ANNOTATIONS, DRAINER_ANNOTATIONS, ...DIALECTS.map((dialect) => dialect.annotations)];

/** Other tools keep whole objects and cloud-init data in annotations, so most keep only their key. */
const annotations = refined(textMap, (all) => {
  const isRead = (key: string, value: string) =>
    (value.length <= LONGEST_ANNOTATION || key.startsWith(`${PLUGIN_NAME}/`)) &&
    ANNOTATIONS_READ.some((pattern) => pattern.test(key)) &&
    !/conversion-data|configuration(?!\.)/.test(key);
  const kept = (key: string, value: string) => (key.endsWith('/reason') ? maskSecrets(value) : value);
  return Object.fromEntries(
    Object.entries(all).map(([key, value]) => [key, isRead(key, value) ? kept(key, value) : '']),
  );
});

function shapeOf({ fields, metadata }: Pick<Declaration, 'fields' | 'metadata'>): Fields {
  return { metadata: required({ ...METADATA, annotations, ...metadata }), ...fields };
}

export const DECLARED_KINDS: readonly Declaration[] = [
  ...BUILTIN_DECLARATIONS,
  ...DRAINER_DECLARATIONS,
  ...DIALECTS.flatMap((dialect) => dialect.kinds),
];

/** Every diagnosis stands on these. */
export const MACHINE_AND_NODE_KINDS: ReadonlySet<string> = new Set([
  KINDS.node.kind,
  ...DIALECTS.map(({ machineKind }) => machineKind.kind),
]);

/** Parsing takes a library, which a declaration cannot import. */
const PARSED: Readonly<Record<string, Fields>> = {
  [kindKey(KINDS.signingRequest)]: { spec: { request: refined(text, (request) => requestedNode(request) ?? '') } },
  [kindKey(KINDS.configMap)]: { data: { status: Object.assign(parseAutoscalerStatus, { shape: STATUS }) } },
};

const SHAPES = new Map(DECLARED_KINDS.map((one) => [kindKey(one), merged(shapeOf(one), PARSED[kindKey(one)] ?? {})]));

/** Nobody can list the kinds that providers define. Their specs can hold cloud-init data and cloud credentials. */
const ANY_OTHER = shapeOf({
  fields: DIALECTS.reduce<Fields>((all, { providerFields = {} }) => merged(all, providerFields), {
    status: { conditions: CONDITIONS },
  }),
});

/** Of those, only an owner's spec needs a time. There are far fewer of them than of instances. */
const ANY_OWNER = merged(ANY_OTHER, { metadata: required({ ...METADATA, annotations, ...SPEC_WRITERS }) });

/** Every field that a trimmed object can have. */
export function declaredFields(): DeclaredField[] {
  return [...SHAPES.values(), ANY_OWNER].flatMap(fieldsIn);
}

export function declaredNames(kind: Kind): Set<string> {
  return new Set(fieldsIn(SHAPES.get(kindKey(kind)) ?? ANY_OWNER).map(({ name }) => name));
}

function merged(a: Fields, b: Fields): Fields {
  const isFields = (shape: unknown): shape is Fields => typeof shape === 'object' && !Array.isArray(shape);
  const both = Object.entries(b).map(([field, shape]) => {
    const other = a[field];
    return [field, isFields(other) && isFields(shape) ? merged(other, shape) : shape] as const;
  });
  return { ...a, ...Object.fromEntries(both) };
}

export interface Trimmed {
  /** Undefined when it has no name. */
  readonly object: KubeObject | undefined;
  /** The first field of a declared kind that has the wrong type. Another project's kind may look as it likes. */
  readonly mismatch: string | undefined;
}

/**
 * Keeps only the declared fields. That bounds memory, and since it is a list of what may stay, no credential,
 * environment value or cloud-init data can reach a report or a snapshot.
 */
export function trimChecked(object: object, apiVersion: string, kind: string): Trimmed {
  const declared = SHAPES.get(kindKey({ group: groupOf(apiVersion), kind }));
  const mismatches: Mismatches = [];
  const shape = declared ?? (/(ControlPlane|Cluster|Pool)$/.test(kind) ? ANY_OWNER : ANY_OTHER);
  const kept = keep(object, shape, mismatches) as Pick<KubeObject, 'metadata'> | undefined;
  return { object: kept && { apiVersion, kind, ...kept }, mismatch: declared && mismatches[0]?.join('.') };
}

/** For what an API server sent, which has been validated there. Only a watch's bookmark has no name. */
export function trim(object: object, apiVersion: string, kind: string): KubeObject {
  return trimChecked(object, apiVersion, kind).object ?? { apiVersion, kind, metadata: { name: '' } };
}
