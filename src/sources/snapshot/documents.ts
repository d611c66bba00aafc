import { loadAll, YAMLException } from 'js-yaml';
import { printParseErrorCode, visit } from 'jsonc-parser';
import { decodeText, NOT_TEXT, pasteDamage, SAVE_AS_UTF8, YAML_SCHEMA } from '../../kube/text.ts';
import { OperatorError } from '../../model/errors.ts';
import type { InputFile } from './files.ts';
import { parseKubectlList } from './kubectl-list.ts';
import { LIMITS, pastLimit } from './limits.ts';

/** kubectl's own remarks, which `2>&1` puts in front of a dump. */
const KUBECTL_REMARKS = /^(?:(?:Warning: |No resources found|[WIE]\d{4} \d\d:).*\r?\n)+/;

/** The values in a file of JSON or YAML, one or many. Errors give a position, but never the text there. */
export function parseDocuments({ label, bytes }: InputFile): unknown[] {
  const list = parseKubectlList(bytes);
  const documents = list ? [list] : parseText(bytes, label);
  checkExpansion(documents, bytes.length + LIMITS.aliasedValues, label);
  return documents;
}

function parseText(bytes: Uint8Array, label: string): unknown[] {
  const text = decodeText(bytes).replace(KUBECTL_REMARKS, (remarks) => remarks.replace(/[^\n]/g, ''));
  if (text.includes('\0')) throw new OperatorError(`${label} ${NOT_TEXT}.`, { hint: SAVE_AS_UTF8 });
  return /^\s*(\{\s*("|\}|$)|\[)/.test(text) ? parseJsonValues(text, label) : parseYaml(text, label);
}

function malformed(label: string, line: number, column: number, problem: string): OperatorError {
  return new OperatorError(`${label}, line ${line}, column ${column}: ${problem}.`, {
    hint: 'The file is cut or malformed. Save it again, or remove it from the dump.',
  });
}

function tooDeep(label: string): OperatorError {
  return pastLimit(label, `nests deeper than the limit of ${LIMITS.depth} levels`);
}

function parseYaml(text: string, label: string): unknown[] {
  try {
    return loadAll(text, null, { schema: YAML_SCHEMA });
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep(label);
    if (!(error instanceof YAMLException)) throw error;
    if (error.reason.includes('maxDepth')) throw tooDeep(label);
    const damage = pasteDamage(text);
    if (damage) throw malformed(label, damage.line, 1, damage.problem);
    throw malformed(label, (error.mark?.line ?? 0) + 1, (error.mark?.column ?? 0) + 1, error.reason);
  }
}

function parseJsonValues(text: string, label: string): unknown[] {
  try {
    return [JSON.parse(text)];
  } catch {
    return splitJson(text, label);
  }
}

/** Values that follow one another, as `jq '.items[]'` prints them. Also the slow path that finds an error. */
function splitJson(original: string, label: string): unknown[] {
  const text = original.replace(/^---(?=\r?$)/gm, '   ');
  const values: unknown[] = [];
  for (let start = text.search(/\S/); start >= 0 && start < text.length; ) {
    const end = start + lengthOfFirstValue(text, start, label);
    values.push(JSON.parse(text.slice(start, end)));
    const gap = text.slice(end).search(/\S/);
    start = gap < 0 ? gap : end + gap;
  }
  return values;
}

class EndOfValue extends Error {}

function lengthOfFirstValue(text: string, start: number, label: string): number {
  let depth = 0;
  let length = 0;
  const open = () => {
    if (++depth > LIMITS.depth) throw tooDeep(label);
  };
  const close = (offset: number) => {
    length = offset + 1;
    if (--depth === 0 && /[\]}]/.test(text[start + offset] ?? '')) throw new EndOfValue();
  };
  const fail = (offset: number, problem: string) => {
    const before = text.slice(0, start + offset);
    const isCut = start + offset >= text.trimEnd().length || problem === 'unexpected end of string';
    const column = before.length - before.lastIndexOf('\n');
    return malformed(label, before.split('\n').length, column, isCut ? 'the JSON ends too early' : problem);
  };
  try {
    visit(
      text.slice(start),
      {
        onObjectBegin: open,
        onArrayBegin: open,
        onObjectEnd: close,
        onArrayEnd: close,
        onError(code, offset) {
          throw fail(
            offset,
            printParseErrorCode(code)
              .replace(/\B[A-Z]/g, ' $&')
              .toLowerCase(),
          );
        },
      },
      { disallowComments: true },
    );
  } catch (error) {
    if (error instanceof EndOfValue) return length;
    throw error;
  }
  throw fail(0, 'an object or a list was expected');
}

/** Aliases share one value in memory, so a small file can stand for more than any walk could finish. */
function checkExpansion(documents: readonly unknown[], mostValues: number, label: string): void {
  let values = 0;
  const walk = (value: unknown, depth: number): void => {
    if (++values > mostValues) {
      throw pastLimit(label, `has YAML aliases that add more than the limit of ${LIMITS.aliasedValues} values`);
    }
    if (typeof value !== 'object' || value === null) return;
    if (depth > LIMITS.depth) throw tooDeep(label);
    for (const field in value) walk((value as Record<string, unknown>)[field], depth + 1);
  };
  walk(documents, 0);
}
