import { CONDITIONS } from '../../model/common-shapes.ts';
import { message } from '../../model/secrets.ts';
import { type ObjectOf, text } from '../../model/shape.ts';
import { MACHINE_FIELDS, scalableKind } from '../shared/kinds.ts';

const GROUP = 'cluster.k8s.io';

export const MACHINE = {
  group: GROUP,
  kind: 'Machine',
  versions: ['v1alpha1'],
  metadata: { managedFields: [{ manager: text, time: text }] },
  fields: {
    spec: { ...MACHINE_FIELDS.spec, providerSpec: { value: { cloudProvider: text } } },
    status: {
      ...MACHINE_FIELDS.status,
      conditions: CONDITIONS,
      errorReason: text,
      errorMessage: message,
      lastUpdated: text,
    },
  },
};

export const MACHINE_SET = scalableKind(GROUP, 'MachineSet');
export const MACHINE_DEPLOYMENT = scalableKind(GROUP, 'MachineDeployment');

export interface KubermaticMachine extends ObjectOf<typeof MACHINE> {}
