import type { Hook } from '../../model/machine.ts';
import type { StringMap } from '../../model/object.ts';
import { PLUGIN_NAME } from '../../model/records.ts';
import { compareText } from '../../model/words.ts';
import { KEYS } from './keys.ts';

export const GUARD_KEY = `${KEYS.preTerminateHook}/${PLUGIN_NAME}`;

/** The hooks with which the kubeadm, k0smotron, RKE2, K3s, Talos and Rancher control planes remove an etcd member. */
const REMOVES_MEMBER = /^(kcp|rke2|kthrees|tcp|rke-bootstrap)-cleanup$/;
/** How the hook of any other control plane gives itself away, in its name or its owner's. */
const SOUNDS_LIKE_PROVIDER = /clean-?up|member|quorum|leave|control-?plane/i;

/** Whether the instance is known to outlive its etcd member. K3s's hook is the bare prefix, with the value `k3s`. */
export function removesMember({ name, key, owner }: Hook): boolean {
  return REMOVES_MEMBER.test(name) || (key === KEYS.preTerminateHook && owner === 'k3s');
}

/** The controller tests only the prefix, so a key without a slash is a hook too. */
export function hooksIn(annotations: StringMap, labels: StringMap = {}, ownerKind = ''): Hook[] {
  const isControlPlane = KEYS.controlPlane in labels || KEYS.externalEtcd in labels || KEYS.rancherEtcd in labels;
  const provider = /^(.+)ControlPlane$/.exec(ownerKind)?.[1]?.toLowerCase();
  const hooks: Hook[] = [];
  for (const [key, value] of Object.entries(annotations)) {
    if (!key.startsWith(KEYS.preDrainHook) && !key.startsWith(KEYS.preTerminateHook)) continue;
    const name = key.slice(key.indexOf('/') + 1);
    const words = `${name === key ? '' : name} ${value}`.toLowerCase();
    const isProviders = name === key || SOUNDS_LIKE_PROVIDER.test(words) || (provider && words.includes(provider));
    const isEtcd = REMOVES_MEMBER.test(name) || words.includes('etcd') || (isControlPlane && isProviders);
    hooks.push({
      step: key.startsWith(KEYS.preDrainHook) ? 'pre-drain-hooks' : 'pre-terminate-hooks',
      name,
      key,
      owner: value || (isEtcd ? 'the control plane controller' : undefined),
      purpose: key === GUARD_KEY ? 'guard' : isEtcd ? 'etcd' : 'other',
    });
  }
  return hooks.sort((a, b) => compareText(a.key, b.key));
}
