import { ADDRESSES, CONDITIONS, SPEC_WRITERS } from '../../model/common-shapes.ts';
import { flag, number, text } from '../../model/shape.ts';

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
    errorMessage: text,
    authoritativeAPI: text,
    conditions: CONDITIONS,
  },
};

export function scalableKind(group: string, kind: string) {
  return { group, kind, fields: SCALABLE_FIELDS, metadata: SPEC_WRITERS };
}
