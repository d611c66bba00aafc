import { basename } from 'node:path';
import * as v from 'valibot';
import { cloudOf } from './built-in.ts';
import type { Cloud } from './cloud.ts';
import { json } from './program.ts';
import { GONE, OFF, RUNNING, unknown } from './status.ts';

/** The program may be a careless script, so an ID can neither pass for an option nor mean anything to a shell. */
const PROVIDER_ID = /^\w[\w.:/@=+-]{0,1023}$/;

export function isSafeArgument(providerId: string): boolean {
  return PROVIDER_ID.test(providerId) && !providerId.split('/').includes('..');
}

/** `--instance-command`: it gets provider IDs as arguments, and prints an object that maps each to its state. */
export function commandCloud(program: string): Cloud {
  const source = basename(program);
  return {
    source,
    schemes: [],
    batchSize: 500,
    locate(providerId) {
      if (!isSafeArgument(providerId)) return undefined;
      return { place: '', id: providerId, scope: scopeOf(providerId) };
    },
    async describe(_, ids, { run }) {
      const states = await run({ program, args: ids, reply: json(v.record(v.string(), v.unknown())) });
      return (id) => {
        if (states[id] === 'running') return RUNNING;
        if (states[id] === 'gone') return GONE;
        if (states[id] === 'off') return { ...OFF, restartedBy: cloudOf(id)?.restartedBy };
        return unknown(`${source} did not say that it is running, off or gone`);
      };
    },
  };
}

/** In an ID of an unfamiliar form, any part before the last may name an account or a region. */
function scopeOf(providerId: string): string {
  const cloud = cloudOf(providerId);
  const location = cloud?.locate(providerId);
  if (location) return `${cloud?.source} ${location.scope ?? location.place}`;
  return providerId.slice(0, providerId.lastIndexOf('/') + 1).toLowerCase();
}
