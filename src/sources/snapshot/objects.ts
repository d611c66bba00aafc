import { OperatorError } from '../../model/errors.ts';
import { groupOf, type KubeObject } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import { kindKey } from '../query.ts';
import { trimChecked } from '../trim.ts';

export interface Contents {
  readonly objects: KubeObject[];
  /** Kinds that appear only as an empty list, such as a `PodList`: that shows that there were none. */
  readonly emptyKinds: string[];
  /** The newest time that any object records as past. */
  newestTime: number;
}

type Fields = Readonly<Record<string, unknown>>;

/** The Kubernetes objects among a file's documents, with Lists opened. Other documents are passed over. */
export function objectsIn(documents: readonly unknown[], label: string): Contents {
  const contents: Contents = { objects: [], emptyKinds: [], newestTime: 0 };
  const add = (value: unknown, position: string, inherited: Fields): void => {
    if (Array.isArray(value)) return value.forEach((item, index) => add(item, `${position}, item ${index + 1}`, {}));
    if (typeof value !== 'object' || value === null) return;
    const fields: Fields = 'kind' in value ? (value as Fields) : { ...inherited, ...value };
    const { apiVersion, kind, items } = fields;
    if (typeof apiVersion !== 'string') return;
    // kubectl prints a List's kind after its items, so YAML that is cut anywhere lacks it.
    if (typeof kind !== 'string' || ('items' in fields && !kind.endsWith('List') && 'List'.startsWith(kind))) {
      throw new OperatorError(`${position} has an apiVersion but no kind: it ends too early.`, {
        hint: 'The file is cut. Save it again.',
      });
    }
    if (!kind.endsWith('List') || !('items' in fields)) return addObject(contents, fields, position);
    const itemKind = kind.slice(0, -'List'.length);
    if (itemKind) contents.emptyKinds.push(kindKey({ group: groupOf(apiVersion), kind: itemKind }));
    for (const [index, item] of (Array.isArray(items) ? items : []).entries()) {
      add(item, `${position}, item ${index + 1}`, { apiVersion, kind: itemKind || undefined });
    }
  };
  documents.forEach((value, index) => add(value, documents.length > 1 ? `${label}, document ${index + 1}` : label, {}));
  return contents;
}

function addObject(contents: Contents, fields: Fields, position: string): void {
  const kind = String(fields.kind);
  const { object, mismatch } = trimChecked(fields, String(fields.apiVersion), kind);
  if (mismatch) throw new OperatorError(`${position} (${kind}): ${mismatch} is missing or has the wrong type.`);
  if (!object) return;
  contents.objects.push(object);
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
  for (const [field, child] of Object.entries(value)) {
    if (field === 'fieldsV1' || field === 'labels' || field === 'annotations') continue;
    const isPast = PAST_TIMES.has(field) || (deletionIsPast && field === 'deletionTimestamp');
    const time = isPast && typeof child === 'string' ? parseTime(child) : newestTimeIn(child, deletionIsPast);
    newest = Math.max(newest, time ?? 0);
  }
  return newest;
}
