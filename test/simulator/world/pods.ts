import type { Raw } from '../../builders/object.ts';

export const isTerminating = ({ metadata }: Raw) => metadata.deletionTimestamp !== undefined;
export const isFinished = ({ status }: Raw) => status.phase === 'Succeeded';
export const isActive = (pod: Raw) => !isTerminating(pod) && !isFinished(pod);
/** Of a pod or a Node. */
export const isReady = ({ status }: Raw) =>
  status.conditions[0].type === 'Ready' && status.conditions[0].status === 'True';
export const isUnschedulable = ({ status }: Raw) => status.conditions[0].reason === 'Unschedulable';
export const isCrashing = ({ status }: Raw) => status.containerStatuses !== undefined;
export const appNameOf = ({ metadata }: Raw): string => metadata.labels.app;
