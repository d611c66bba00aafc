import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/hosts/*.test.ts'],
    // The files share one bridge, and count its addresses in one module.
    isolate: false,
    maxWorkers: 1,
    reporters: 'verbose',
    testTimeout: 600_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 120_000, interval: 250 } },
  },
});
