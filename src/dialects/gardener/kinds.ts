import { NAMESPACED_NAME } from '../../model/common-shapes.ts';
import { message } from '../../model/secrets.ts';
import { type ObjectOf, text } from '../../model/shape.ts';
import { MACHINE_FIELDS, scalableKind } from '../shared/kinds.ts';

export const GROUP = 'machine.sapcloud.io';

export const MACHINE = {
  group: GROUP,
  kind: 'Machine',
  versions: ['v1alpha1'],
  fields: {
    spec: { ...MACHINE_FIELDS.spec, class: { name: text }, drainTimeout: text },
    status: {
      ...MACHINE_FIELDS.status,
      /** Before v0.48. */
      node: text,
      currentStatus: { phase: text, lastUpdateTime: text, preserveExpiryTime: text },
      lastOperation: { description: message, state: text },
    },
  },
};

export const MACHINE_CLASS = {
  group: GROUP,
  kind: 'MachineClass',
  fields: { secretRef: NAMESPACED_NAME, credentialsSecretRef: NAMESPACED_NAME },
};

export const MACHINE_SET = scalableKind(GROUP, 'MachineSet');
export const MACHINE_DEPLOYMENT = scalableKind(GROUP, 'MachineDeployment');

export interface GardenerMachine extends ObjectOf<typeof MACHINE> {}
export interface MachineClass extends ObjectOf<typeof MACHINE_CLASS> {}
