import type { Hook } from '../../model/machine.ts';
import type { StringMap } from '../../model/object.ts';
import { PLUGIN_NAME } from '../../model/records.ts';
import { compareText } from '../../model/words.ts';
import { KEYS } from './keys.ts';

export const GUARD_KEY = `${KEYS.preTerminateHook}/${PLUGIN_NAME}`;

/** The hooks with which the kubeadm, RKE2, K3s and Rancher control planes remove an etcd member. */
const ETCD_HOOK = /^(kcp-cleanup|rke2-cleanup|kthrees-cleanup|rke-bootstrap-cleanup)$|etcd/i;

/** The controller tests only the prefix, so a key without a slash is a hook too. */
export function hooksIn(annotations: StringMap): Hook[] {
  const hooks: Hook[] = [];
  for (const [key, value] of Object.entries(annotations)) {
    if (!key.startsWith(KEYS.preDrainHook) && !key.startsWith(KEYS.preTerminateHook)) continue;
    const name = key.slice(key.indexOf('/') + 1);
    const isEtcd = ETCD_HOOK.test(name);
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
