import { randomBytes } from 'node:crypto';
import type { Action } from '../../../model/action.ts';
import type { KubeObject, StringMap } from '../../../model/object.ts';
import { ACTION_LABEL, PLUGIN_NAME } from '../../../model/records.ts';
import { formatTime } from '../../../model/time.ts';
import { capitalize } from '../../../model/words.ts';

const LONGEST_PREFIX = 200;

/** Safety rule 8: whoever describes the object later sees what was done to it. */
export function eventFor(
  { action, risk, target, description }: Pick<Action, 'action' | 'risk' | 'target' | 'description'>,
  now: number,
  annotations?: StringMap,
): KubeObject {
  const { apiVersion, kind, namespace, name, uid } = target;
  const event = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: {
      name: `${name.slice(0, LONGEST_PREFIX).replace(/[.-]+$/, '')}.${randomBytes(8).toString('hex')}`,
      namespace: namespace ?? 'default',
      labels: { [ACTION_LABEL]: action },
      annotations,
    },
    involvedObject: { apiVersion, kind, namespace, name, uid },
    type: risk === 'dangerous' ? 'Warning' : 'Normal',
    reason: action.split('-').map(capitalize).join(''),
    message: description,
    source: { component: PLUGIN_NAME },
    reportingComponent: PLUGIN_NAME,
    firstTimestamp: formatTime(now),
    lastTimestamp: formatTime(now),
    count: 1,
  };
  return event;
}
