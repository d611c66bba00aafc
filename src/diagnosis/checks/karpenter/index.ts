import type { Check } from '../check.ts';
import { controllerSilent } from './controller-silent.ts';
import { disruptionBlocked } from './disruption-blocked.ts';
import { drainHeld } from './drain-held.ts';
import { launchLoop } from './launch-loop.ts';
import { neverInitialized } from './never-initialized.ts';
import { podNotPlaced } from './pod-not-placed.ts';
import { poolAtLimit } from './pool-at-limit.ts';
import { poolNotReady } from './pool-not-ready.ts';

/** The checks of a controller that creates and replaces Machines as the pods need them. */
export const PROVISIONING_CHECKS: readonly Check[] = [
  drainHeld,
  controllerSilent,
  neverInitialized,
  disruptionBlocked,
  poolNotReady,
  poolAtLimit,
  launchLoop,
  podNotPlaced,
];
