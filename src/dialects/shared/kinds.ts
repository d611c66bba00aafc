import { ADDRESSES, CONDITIONS, SPEC_WRITERS } from '../../model/common-shapes.ts';
import { message } from '../../model/secrets.ts';
import { flag, number, refined, text } from '../../model/shape.ts';

/** What the Machines of every API that descends from the first Cluster API have in common. */
export const MACHINE_FIELDS = {
  spec: { providerID: text },
  status: { addresses: ADDRESSES, nodeRef: { name: text } },
};

/** Their MachineSets and MachineDeployments. */
export const SCALABLE_FIELDS = {
  spec: {
    replicas: number,
    paused: flag,
    minReadySeconds: number,
    state: text,
    deletePolicy: text,
    strategy: { type: text },
    template: { spec: { class: { name: text } } },
  },
  status: {
    observedGeneration: number,
    replicas: number,
    readyReplicas: number,
    updatedReplicas: number,
    errorReason: text,
    errorMessage: message,
    authoritativeAPI: text,
    conditions: CONDITIONS,
  },
};

/**
 * These controllers leave out a count of zero, as when a rollout has not begun. That the count of available Machines
 * is there shows that it was not a dump which dropped the other.
 */
const DEPLOYMENT_STATUS = refined({ ...SCALABLE_FIELDS.status, availableReplicas: number }, (status) =>
  status.availableReplicas ? { updatedReplicas: 0, ...status } : status,
);

export function scalableKind(group: string, kind: string) {
  const fields = kind === 'MachineDeployment' ? { ...SCALABLE_FIELDS, status: DEPLOYMENT_STATUS } : SCALABLE_FIELDS;
  return { group, kind, fields, metadata: SPEC_WRITERS };
}
