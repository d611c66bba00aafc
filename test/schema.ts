import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';

const published = JSON.parse(readFileSync(new URL('../schema/report.schema.json', import.meta.url), 'utf8'));

/** The published schema allows fields that later releases add. Today's output must have none that it does not describe. */
const closed = JSON.parse(JSON.stringify(published), (_, value) =>
  value?.type === 'object' && value.properties ? { ...value, additionalProperties: false } : value,
);

const ajv = new Ajv({ allErrors: true });
const validate = ajv.compile(closed);

/** Every JSON output that a test reads comes through here. */
export function checkOutput<T>(output: T): T {
  if (!validate(output)) throw new Error(`The output does not fit the schema: ${ajv.errorsText(validate.errors)}`);
  return output;
}
