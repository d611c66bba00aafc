import { CORE_SCHEMA, Type } from 'js-yaml';

/** The web's way to decode: UTF-8, unless a byte order mark says UTF-16, as PowerShell's files do. kubectl agrees. */
export { legacyHookDecode as decodeText } from '@exodus/bytes/encoding-lite.js';

const MERGE_KEY = new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (key) => key === '<<' });

/** YAML as Kubernetes tools read it: merge keys work, and timestamps stay strings. */
export const YAML_SCHEMA = CORE_SCHEMA.extend({ implicit: [MERGE_KEY] });

/** Why decoded text cannot be JSON or YAML, neither of which may hold a zero. */
export const NOT_TEXT = 'is binary, UTF-32, or UTF-16 without a byte order mark';
export const SAVE_AS_UTF8 = 'Save it as UTF-8.';

const PASTE_MARKS = [
  [/^```/m, 'it has a Markdown code fence'],
  [/^ *\u00a0|:\u00a0/m, 'it has a no-break space where a space belongs'],
  [/^ *\t/m, 'it is indented with a tab'],
] as const;

/** For YAML that failed to parse: what copying from a ticket or a web page did to it, which parsers do not name. */
export function pasteDamage(text: string): { readonly line: number; readonly problem: string } | undefined {
  const [pattern, problem] = PASTE_MARKS.find(([mark]) => mark.test(text)) ?? [];
  return pattern && problem && { line: text.slice(0, text.search(pattern)).split('\n').length, problem };
}
