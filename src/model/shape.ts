import type { KubeObject, StringMap } from './object.ts';

/**
 * A shape lists the fields of a kind that are read. It gives their TypeScript type (`Kept`), drops every other field
 * (`keep`), and finds those of the wrong type. So a field that is not declared does not compile, and cannot leak.
 *
 * `{ name: text }` is an object, `[text]` a list, and `{}` an object of which only the presence matters.
 */
export type Shape = Leaf<unknown> | readonly Shape[] | Fields;

export interface Fields {
  readonly [field: string]: Shape;
}

/** The path to each field that was dropped for its type, or is required and absent. */
export type Mismatches = string[][];

/** Gives undefined for a value of the wrong type. */
type Leaf<T> = (value: unknown, mismatches: Mismatches) => T | undefined;

type RequiredIn<S> = { [F in keyof S]: S[F] extends { readonly required: true } ? F : never }[keyof S];

export type Kept<S> =
  S extends Leaf<infer T>
    ? T
    : S extends readonly (infer Item)[]
      ? readonly Kept<Item>[]
      : { readonly [F in RequiredIn<S>]: Kept<S[F]> } & {
          readonly [F in Exclude<keyof S, RequiredIn<S>>]?: Kept<S[F]>;
        };

/** One kind, and its fields beside `metadata`. */
export interface Declaration<F extends Fields = Fields> {
  readonly group: string;
  readonly kind: string;
  readonly fields: F;
  /** Fields of `metadata` beyond those that every kind keeps. */
  readonly metadata?: Fields;
}

export type ObjectOf<D extends { readonly fields: Fields }> = KubeObject & Kept<D['fields']>;

/** Unquoted in YAML, a name or label value such as `1.30` or `true` is not a string. */
export const text: Leaf<string> = (value) =>
  typeof value === 'string' ? value : typeof value === 'number' || typeof value === 'boolean' ? `${value}` : undefined;

export const number: Leaf<number> = (value) =>
  typeof value === 'number' ? value : typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : undefined;

export const numberOrText: Leaf<number | string> = (value) =>
  typeof value === 'number' || typeof value === 'string' ? value : undefined;

export const flag: Leaf<boolean> = (value) =>
  typeof value === 'boolean' ? value : value === 'true' || value === 'false' ? value === 'true' : undefined;

export const time: Leaf<string> = (value) =>
  typeof value === 'string' && !Number.isNaN(Date.parse(value)) ? value : undefined;

/** A key that is written as `key:` is present, and empty. */
export const textMap: Leaf<StringMap> = (value, mismatches) => {
  if (!isRecord(value)) return undefined;
  if (Object.values(value).every((entry) => typeof entry === 'string')) return value as StringMap;
  const entries = Object.entries(value).map(([key, entry]) => [key, text(entry ?? '', mismatches)] as const);
  for (const [key, entry] of entries) if (entry === undefined) mismatches.push([key]);
  return Object.fromEntries(entries.map(([key, entry = '']) => [key, entry]));
};

/** An object that lacks this field is dropped whole. */
export function required<S extends Shape>(shape: S): Leaf<Kept<S>> & { readonly required: true } {
  return Object.assign((value: unknown, mismatches: Mismatches) => keep(value, shape, mismatches), {
    required: true as const,
    shape,
  });
}

/** Rewrites a field once it is known to fit. What `rewrite` returns must fit too, since a snapshot is read again. */
export function refined<S extends Shape, T>(shape: S, rewrite: (kept: Kept<S>) => T): Leaf<T> {
  const leaf: Leaf<T> = (value, mismatches) => {
    const kept = keep(value, shape, mismatches);
    return kept === undefined ? undefined : rewrite(kept);
  };
  return Object.assign(leaf, { shape });
}

export interface DeclaredField {
  readonly name: string;
  /** Its keys are a user's to choose. */
  readonly isMap: boolean;
}

/** Every field that a shape declares, at any depth. */
export function fieldsIn(shape: Shape): DeclaredField[] {
  const inner = unwrapped(shape);
  if (typeof inner === 'function') return [];
  return Object.entries(inner).flatMap(([name, field]) => [
    { name, isMap: unwrapped(field) === textMap },
    ...fieldsIn(field),
  ]);
}

function unwrapped(shape: Shape): Shape {
  if (Array.isArray(shape)) return unwrapped(shape[0] as Shape);
  return typeof shape === 'function' && 'shape' in shape ? unwrapped(shape.shape as Shape) : shape;
}

/** What fits the shape. A null is an absent field. */
export function keep<S extends Shape>(value: unknown, shape: S, mismatches: Mismatches): Kept<S> | undefined {
  if (typeof shape === 'function') return shape(value, mismatches) as Kept<S> | undefined;
  const kept = Array.isArray(shape)
    ? keepItems(value, shape[0] as Shape, mismatches)
    : keepFields(value, shape as Fields, mismatches);
  return kept as Kept<S> | undefined;
}

function keepItems(value: unknown, shape: Shape, mismatches: Mismatches): unknown[] | undefined {
  if (!Array.isArray(value)) return undefined;
  return value.map((item, index) => keepAt(index, item, shape, mismatches)).filter((item) => item !== undefined);
}

function keepFields(value: unknown, shape: Fields, mismatches: Mismatches): object | undefined {
  if (!isRecord(value)) return undefined;
  const kept: Record<string, unknown> = {};
  for (const field in shape) {
    const fieldShape = shape[field] as Shape;
    const fieldValue = value[field] ?? undefined;
    const isRequired = typeof fieldShape === 'function' && 'required' in fieldShape;
    if (fieldValue === undefined && !isRequired) continue;
    const keptValue = keepAt(field, fieldValue, fieldShape, mismatches);
    if (keptValue !== undefined) kept[field] = keptValue;
    else if (isRequired) return undefined;
  }
  return kept;
}

/** Paths are built on the way out, so that an object which fits pays nothing for them. */
function keepAt(step: string | number, value: unknown, shape: Shape, mismatches: Mismatches): unknown {
  const before = mismatches.length;
  const kept = keep(value, shape, mismatches);
  if (kept === undefined && mismatches.length === before) mismatches.push([]);
  for (let index = before; index < mismatches.length; index++) mismatches[index]?.unshift(String(step));
  return kept;
}

function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
