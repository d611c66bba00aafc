import { basename } from 'node:path';

/** The entry of the single executable. A link to it under kubectl's name for completion programs completes. */
const isCompletion = basename(process.argv0).startsWith('kubectl_complete-');
const argv = process.argv.slice(2);

void (isCompletion
  ? import('./complete.ts').then(({ complete }) => complete(argv))
  : import('./main.ts').then(({ main }) => main(argv)));
