import { existsSync } from 'node:fs';
import { join } from 'node:path';

const sharedFolder = process.env.KUBECTL_MACHINE_SHARED ?? join(import.meta.dirname, '..', '..', 'shared');

/**
 * A path in the optional folder of outside files (captures of real controllers, upstream CRDs), which is `../shared`
 * or what KUBECTL_MACHINE_SHARED names. Undefined when it is not there: the tests that need it then skip.
 */
export function sharedPath(...segments: string[]): string | undefined {
  const path = join(sharedFolder, ...segments);
  return existsSync(path) ? path : undefined;
}
