import { present } from '../../model/collections.ts';
import type { ProviderPart } from '../../model/machine.ts';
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

const MOST_SPARES = 3;

/** How providers say that their inventory has no host for a Machine. */
export const NO_FREE_HOST = /\bno (\w+ ){0,2}\w*hosts?\b/i;

/** Why the hosts that nothing has claimed are of no use to a Machine that waits for one. */
export function unusableSpares(spares: readonly { part: ProviderPart; state: string | undefined }[]): ProviderPart[] {
  const isUsable = ({ part, state = '' }: (typeof spares)[number]) =>
    !part.isError && /^(available|ready|)$/.test(state);
  // Where a host is ready and still not taken, the fault is in what the Machine asks for.
  const isCause = !spares.some(isUsable);
  return spares
    .filter((spare) => !isUsable(spare))
    .sort((a, b) => Number(b.part.isError) - Number(a.part.isError))
    .slice(0, MOST_SPARES)
    .map(({ part }) => ({
      ...part,
      complaints: part.complaints
        .slice(0, 1)
        .map((said) => ({ ...said, meaning: present(['it is free, but cannot be used', said.meaning]).join(': ') })),
      isError: isCause && part.isError,
      advice: 'Get that host available, or add another. The Machine then takes it, so there is no need to delete it.',
    }));
}
