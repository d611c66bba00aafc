import { expect, onTestFinished } from 'vitest';
import type { ApiName } from '../builders/fleet.ts';
import { type Lab, startLab } from './lab.ts';
import { LiveFleet, REAL_VERSION } from './live-fleet.ts';

/** One lab for each worker. It ends with the worker, as every process in it is tethered. */
let lab: Promise<Lab> | undefined;

export const theLab = () => (lab ??= startLab());

/** Cluster API before v1.6.2, and a current one. With LAB_CONTROLLER, whichever it is. */
export const CLUSTER_APIS: ApiName[] = REAL_VERSION ? [REAL_VERSION] : ['v1beta1', 'v1beta2'];
export const EVERY_API: ApiName[] = REAL_VERSION
  ? CLUSTER_APIS
  : [...CLUSTER_APIS, 'kubermatic', 'openshift', 'gardener'];
/** Where other tests cover each API's own part, two suffice, which keeps CI short. LAB_FULL=1 takes them all. */
export const sampleOf = <T>(all: readonly T[]) =>
  process.env.LAB_FULL ? all : all.filter((_, index) => index % 3 === 0);
export const only = (...names: ApiName[]) => EVERY_API.filter((name) => names.includes(name));

/** For a test that any Cluster API will do for. */
export const CAPI_DEFAULT = CLUSTER_APIS[0];

export async function startFleet(name: ApiName = CAPI_DEFAULT, options?: Parameters<typeof LiveFleet.start>[2]) {
  const fleet = await LiveFleet.start(await theLab(), name, options);
  onTestFinished(() => fleet.stop());
  return fleet;
}

/** Asserts the exit code, and shows the output when it is another. */
export async function expectExit<T extends { code: unknown; text: string }>(
  code: number,
  running: Promise<T>,
): Promise<T> {
  const result = await running;
  expect(result.code, result.text).toBe(code);
  return result;
}

export async function findingsOf(fleet: LiveFleet, flags = '') {
  const { report } = await fleet.run(`doctor -o json --stuck-after 0s ${flags}`.trim());
  return report.findings.map(({ check, subject }) => `${check} ${subject.name}`).sort();
}
