import { parseJson } from '../../../kube/json.ts';
import {
  APPLICATION_RECORDS,
  applicationsIn,
  type Displaced,
  toApplicationsRecord,
} from '../../../model/application.ts';
import { CHECK_NAMES } from '../../../model/finding.ts';
import { LOG_ROLES } from '../../../model/log.ts';
import type { KubeObject } from '../../../model/object.ts';
import { readRecord, recordKey } from '../../../model/records.ts';
import { type DeclaredField, fieldsIn } from '../../../model/shape.ts';
import { SUBRESOURCES } from '../../../model/subresource.ts';
import { DECLARED_KINDS, declaredFields, MACHINE_AND_NODE_KINDS } from '../../trim.ts';
import { MANAGEMENT, type Manifest, manifestFields } from '../manifest.ts';
import type { Recording } from '../recorder.ts';
import { TextRedactor } from './text.ts';

/**
 * A field's name only picks the vocabulary that applies to it, so a wrong guess keeps no private word. A field that
 * fits none of these is an identifier, which has the smallest vocabulary.
 */
const MESSAGE = /(message|error|description|reason|restartedBy|reply)$/i;
const CONSTANT =
  /(kind|type|reasons?|phase|state|status|severity|operator|effect|cause|policy|polarity|strategy|modes?|behavior|action|operations|wait|method|dialect|authoritativeAPI)$/i;
/** The annotations whose values are kinds, states, or Cluster API's names for checks and hooks. */
const LISTS_CONSTANTS = /[/-](kind|state|checks|hooks)$/;

const QUANTITY = /^\d+(\.\d+)?([numkMGTPE]|[KMGTPE]i|e\d+)?$/;
const CRON = /^(@(hour|dai|week|month|year|annual)ly|([\d*/,? -]|mon|tue|wed|thu|fri|sat|sun)+)$/i;
/** The values that stay whole, by field. */
const LITERALS: readonly (readonly [field: RegExp, value: RegExp])[] = [
  // This plugin's own words, in the entries about logs.
  [/^(check|role|side)$/, new RegExp(`^(${[...CHECK_NAMES, ...LOG_ROLES, 'management', 'workload'].join('|')})$`)],
  [/^resourceVersion$/, /^\d+$/],
  [/^schedule$/, CRON],
  [/^(requests|limits|allocatable|capacity|overhead|resources)$/, QUANTITY],
  // The cluster autoscaler writes a Unix time into its taints.
  [/^value$/, /^[12]\d{9}$/],
];

export interface Redacted extends Recording {
  /** What became of a name. */
  readonly rename: (name: string) => string;
  readonly renameKind: (kind: string) => string;
}

export function redact(recording: Recording): Redacted {
  const text = new TextRedactor(knownWords([...recording.objects.values()].flat()));
  // The first round learns the identifiers' words, the second what the messages add to them.
  for (let round = 0; round < 2; round++) rewrite(recording, text);
  text.pseudonyms.assign();
  return {
    ...rewrite(recording, text),
    rename: (name) => text.identifier(name),
    renameKind: (kind) => text.constant(kind),
  };
}

function knownWords(objects: readonly KubeObject[]) {
  const setOf = (words: readonly (string | undefined)[]) => new Set(words.map((word) => word?.toLowerCase() ?? ''));
  const addressesOf = (object: object) =>
    (object as { status?: { addresses?: { address: string }[] } }).status?.addresses ?? [];
  const kinds = new Set(
    [...DECLARED_KINDS, ...objects, ...objects.flatMap(({ metadata }) => metadata.ownerReferences ?? [])].map(
      ({ kind }) => kind,
    ),
  );
  return {
    names: setOf(objects.flatMap(({ metadata }) => [metadata.name, metadata.namespace])),
    // A provider's controller is found by the word that its kinds begin with.
    kinds: new Set(
      [...kinds].flatMap((kind) => [kind, kind.replace(/(?<=.)(Managed|Machine|Cluster|ControlPlane|Config).*/, '')]),
    ),
    hosts: setOf(
      objects.flatMap((object) => [
        MACHINE_AND_NODE_KINDS.has(object.kind) ? object.metadata.name : undefined,
        ...addressesOf(object).map(({ address }) => address),
      ]),
    ),
  };
}

