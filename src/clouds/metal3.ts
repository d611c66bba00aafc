import { BARE_METAL_HOST } from '../dialects/shared/hosts.ts';
import type { ObjectOf } from '../model/shape.ts';
import type { Cloud } from './cloud.ts';
import { NoAnswer } from './program.ts';
import { OFF, RUNNING, type Status, unknown } from './status.ts';

const NAME = String.raw`([a-z\d][a-z\d.-]{0,252})`;
/** The last part is the Metal3Machine or, on OpenShift, the host's uid. */
const PROVIDER_ID = new RegExp(`^(?:metal3://|baremetalhost:///)${NAME}/${NAME}(?:/${NAME})?$`);
const LEGACY_PROVIDER_ID = /^metal3:\/\/([\da-f-]{36})$/;

type BareMetalHost = ObjectOf<typeof BARE_METAL_HOST>;

/** A host whose object is missing still stands in its rack, so none is ever `gone`. */
export const metal3: Cloud = {
  source: 'Metal3',
  schemes: ['metal3', 'baremetalhost'],
  restartedBy: 'Metal3, unless its BareMetalHost has spec.online: false',
  locate(providerId) {
    const [, namespace, name, user = ''] = PROVIDER_ID.exec(providerId) ?? [];
    const [, uid] = LEGACY_PROVIDER_ID.exec(providerId) ?? [];
    if (namespace) return { place: namespace, id: `${name}/${user}` };
    return uid ? { place: '', id: uid } : undefined;
  },
  async describe(namespace, _, { management }) {
    const hosts = await management.list<BareMetalHost>({ kind: BARE_METAL_HOST, namespace: namespace || undefined });
    if (!hosts.read) throw new NoAnswer(`the BareMetalHosts were not read: ${hosts.reason}`);
    const byKey = new Map(hosts.value.map((host) => [namespace ? host.metadata.name : host.metadata.uid, host]));
    return (id) => {
      const [key, user] = id.split('/');
      const host = byKey.get(key);
      if (!host) return unknown('the management cluster has no BareMetalHost for it');
      const isSameUse = !user || user === host.metadata.uid || user === host.spec?.consumerRef?.name;
      return isSameUse ? statusOf(host) : unknown(`BareMetalHost ${key} has been released or replaced since`);
    };
  },
};

function statusOf({ metadata, spec, status }: BareMetalHost): Status {
  const annotations = Object.keys(metadata.annotations ?? {});
  const doubt = annotations.includes('baremetalhost.metal3.io/paused')
    ? 'is paused'
    : status?.operationalStatus !== 'OK'
      ? `has the operational status "${status?.operationalStatus ?? ''}"`
      : !['provisioned', 'externally provisioned'].includes(status.provisioning?.state ?? '') &&
        `is in the state "${status.provisioning?.state ?? ''}"`;
  // poweredOn keeps its old value whenever Metal3 cannot read the power.
  if (doubt) return unknown(`BareMetalHost ${metadata.name} ${doubt}, so its power state may be out of date`);
  if (status?.poweredOn === true) return RUNNING;
  if (status?.poweredOn !== false) return unknown(`BareMetalHost ${metadata.name} reports no power state`);
  // A reboot annotation holds it off only until whoever set it takes it away, which remediation does by itself.
  return spec?.online === false && !spec.disablePowerOff ? OFF : { ...OFF, restartedBy: metal3.restartedBy };
}
