import { podName } from '../../analysis/pods.ts';
import type { PendingPod } from '../../model/node-pool.ts';
import { refTo } from '../../model/object.ts';
import { listOf } from '../../model/words.ts';

/** How a finding on a pool speaks of the pods that wait for it. */

type Waiting = readonly Pick<PendingPod, 'pod' | 'since'>[];

export const podRefs = (waiting: Waiting) => waiting.map(({ pod }) => refTo(pod));
export const earliest = (waiting: Waiting) => waiting.reduce((first, { since }) => Math.min(first, since), Infinity);
export const waitingLine = (waiting: Waiting) =>
  waiting.length > 0 && `Waiting for a Node: ${listOf(waiting.map(({ pod }) => podName(pod)))}.`;
