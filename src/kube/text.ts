import { CORE_SCHEMA, Type } from 'js-yaml';

const MERGE_KEY = new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (key) => key === '<<' });

/** YAML as Kubernetes tools read it: merge keys work, and timestamps stay strings. */
export const YAML_SCHEMA = CORE_SCHEMA.extend({ implicit: [MERGE_KEY] });

/** Decodes a file as editors and shells save it: UTF-8, or PowerShell's UTF-16, with or without a byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  const [first, second] = bytes;
  // Both JSON and YAML start with an ASCII character, so a zero byte gives UTF-16 away.
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return new TextDecoder('utf-16le').decode(bytes);
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return new TextDecoder('utf-16be').decode(bytes);
  return new TextDecoder().decode(bytes);
}
