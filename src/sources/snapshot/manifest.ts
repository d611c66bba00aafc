import * as v from 'valibot';
import { OperatorError } from '../../model/errors.ts';
import { INSTANCE_STATES } from '../../model/instance.ts';
import { LOG_ROLES } from '../../model/log.ts';
import type { DeclaredField } from '../../model/shape.ts';
import { parseTime } from '../../model/time.ts';

export const MANIFEST_FILE = 'snapshot.json';
export const FORMAT = 1;
export const MANAGEMENT = 'management';

const text = v.optional(v.string());
const CAUSES = ['forbidden', 'unauthorized', 'unreachable', 'failed', 'stale', 'uncollected'] as const;
const failure = { error: text, cause: v.fallback(v.optional(v.picklist(CAUSES)), 'failed') };

/** One read: all that matched is in the snapshot, unless it has an `error`. */
const Coverage = v.object({
  group: v.string(),
  kind: v.string(),
  namespace: text,
  name: text,
  labels: text,
  fields: text,
  ...failure,
});

/** One read of a subresource. Its `reply` is checked against the subresource's shape when it is asked for. */
const SubresourceEntry = v.object({
  kind: v.string(),
  namespace: text,
  name: v.string(),
  subresource: v.string(),
  options: v.optional(
    v.object({
      container: text,
      previous: v.optional(v.boolean()),
      tailLines: v.optional(v.number()),
      limitBytes: v.optional(v.number()),
    }),
  ),
  reply: v.optional(v.unknown()),
  ...failure,
});

const SourceEntry = v.object({
  complete: v.optional(v.boolean()),
  /** Its `coverage` was read from a dump, which may have held only some objects of a kind. */
  dump: v.optional(v.boolean()),
  server: text,
  coverage: v.optional(v.array(Coverage)),
  /** The kinds that each API group served. */
  groups: v.optional(v.record(v.string(), v.array(v.string()))),
  subresources: v.optional(v.array(SubresourceEntry)),
  /** How version 0.1 saved each Node's `proxy/configz`. */
  kubelets: v.optional(
    v.record(v.string(), v.object({ enableControllerAttachDetach: v.optional(v.boolean()), ...failure })),
  ),
  ...failure,
});

const instance = {
  providerId: v.string(),
  state: v.picklist(INSTANCE_STATES),
  source: v.string(),
  reason: text,
  restartedBy: text,
};

/** What the cloud said, before the witness rule. `error` is why the tagged instances could not be listed. */
const InstanceEntry = v.object({
  answers: v.array(v.object({ ...instance, scope: v.string() })),
  tagged: v.optional(
    v.array(
      v.object({
        ...instance,
        name: text,
        tag: v.string(),
        createdAt: v.optional(v.number()),
        deleteCommand: v.string(),
      }),
    ),
  ),
  ...failure,
});

const LogPlace = v.object({
  side: v.picklist(['management', 'workload', 'console']),
  namespace: text,
  name: v.string(),
  container: text,
  previous: v.optional(v.boolean()),
});

/** What the logs said about one finding, whose subject is `kind` and `name`. */
const LogEntry = v.object({
  cluster: v.string(),
  check: v.string(),
  kind: v.string(),
  name: v.string(),
  excerpts: v.array(
    v.object({
      log: LogPlace,
      message: v.string(),
      count: v.number(),
      first: text,
      last: text,
      isFailure: v.boolean(),
    }),
  ),
  searched: v.array(v.object({ role: v.picklist(LOG_ROLES), log: LogPlace, lines: v.number() })),
});

const Manifest = v.object({
  format: v.literal(FORMAT),
  takenAt: v.pipe(
    v.string(),
    v.check((value) => parseTime(value) !== undefined),
  ),
  /** The namespace that the snapshot was limited to. */
  namespace: text,
  sources: v.optional(v.record(v.string(), SourceEntry), {}),
  /** By `namespace/name` of the cluster. */
  instances: v.optional(v.record(v.string(), InstanceEntry)),
  logs: v.optional(v.array(LogEntry)),
});

export type Coverage = v.InferOutput<typeof Coverage>;
export type SubresourceEntry = v.InferOutput<typeof SubresourceEntry>;
export type SourceEntry = v.InferOutput<typeof SourceEntry>;
export type InstanceEntry = v.InferOutput<typeof InstanceEntry>;
export type LogEntry = v.InferOutput<typeof LogEntry>;
export type Manifest = v.InferOutput<typeof Manifest>;

interface Schema {
  readonly type: string;
  readonly entries?: Readonly<Record<string, Schema>>;
  readonly wrapped?: Schema;
  readonly item?: Schema;
  readonly value?: Schema;
}

/** Every field of a manifest, at any depth, and whether its keys are names. */
export function manifestFields(schema: Schema = Manifest): DeclaredField[] {
  const inner = schema.wrapped ?? schema.item ?? schema.value;
  if (inner) return manifestFields(inner);
  return Object.entries(schema.entries ?? {}).flatMap(([name, field]) => [
    { name, isMap: (field.wrapped ?? field).type === 'record' },
    ...manifestFields(field),
  ]);
}

export function sourceName(cluster: string): string {
  return `clusters/${cluster}`;
}

export function parseManifest(document: unknown, label: string): Manifest {
  if (v.is(v.object({ format: v.pipe(v.number(), v.minValue(FORMAT + 1)) }), document)) {
    throw new OperatorError(`${label} is in format ${document.format}, and this version reads format ${FORMAT}.`, {
      hint: 'Upgrade kubectl-machine.',
    });
  }
  const parsed = v.safeParse(Manifest, document);
  if (parsed.success) return parsed.output;
  throw new OperatorError(`${label}: ${v.getDotPath(parsed.issues[0]) ?? 'its content'} is missing or not valid.`);
}
