import { defineConfig } from 'rolldown';

export default defineConfig({
  cwd: import.meta.dirname,
  input: { main: 'src/main.ts', complete: 'src/complete.ts' },
  platform: 'node',
  resolve: {
    alias: {
      // Its main file loads its parts in a way that no bundler can follow.
      'jsonc-parser': 'jsonc-parser/lib/esm/main.js',
      // The client library's node-fetch never uses this fallback, and loading it prints a warning from Node.js 21 on.
      'whatwg-url': 'node:url',
    },
  },
  // The client library does not declare that its generated API classes, most of its size, can be left out when unused.
  treeshake: { moduleSideEffects: [{ test: /@kubernetes[\\/]client-node/, sideEffects: false }] },
  // oclif imports TypeScript, and Ink the React developer tools, only in their development modes.
  external: ['typescript'],
  plugins: [{ name: 'no-devtools', load: { filter: { id: /ink[\\/]build[\\/]devtools\.js$/ }, handler: () => '' } }],
  transform: { target: 'node20.19', define: { 'process.env.NODE_ENV': '"production"' } },
  output: { dir: 'dist', format: 'esm', minify: true, keepNames: true, chunkFileNames: '[name]-[hash].js' },
});
