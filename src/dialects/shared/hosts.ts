import { flag, text } from '../../model/shape.ts';

/** Metal3's host, which both Cluster API and OpenShift use. No owner reference leads to it, and no condition has its state. */
export const BARE_METAL_HOST = {
  group: 'metal3.io',
  kind: 'BareMetalHost',
  fields: {
    spec: {
      online: flag,
      disablePowerOff: flag,
      consumerRef: { apiVersion: text, apiGroup: text, kind: text, namespace: text, name: text },
    },
    status: {
      poweredOn: flag,
      operationalStatus: text,
      errorType: text,
      errorMessage: text,
      provisioning: { state: text },
    },
  },
};

/** Whether a host in this state writes or wipes its disks. */
export function isSlowState(state: string | undefined): boolean {
  return /^(inspecting|preparing|provisioning|deprovisioning|image-installing|(STATE_)?RUNNING)$/.test(state ?? '');
}
