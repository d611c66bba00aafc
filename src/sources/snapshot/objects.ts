import { OperatorError } from '../../model/errors.ts';
import { groupOf, type KubeObject } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import { kindKey } from '../query.ts';
import { DECLARED_KINDS, MACHINE_AND_NODE_KINDS, trimChecked } from '../trim.ts';

/** An object that was left out, since a field of it is missing or has the wrong type. */
export interface OddObject {
  /** What fits of it. */
  readonly object: KubeObject;
  /** The path of that field. */
  readonly field: string;
  readonly problem: string;
}

export interface Contents {
  readonly objects: KubeObject[];
  readonly odd: OddObject[];
  /** Kinds that appear only as an empty list, such as a `PodList`: that shows that there were none. */
  readonly emptyKinds: string[];
  /** The newest time that any object records as past. */
  newestTime: number;
}

type Fields = Readonly<Record<string, unknown>>;

/** The Kubernetes objects among a file's documents, with Lists opened. Other documents are passed over. */
export function objectsIn(documents: readonly unknown[], label: string): Contents {
  const contents: Contents = { objects: [], odd: [], emptyKinds: [], newestTime: 0 };
  const add = (value: unknown, position: string, inherited: Fields): void => {
    if (Array.isArray(value)) return value.forEach((item, index) => add(item, `${position}, item ${index + 1}`, {}));
    if (typeof value !== 'object' || value === null) return;
    const fields = withType(value as Fields, inherited);
    const { apiVersion, kind, items } = fields;
    if (!apiVersion && !kind && Array.isArray(items)) return add(items, position, {});
    if (typeof apiVersion !== 'string' || !apiVersion) return;
    // kubectl prints a List's kind after its items, so YAML that is cut anywhere lacks it.
    if (typeof kind !== 'string' || !kind || ('items' in fields && !kind.endsWith('List') && 'List'.startsWith(kind))) {
      throw new OperatorError(`${position} has an apiVersion but no kind: it ends too early.`, {
        hint: 'The file is cut. Save it again.',
      });
    }
    if (!kind.endsWith('List') || !('items' in fields)) return addObject(contents, fields, position);
    const itemKind = kind.slice(0, -'List'.length);
    if (itemKind) contents.emptyKinds.push(kindKey({ group: groupOf(apiVersion), kind: itemKind }));
    for (const [index, item] of (Array.isArray(items) ? items : []).entries()) {
      add(item, `${position}, item ${index + 1}`, itemKind ? { apiVersion, kind: itemKind } : { apiVersion });
    }
  };
  documents.forEach((value, index) => add(value, documents.length > 1 ? `${label}, document ${index + 1}` : label, {}));
  return contents;
}

/**
 * A Go client leaves `kind` empty, so tools such as OpenShift Insights save objects without it. Only Nodes are
 * recognized: of other kinds those tools save a sample, which would pass for all that there are.
 */
function withType(fields: Fields, inherited: Fields): Fields {
  if (fields.kind) return fields;
  const { nodeInfo, allocatable, daemonEndpoints } = (fields.status ?? {}) as Fields;
  const isNode = fields.metadata && (nodeInfo ?? allocatable ?? daemonEndpoints);
  return { ...fields, ...(isNode ? { apiVersion: 'v1', kind: 'Node' } : inherited) };
}

/** What support tools write over a value. Every Machine would seem to have the same provider ID or address. */
const MASK = /^(x+([.:]x+)*|\W*(hidden|redacted)\W*|\*+)$/i;

function withoutMasks(object: KubeObject): KubeObject {
  const { spec, status } = object as { spec?: { providerID?: string }; status?: { addresses?: { address: string }[] } };
  if (MASK.test(spec?.providerID ?? '')) delete spec?.providerID;
  if (status?.addresses) status.addresses = status.addresses.filter(({ address }) => !MASK.test(address));
  return object;
}

const looseKey = (group: string, kind: string) => `${kind.normalize('NFKC').replace(/\W/g, '').toLowerCase()} ${group}`;
const SPELLINGS = new Map(DECLARED_KINDS.map(({ group, kind }) => [looseKey(group, kind), kind]));

function addObject(contents: Contents, fields: Fields, position: string): void {
  const kind = String(fields.kind);
  // Taken for an unknown kind, a mistyped Machine would be missed, and its Node would look orphaned.
  const meant = SPELLINGS.get(looseKey(groupOf(String(fields.apiVersion)), kind)) ?? kind;
  if (meant !== kind) throw new OperatorError(`${position}: kind "${kind}" must be written ${meant}.`);
  const { object, mismatch } = trimChecked(fields, String(fields.apiVersion), kind);
  if (mismatch) {
    const problem = `${position} (${kind}): ${mismatch} is missing or has the wrong type`;
    if (MACHINE_AND_NODE_KINDS.has(kind)) throw new OperatorError(`${problem}.`);
    const nameless = { apiVersion: String(fields.apiVersion), kind, metadata: { name: '' } };
    contents.odd.push({ object: object ?? nameless, field: mismatch, problem });
  }
  if (mismatch || !object) return;
  contents.objects.push(withoutMasks(object));
  contents.newestTime = Math.max(contents.newestTime, newestTimeIn(fields, kind !== 'Pod'));
}

const PAST_TIMES = new Set([
  'creationTimestamp',
  'lastTransitionTime',
  'lastHeartbeatTime',
  'lastTimestamp',
  'lastObservedTime',
  'lastUpdated',
  'lastUpdateTime',
  'eventTime',
  'renewTime',
  'time',
]);

/** A pod's deletionTimestamp is a deadline, and may lie ahead. */
function newestTimeIn(value: unknown, deletionIsPast: boolean): number {
  if (typeof value !== 'object' || value === null) return 0;
  let newest = 0;
  for (const field in value) {
    const child = (value as Fields)[field];
    if (field === 'fieldsV1' || field === 'labels' || field === 'annotations') continue;
    const isPast = PAST_TIMES.has(field) || (deletionIsPast && field === 'deletionTimestamp');
    const time = isPast && typeof child === 'string' ? parseTime(child) : newestTimeIn(child, deletionIsPast);
    newest = Math.max(newest, time ?? 0);
  }
  return newest;
}
