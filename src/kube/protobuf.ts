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
const [VARINT, FIXED_64, DELIMITED, FIXED_32] = [0, 1, 2, 5];
const SECONDS: Message = { 1: { name: 'value', type: 'integer', form: 'always' } };
const TEXT: Message = { 1: { name: 'value', type: 'string', form: 'always' } };

export function isProtobuf(body: Buffer): boolean {
  return body.subarray(0, MAGIC.length).equals(MAGIC);
}

/** A whole reply, whose envelope has the object as its second field. */
export function parseProtobuf(body: Buffer, message: Message): object {
  const { object } = new Decoder(body, MAGIC.length).message({ 2: { name: 'object', type: message } }, body.length);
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

class Decoder {
  readonly #bytes: Buffer;
  #at: number;

  constructor(bytes: Buffer, at: number) {
    this.#bytes = bytes;
    this.#at = at;
  }

  message(fields: Message, end: number): Record<string, unknown> {
    const object: Record<string, unknown> = {};
    while (this.#at < end) {
      const tag = this.#varint();
      const [field, wireType] = [fields[tag >>> 3], tag & 7];
      const valueEnd = this.#endOfValue(wireType);
      if (valueEnd > end) throw malformed();
      if (field) {
        if (wireType !== (field.type === 'integer' || field.type === 'boolean' ? VARINT : DELIMITED)) throw malformed();
        this.#assign(object, field, valueEnd);
      }
      this.#at = valueEnd;
    }
    return object;
  }

  #assign(object: Record<string, unknown>, field: Field, end: number): void {
    const { name, form } = field;
    if (form === 'map') {
      const { key = '', value = '' } = this.message(field.type === 'quantity' ? QUANTITY_ENTRY : STRING_ENTRY, end);
      ((object[name] ??= {}) as Record<string, unknown>)[key as string] = value;
      return;
    }
    const value = this.#value(field, end);
    if (form === 'list') ((object[name] ??= []) as unknown[]).push(value);
    else if (value || form === 'always') object[name] = value;
  }

  #value({ type, keys }: Field, end: number): unknown {
    if (typeof type !== 'string') return this.message(type, end);
    if (type === 'string') return this.#bytes.toString('utf8', this.#at, end);
    if (type === 'integer') return this.#varint();
    if (type === 'boolean') return this.#varint() !== 0;
    const { value } = this.message(type === 'time' ? SECONDS : TEXT, end);
    if (type === 'time') return typeof value === 'number' ? timestampOf(value) : undefined;
    if (type === 'quantity' || typeof value !== 'string') return value;
    return keys && !keys.some((key) => value.includes(key)) ? {} : parseJson(value);
  }

  /** Leaves the position at the start of the value. */
  #endOfValue(wireType: number): number {
    if (wireType === DELIMITED) {
      const length = this.#varint();
      if (length < 0) throw malformed();
      return this.#at + length;
    }
    if (wireType === FIXED_64 || wireType === FIXED_32) return this.#at + (wireType === FIXED_64 ? 8 : 4);
    if (wireType !== VARINT) throw malformed();
    let end = this.#at;
    while ((this.#bytes[end++] ?? 0) >= 0x80);
    return end;
  }

  #varint(): number {
    const start = this.#at;
    for (let value = 0, scale = 1; this.#at < start + 10; scale *= 0x80) {
      const byte = this.#bytes[this.#at++];
      if (byte === undefined) break;
      value += (byte & 0x7f) * scale;
      // Only a negative number takes ten bytes, and it has more bits than a double holds.
      if (byte < 0x80) return this.#at < start + 10 ? value : negativeIn(this.#bytes.subarray(start, this.#at));
    }
    throw malformed();
  }
}

const entryOf = (type: Scalar): Message => ({ 1: { name: 'key', type: 'string' }, 2: { name: 'value', type } });
const [STRING_ENTRY, QUANTITY_ENTRY] = [entryOf('string'), entryOf('quantity')];

function negativeIn(bytes: Buffer): number {
  return Number(
    BigInt.asIntN(
      64,
      bytes.reduceRight((value, byte) => (value << 7n) | BigInt(byte & 0x7f), 0n),
    ),
  );
}

function timestampOf(seconds: number): string | undefined {
  return (new Date(seconds * 1000).toJSON() as string | null)?.replace('.000Z', 'Z');
}
