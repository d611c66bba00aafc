import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.{ts,tsx}'],
          testTimeout: 180_000,
          hookTimeout: 120_000,
          // No test changes a module, and loading the source anew for each file would take a third of the time.
          isolate: false,
          experimental: { fsModuleCache: true },
          maxWorkers: '100%',
        },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          globalSetup: 'test/lab/global-setup.ts',
          // Each worker starts one lab and keeps it from file to file, which isolation would forbid.
          isolate: false,
          experimental: { fsModuleCache: true },
          maxWorkers: Number(process.env.LAB_WORKERS ?? 3),
          sequence: { groupOrder: 1 },
          testTimeout: 120_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 30_000, interval: 50 } },
        },
      },
    ],
  },
});
