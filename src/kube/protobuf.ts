import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import { RequestError } from './errors.ts';
import { parseJson } from './json.ts';

/**
 * Reads Kubernetes' protobuf into what its JSON would have given. A field that a message does not list is stepped over
 * by its length, so that a Node's images cost nothing.
 */

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';

export type Scalar = 'string' | 'integer' | 'boolean' | 'time' | 'quantity' | 'fieldSet';

export interface Field {
  readonly name: string;
  readonly type: Scalar | Message;
  /** Protobuf writes every empty value, and JSON only those that are `always` there. */
  readonly form?: 'always' | 'list' | 'map' | undefined;
  /** Of a `fieldSet`, which is JSON: it reads as empty unless it has one of these keys. */
  readonly keys?: readonly string[];
}

/** By field number. */
export type Message = Readonly<Record<number, Field>>;

const MAGIC = Buffer.from('k8s\0');
const SECONDS: Message = { 1: { name: 'value', type: 'integer', form: 'always' } };
const TEXT: Message = { 1: { name: 'value', type: 'string', form: 'always' } };

export function isProtobuf(body: Buffer): boolean {
  return body.subarray(0, MAGIC.length).equals(MAGIC);
}

/** A whole reply, whose envelope has the object as its second field. */
export function parseProtobuf(body: Buffer, message: Message): object {
  const { object } = decode(body.subarray(MAGIC.length), { 2: { name: 'object', type: message } });
  if (!object) throw malformed();
  // Nothing at all is written for an empty list.
  const lists = Object.values(message).filter(({ form }) => form === 'list');
  return { ...Object.fromEntries(lists.map(({ name }) => [name, []])), ...object };
}

/** The message with only the fields of these names, at any depth. */
export function narrowed(message: Message, names: ReadonlySet<string>): Message {
  const keys = [...names].filter((name) => name.startsWith('f:')).map((name) => JSON.stringify(name));
  const narrow = (field: Field): Field => {
    if (field.type === 'fieldSet') return { ...field, keys };
    return typeof field.type === 'string' ? field : { ...field, type: narrowed(field.type, names) };
  };
  const kept = Object.entries(message).filter(([, { name }]) => names.has(name));
  return Object.fromEntries(kept.map(([number, field]) => [number, narrow(field)]));
}

const malformed = () => new RequestError('broken', 'the reply was cut, or is not the protobuf of Kubernetes');

function decode(bytes: Buffer, fields: Message): Record<string, unknown> {
  try {
    return readMessage(new BinaryReader(bytes), fields, bytes.length);
  } catch {
    throw malformed();
  }
}

function readMessage(reader: BinaryReader, fields: Message, end: number): Record<string, unknown> {
  const object: Record<string, unknown> = {};
  while (reader.pos < end) {
    const [number, wireType] = reader.tag();
    const field = fields[number];
    if (!field) reader.skip(wireType);
    else if (wireType === wireTypeOf(field)) assign(reader, object, field);
    else throw malformed();
  }
  if (reader.pos !== end) throw malformed();
  return object;
}

function wireTypeOf({ type }: Field): WireType {
  return type === 'integer' || type === 'boolean' ? WireType.Varint : WireType.LengthDelimited;
}

function readNested(reader: BinaryReader, fields: Message): Record<string, unknown> {
  const length = reader.uint32();
  return readMessage(reader, fields, reader.pos + length);
}

function assign(reader: BinaryReader, object: Record<string, unknown>, field: Field): void {
  const { name, form } = field;
  if (form === 'map') {
    const { key = '', value = '' } = readNested(reader, field.type === 'quantity' ? QUANTITY_ENTRY : STRING_ENTRY);
    ((object[name] ??= {}) as Record<string, unknown>)[key as string] = value;
    return;
  }
  const value = readValue(reader, field);
  if (form === 'list') ((object[name] ??= []) as unknown[]).push(value);
  else if (value || form === 'always') object[name] = value;
}

function readValue(reader: BinaryReader, { type, keys }: Field): unknown {
  if (typeof type !== 'string') return readNested(reader, type);
  if (type === 'string') return reader.string();
  if (type === 'integer') return Number(reader.int64());
  if (type === 'boolean') return reader.bool();
  const { value } = readNested(reader, type === 'time' ? SECONDS : TEXT);
  if (type === 'time') return typeof value === 'number' ? timestampOf(value) : undefined;
  if (type === 'quantity' || typeof value !== 'string') return value;
  return keys && !keys.some((key) => value.includes(key)) ? {} : parseJson(value);
}

const entryOf = (type: Scalar): Message => ({ 1: { name: 'key', type: 'string' }, 2: { name: 'value', type } });
const [STRING_ENTRY, QUANTITY_ENTRY] = [entryOf('string'), entryOf('quantity')];

function timestampOf(seconds: number): string | undefined {
  return (new Date(seconds * 1000).toJSON() as string | null)?.replace('.000Z', 'Z');
}
