import type { App } from '../../model/builtin-objects.ts';
import { HOUR, MINUTE, parseDuration } from '../../model/time.ts';

export type Settings = ReturnType<typeof settingsOf>;

/** The autoscaler's flags, or their defaults (config/flags/flags.go). `AUTOSCALER_FLAGS` lists those that are kept. */
export function settingsOf(deployment: App | undefined) {
  const words = (deployment?.spec?.template?.spec?.containers ?? []).flatMap(({ command = [], args = [] }) => [
    ...command,
    ...args,
  ]);
  const flags = new Map(
    words.map((word) => word.replace(/^--?/, '').split('=')).map(([name, value = 'true']) => [name, value]),
  );
  const isOn = (name: string, usual: boolean) => (flags.has(name) ? /^(1|t)/i.test(flags.get(name) ?? '') : usual);
  const amount = (name: string, usual: number) => Number(flags.get(name) ?? usual);
  const duration = (name: string, usual: number) => parseDuration(flags.get(name) ?? '') ?? usual;
  return {
    writesStatus: isOn('write-status-configmap', true),
    scalesDown: isOn('scale-down-enabled', true),
    removesUnready: isOn('scale-down-unready-enabled', true),
    keepsForLocalStorage: isOn('skip-nodes-with-local-storage', true),
    keepsForSystemPods: isOn('skip-nodes-with-system-pods', true),
    keepsForCustomControllers: isOn('skip-nodes-with-custom-controller-pods', true),
    ignoresDaemonSets: isOn('ignore-daemonsets-utilization', false),
    ignoresMirrorPods: isOn('ignore-mirror-pods-utilization', false),
    threshold: amount('scale-down-utilization-threshold', 0.5),
    gpuThreshold: amount('scale-down-gpu-utilization-threshold', 0.5),
    expendableBelow: amount('expendable-pods-priority-cutoff', -10),
    unneededMs: duration('scale-down-unneeded-time', 10 * MINUTE),
    unreadyMs: duration('scale-down-unready-time', 20 * MINUTE),
    afterAddMs: duration('scale-down-delay-after-add', 10 * MINUTE),
    // Upstream spells it so.
    systemPodMs: duration('blocking-system-pod-distruption-timeout', HOUR),
  };
}
