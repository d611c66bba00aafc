import { APP_DOWN_CASES } from './app-down.ts';
import { AUTOSCALER_CASES } from './autoscaler.ts';
import { DELETING_CASES } from './deleting.ts';
import { DRAINING_CASES } from './draining.ts';
import { KARPENTER_CASES } from './karpenter.ts';
import { LEFT_BEHIND_CASES } from './left-behind.ts';
import { NODE_UNHEALTHY_CASES } from './node-unhealthy.ts';
import { NODE_CASES } from './nodes.ts';
import { OUTSIDE_DRAIN_CASES } from './outside-drains.ts';
import { OWNER_CASES } from './owners.ts';
import { PROVISIONING_CASES } from './provisioning.ts';
import { VOLUME_CASES } from './volumes.ts';

/** For each check, where it fires and the look-alikes where it must not. Several suites run over these. */
export const CASES = [
  ...DRAINING_CASES,
  ...DELETING_CASES,
  ...NODE_CASES,
  ...VOLUME_CASES,
  ...PROVISIONING_CASES,
  ...OWNER_CASES,
  ...LEFT_BEHIND_CASES,
  ...APP_DOWN_CASES,
  ...KARPENTER_CASES,
  ...NODE_UNHEALTHY_CASES,
  ...AUTOSCALER_CASES,
  ...OUTSIDE_DRAIN_CASES,
];
