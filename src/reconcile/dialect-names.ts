import { DIALECTS } from '../dialects/index.ts';

/** The values of `--dialect`. */
export const DIALECT_NAMES: readonly string[] = DIALECTS.map(({ name }) => name);
