import { parseJson } from '../../../kube/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import { MANAGEMENT, type Manifest } from '../manifest.ts';
import type { Recording } from '../recorder.ts';
import { TextRedactor } from './text.ts';

/** Fields are told apart by their names alone, so a kind that is added later is covered: what fits none is an identifier. */
const MESSAGE = /(message|error|description|reason|restartedBy)$/i;
const ENUMERATION =
  /^status$|(kind|type|reason|phase|state|status|severity|operator|effect|cause|policy|strategy|modes?|behavior|action|wait|dialect)$/i;
const NAME = /(name|namespace|id|owner|identity|user|manager|address|host|values?|scope|tag|source|by)$/i;
const MAP = /(labels|annotations|selector|tags|kubelets|instances|groups|sources)$/i;
const VERBATIM = /^(resourceVersion|schedule)$/;
/** The annotations whose values are kinds, or Cluster API's names for checks and hooks. */
const LISTS_CONSTANTS = /[/-](kind|checks|hooks)$/;
const QUANTITIES = /^(requests|limits|allocatable|capacity|overhead|resources)$/;

export interface Redacted extends Recording {
  /** What became of a name. */
  readonly rename: (name: string) => string;
}

export function redact(recording: Recording): Redacted {
  const text = new TextRedactor(knownWords([...recording.objects.values()].flat()));
  // The first round learns the identifiers' words, the second what the messages add to them.
  for (let round = 0; round < 2; round++) rewrite(recording, text);
  text.pseudonyms.assign();
  return { ...rewrite(recording, text), rename: (name) => text.identifier(name) };
}

function knownWords(objects: readonly KubeObject[]) {
  const setOf = (words: readonly (string | undefined)[]) => new Set(words.map((word) => word?.toLowerCase() ?? ''));
  const addressesOf = (object: object) =>
    (object as { status?: { addresses?: { address: string }[] } }).status?.addresses ?? [];
  return {
    names: setOf(objects.flatMap(({ metadata }) => [metadata.name, metadata.namespace])),
    // A provider's controller is found by the word that its kinds begin with.
    kinds: setOf(
      objects.flatMap(({ kind }) => [kind, kind.replace(/(?<=.)(Managed|Machine|Cluster|ControlPlane|Config).*/, '')]),
    ),
    hosts: setOf(
      objects.flatMap((object) => [
        /^(Node|NodeClaim|Machine)$/.test(object.kind) ? object.metadata.name : undefined,
        ...addressesOf(object).map(({ address }) => address),
      ]),
    ),
  };
}

function rewrite({ manifest, objects }: Recording, text: TextRedactor): Recording {
  const [identifier, message] = [remembering((one) => text.identifier(one)), remembering((one) => text.message(one))];

  function string(value: string, field: string): string {
    if (VERBATIM.test(field) || (ENUMERATION.test(field) && /^[A-Za-z](\w*|[a-z-]*)$/.test(value))) return value;
    if (MESSAGE.test(field) || (ENUMERATION.test(field) && value.includes(' '))) return message(value);
    // The cluster autoscaler writes a Unix time into its taints.
    if (field === 'value' && /^[12]\d{9}$/.test(value)) return value;
    if (field === 'args' || field === 'command') return value.replace(/(?<==).*|^(?!-).*/s, identifier);
    if (field === 'fields') return value.split(',').map(fieldSelector).join();
    const isConstant = /^[A-Z][a-z][A-Za-z]*$/.test(value) && !NAME.test(field) && !MAP.test(field);
    return isConstant ? value : identifier(value);
  }

  /** Such as `spec.nodeName=NAME`. */
  function fieldSelector(term: string): string {
    const [path = '', wanted = ''] = term.split('=');
    return `${path}=${string(wanted, path.replace('!', ''))}`;
  }

  /** A label's value, or an annotation's, which may hold one of this plugin's records. */
  function entry(key: string, value: unknown, field: string): unknown {
    if (QUANTITIES.test(field) || field === 'groups') return value;
    if (typeof value !== 'string') return walk(value, '');
    if (LISTS_CONSTANTS.test(key) && /^[A-Za-z, ]*$/.test(value)) return value;
    const record = value.startsWith('{') ? parseJson(value) : undefined;
    return record ? JSON.stringify(walk(record, '')) : identifier(value);
  }

  function walk(value: unknown, field: string): unknown {
    if (typeof value === 'string') return string(value, field);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => walk(item, field));
    const entries = Object.entries(value);
    const isFlat = entries.every(([, child]) => typeof child !== 'object');
    const isMap = /selector$|^resources$/i.test(field) ? isFlat : MAP.test(field) || QUANTITIES.test(field);
    return Object.fromEntries(
      entries.map(([key, child]) => {
        if (isMap) return [field === 'sources' ? sourceName(key) : identifier(key), entry(key, child, field)];
        return [/^(f:)?[a-z][A-Za-z\d]*$/.test(key) ? key : identifier(key), walk(child, key)];
      }),
    );
  }

  const sourceName = (source: string) => (source === MANAGEMENT ? source : source.replace(/(?<=\/)[^/]+/g, identifier));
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
