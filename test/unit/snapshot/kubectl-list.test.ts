import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseKubectlList } from '../../../src/sources/snapshot/kubectl-list.ts';
import { SEED } from '../../seed.ts';

const printed = (items) => `${JSON.stringify({ apiVersion: 'v1', items, kind: 'List', metadata: {} }, null, 4)}\n`;
/** Large enough for a few to fill a piece, with text that looks like the end of an item. */
const item = fc.record({
  value: fc.jsonValue({ stringUnit: 'grapheme' }),
  padding: fc.nat(3000).map((times) => 'é\n        },\n    ]'.repeat(times)),
});
const items = fc.array(item, { minLength: 1 });

test('a List that is parsed in pieces is what JSON.parse gives', () => {
  const property = fc.property(items.map(printed), (text) => {
    expect(JSON.stringify(parseKubectlList(Buffer.from(text)))).toBe(JSON.stringify(JSON.parse(text)));
  });
  fc.assert(property, { seed: SEED, numRuns: 30 });
});

test('one that is cut, or followed by another, is left to the parser of whole files', () => {
  const property = fc.property(items.map(printed), fc.nat(), (text, cut) => {
    expect(parseKubectlList(Buffer.from(text.slice(0, cut % (text.length - 1))))).toBeUndefined();
    expect(parseKubectlList(Buffer.from(text + text))).toBeUndefined();
  });
  fc.assert(property, { seed: SEED, numRuns: 30 });
});
