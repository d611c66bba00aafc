import { defineConfig } from 'rolldown';

export default defineConfig({
  cwd: import.meta.dirname,
  // The command map is an entry of the same build, so that oclif loads it from disk and still shares one oclif.
  input: { main: 'src/main.ts', complete: 'src/complete.ts', commands: 'src/commands/index.ts' },
  platform: 'node',
  resolve: {
    alias: {
      // Its main file loads its parts in a way that no bundler can follow.
      'jsonc-parser': 'jsonc-parser/lib/esm/main.js',
      // The client library's node-fetch never uses this fallback, and loading it prints a warning from Node.js 21 on.
      'whatwg-url': 'node:url',
    },
  },
  // oclif and Ink import these only in their development modes.
  external: ['typescript', 'react-devtools-core'],
  transform: { target: 'node20.19', define: { 'process.env.NODE_ENV': '"production"' } },
  output: { dir: 'dist', format: 'esm', minify: true, keepNames: true, chunkFileNames: '[name]-[hash].js' },
});
