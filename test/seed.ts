/** The seed of every property test. They hold on any: `PROPERTY_SEED=7 npm test` tries another. */
export const SEED = Number(process.env.PROPERTY_SEED ?? 1);
