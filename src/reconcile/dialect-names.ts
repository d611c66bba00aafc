import { DIALECTS } from '../dialects/index.ts';
import { noMachineApi } from '../dialects/none/dialect.ts';

/** The values of `--dialect`. */
export const DIALECT_NAMES: readonly string[] = [...DIALECTS, noMachineApi].map(({ name }) => name);

/** What kubectl takes for the dialects' kinds. */
export const DIALECT_SHORT_NAMES: Readonly<Record<string, string>> = Object.fromEntries(
  DIALECTS.flatMap(({ shortNames = {} }) => Object.entries(shortNames)),
);