function rewrite({ manifest, objects }: Recording, text: TextRedactor): Recording {
  const identifier = remembering((one) => text.identifier(one));
  const constant = remembering((one) => text.constant(one));
  const message = remembering((one) => text.message(one));
  const [ofObjects, ofManifest] = [[...declaredFields(), ...fieldsIn(SUBRESOURCES)], manifestFields()];
  const namesOf = (fields: readonly DeclaredField[]) => new Set(fields.map(({ name }) => name));
  const fieldNames = namesOf([...ofObjects, ...ofManifest]);
  const objectMaps = namesOf(ofObjects.filter(({ isMap }) => isMap));
  const manifestMaps = namesOf(ofManifest.filter(({ isMap }) => isMap));
  const fieldName = (name: string) => (fieldNames.has(name) ? name : constant(name));
  const isLiteral = (value: string, field: string) =>
    LITERALS.some(([fields, values]) => fields.test(field) && values.test(value));

  function string(value: string, field: string): string {
    if (isLiteral(value, field)) return value;
    if (CONSTANT.test(field) && /^[A-Za-z](\w*|[a-z-]*)$/.test(value)) return constant(value);
    if (MESSAGE.test(field) || (CONSTANT.test(field) && value.includes(' '))) return message(value);
    if (field === 'args' || field === 'command') return value.replace(/^-[\w-]*|.+/gs, argument);
    if (field === 'fields') return value.split(',').map(fieldSelector).join();
    return identifier(value);
  }

  function argument(part: string): string {
    return part.startsWith('-') ? constant(part) : identifier(part);
  }

  /** Such as `spec.nodeName=NAME`. */
  function fieldSelector(term: string): string {
    const [path = '', wanted = ''] = term.split('=');
    return `${path.replace(/\w+/g, fieldName)}=${string(wanted, path.replace('!', ''))}`;
  }

  function application(app: Displaced): Displaced {
    const kind = app.kind.replace(/^([^.]*)(.*)/, (_, own: string, group: string) => constant(own) + identifier(group));
    return { ...app, kind, namespace: identifier(app.namespace), name: identifier(app.name) };
  }

  /** A label's value, or an annotation's, which may hold one of this plugin's records. */
  function entry(key: string, value: unknown, field: string): unknown {
    if (typeof value !== 'string') return walk(value, field === 'groups' ? 'kind' : '');
    if (isLiteral(value, field)) return value;
    if (LISTS_CONSTANTS.test(key) && /^[A-Z][A-Za-z\d, ]*$/.test(value)) return constant(value);
    const name = APPLICATION_RECORDS.find((one) => key === recordKey(one));
    const apps = name && applicationsIn(name, { [key]: value });
    if (apps) {
      const at = string(readRecord(name, { [key]: value })?.at ?? '', 'at');
      return JSON.stringify(toApplicationsRecord(apps.map(application), at));
    }
    const record = value.startsWith('{') ? parseJson(value) : undefined;
    return record ? JSON.stringify(walk(record, '')) : identifier(value);
  }

  function walk(value: unknown, field: string): unknown {
    if (typeof value === 'string') return string(value, field);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => walk(item, field));
    const entries = Object.entries(value);
    // One name, such as `resources`, is a map in one kind and has fields in another.
    const isFlat = entries.every(([, child]) => typeof child !== 'object');
    const isMap = manifestMaps.has(field) || (objectMaps.has(field) && isFlat);
    return Object.fromEntries(
      entries.map(([key, child]) => {
        if (isMap) return [field === 'sources' ? sourceName(key) : identifier(key), entry(key, child, field)];
        return [fieldNames.has(key) || /^[a-z]\w*$/.test(key) ? fieldName(key) : identifier(key), walk(child, key)];
      }),
    );
  }

  const sourceName = (source: string) => (source === MANAGEMENT ? source : source.replace(/[^/]+/g, identifier));
  return {
    objects: new Map([...objects].map(([source, own]) => [sourceName(source), walk(own, '') as KubeObject[]])),
    manifest: walk(manifest, '') as Manifest,
  };
}

/** A fleet repeats most of its strings thousands of times. */
function remembering(change: (text: string) => string): (text: string) => string {
  const changed = new Map<string, string>();
  return (text) => {
    const result = changed.get(text) ?? change(text);
    changed.set(text, result);
    return result;
  };
}
