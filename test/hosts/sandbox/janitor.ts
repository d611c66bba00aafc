import { text } from 'node:stream/consumers';
import { removeRun } from './run.ts';

// The kernel closes stdin however the run ends, SIGKILL included.
await text(process.stdin);
await removeRun(process.argv[2]);
