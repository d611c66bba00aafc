import type { Field, Message } from '../../src/kube/protobuf.ts';
import { remembered } from '../../src/model/collections.ts';
import type { Raw } from '../builders/object.ts';

function varint(value: number) {
  if (value >= 0 && value < 0x80) return Buffer.from([value]);
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest >= 0x80n; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return Buffer.from([...bytes, Number(rest)]);
}

const integer = (number: number, value: number) => Buffer.concat([varint(number << 3), varint(value)]);

function delimited(number: number, ...parts: (Buffer | string)[]) {
  const content = Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));
  return Buffer.concat([varint((number << 3) | 2), varint(content.length), content]);
}

/** Many Nodes share one image. */
const encoded = new WeakMap<object, Buffer>();

function single(number: number, type: Field['type'], value: any): Buffer {
  if (type === 'integer' || type === 'boolean') return integer(number, Number(value));
  if (type === 'time') return delimited(number, integer(1, Math.floor(Date.parse(value) / 1000)));
  if (type === 'quantity') return delimited(number, delimited(1, value));
  if (type === 'fieldSet') return delimited(number, delimited(1, JSON.stringify(value)));
  if (type === 'string') return delimited(number, value);
  return delimited(
    number,
    remembered(encoded, value, () => Buffer.concat(fieldsOf(type, value))),
  );
}

function fieldsOf(message: Message, object: Raw): Buffer[] {
  return Object.entries(message).flatMap(([key, { name, type, form }]) => {
    const [number, value] = [Number(key), object[name]];
    if (value === undefined || value === null) return [];
    if (form !== 'map') return (form === 'list' ? value : [value]).map((item) => single(number, type, item));
    return Object.entries(value).map(([entry, item]) => delimited(number, delimited(1, entry), single(2, type, item)));
  });
}

/** As an API server sends an object, and as it stores Kubernetes' own kinds in etcd. */
export function toProtobuf(message: Message, object: Raw): Buffer {
  const type = delimited(1, delimited(1, object.apiVersion), delimited(2, object.kind));
  return Buffer.concat([Buffer.from('k8s\0'), type, delimited(2, ...fieldsOf(message, object))]);
}
