import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RequestError } from '../../../src/kube/errors.ts';
import { type Message, parseProtobuf } from '../../../src/kube/protobuf.ts';
import { listOf, NODE } from '../../../src/kube/protobuf-messages.ts';
import { KINDS } from '../../../src/model/kinds.ts';
import { collectionOf } from '../../../src/sources/live/live-api.ts';
import { declaredNames } from '../../../src/sources/trim.ts';
import { node } from '../../builders/builtin.ts';
import { toProtobuf } from '../../lab/protobuf.ts';
import { SEED } from '../../seed.ts';

const { item, convert } = collectionOf(KINDS.node, { kind: KINDS.node });
const encode = (items) => toProtobuf(listOf(NODE), { apiVersion: 'v1', kind: 'NodeList', metadata: {}, items });
const decode = (bytes: Buffer) => (parseProtobuf(bytes, listOf(item)) as any).items;

test('every field that is declared of a Node has its number', () => {
  const namesIn = (message: Message) =>
    Object.values(message).flatMap(({ name, type }) => [name, ...(typeof type === 'string' ? [] : namesIn(type))]);
  const onlyOnOtherConditions = ['severity', 'observedGeneration'];
  const known = [...namesIn(NODE), ...onlyOnOtherConditions];
  expect([...declaredNames(KINDS.node)].filter((name) => !known.includes(name) && !name.startsWith('f:'))).toEqual([]);
});

test('an empty list has no items, and a time may be before 1970', () => {
  expect(decode(encode([]))).toEqual([]);
  const metadata = { name: 'n', creationTimestamp: '1969-12-31T23:59:58Z' };
  expect(decode(encode([{ metadata }]))).toEqual([{ metadata }]);
});

test('a reply that is cut anywhere is an error, never a shorter list', () => {
  const whole = encode([node('a'), node('b')]);
  for (let length = 4; length < whole.length; length++) {
    expect(() => decode(whole.subarray(0, length))).toThrow(RequestError);
  }
});

test('a damaged reply gives objects or a RequestError, and always ends', () => {
  const whole = encode([node('a'), node('b')]);
  const damage = fc.array(fc.tuple(fc.integer({ min: 4, max: whole.length - 1 }), fc.integer({ min: 0, max: 255 })));
  const outcomeOf = (changes: [number, number][]) => {
    const bytes = Buffer.from(whole);
    for (const [index, byte] of changes) bytes[index] = byte;
    try {
      return Array.isArray(decode(bytes).map(convert));
    } catch (error) {
      return error instanceof RequestError;
    }
  };
  fc.assert(fc.property(damage, outcomeOf), { seed: SEED, numRuns: 500 });
});
