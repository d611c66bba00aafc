import { CONDITIONS } from '../../model/common-shapes.ts';
import { message } from '../../model/secrets.ts';
import { type Kept, type ObjectOf, required, text } from '../../model/shape.ts';
import { HEALTH_CHECK_FIELDS } from '../shared/health-checks.ts';
import { MACHINE_FIELDS, scalableKind } from '../shared/kinds.ts';

export const GROUP = 'machine.openshift.io';

const LIFECYCLE_HOOK = { name: required(text), owner: text };

export const MACHINE = {
  group: GROUP,
  kind: 'Machine',
  versions: ['v1beta1'],
  fields: {
    spec: {
      ...MACHINE_FIELDS.spec,
      lifecycleHooks: { preDrain: [LIFECYCLE_HOOK], preTerminate: [LIFECYCLE_HOOK] },
      providerSpec: { value: { kind: text } },
    },
    status: {
      ...MACHINE_FIELDS.status,
      phase: text,
      conditions: CONDITIONS,
      providerStatus: { conditions: CONDITIONS },
      errorReason: text,
      errorMessage: message,
      lastUpdated: text,
      authoritativeAPI: text,
    },
  },
};

export const HEALTH_CHECK = { group: GROUP, kind: 'MachineHealthCheck', fields: HEALTH_CHECK_FIELDS };
export const MACHINE_SET = scalableKind(GROUP, 'MachineSet');
export const CONTROL_PLANE_SET = scalableKind(GROUP, 'ControlPlaneMachineSet');

export type LifecycleHook = Kept<typeof LIFECYCLE_HOOK>;
export interface OpenShiftMachine extends ObjectOf<typeof MACHINE> {}
