import { remembered } from './collections.ts';

/** What the conditions of a Node mean, beside Ready. A type that is not here could be bad either way, and is not judged. */

export interface ConditionMeaning {
  readonly badWhen: 'True' | 'False';
  /**
   * `broken` does not heal by itself, `failing` may, and `short` is the kubelet running out of something. Pods run in
   * spite of a `mild` one.
   */
  readonly harm: 'broken' | 'failing' | 'short' | 'mild';
  /** A clause about the Node. */
  readonly meaning: string;
  /** A detector taints nothing, so pods are still scheduled to the Node. */
  readonly isFromDetector: boolean;
  /** What to do on the host, short of replacing it. */
  readonly advice: string;
}

type Row = readonly [type: RegExp, harm: ConditionMeaning['harm'], meaning: string, advice: string];

const READ_KERNEL_LOG = "Read the kernel's log (journalctl -k)";
const READ_SERVICE_LOG = "Read that service's log on the host (journalctl -u)";
const CHECK_DISK = 'Check the disk and its filesystem, then reboot';
const CHECK_NETWORK = "Check the network plugin's pod on this Node, and the cloud's routes to it";
const CHECK_GPU = 'Check the device and its driver';

const OF_KUBERNETES: readonly Row[] = [
  [/^DiskPressure$/, 'short', 'is short of disk space', 'Find what fills the disk (images, logs, emptyDir volumes)'],
  [/^MemoryPressure$/, 'short', 'is short of memory', 'Find the pods that use more memory than they request'],
  [/^PIDPressure$/, 'short', 'is short of process IDs', 'Find the pod that leaks processes or threads'],
  [/^NetworkUnavailable$/, 'failing', 'has no pod network', CHECK_NETWORK],
];

/** node-problem-detector's own, and those that GKE and AKS add to it. */
const BAD_WHEN_TRUE: readonly Row[] = [
  [/^Read[oO]nly\w*File[sS]ystem$/, 'broken', 'has a read-only filesystem', CHECK_DISK],
  [/^(XfsShutdown|FilesystemCorruptionProblem)$/, 'broken', 'has a damaged filesystem', CHECK_DISK],
  [/^KernelDeadlock$/, 'broken', 'has a deadlock in its kernel', `${READ_KERNEL_LOG}, then reboot`],
  [/^CperHardwareErrorFatal$/, 'broken', 'has had a fatal hardware error', READ_KERNEL_LOG],
  [/^CorruptDockerOverlay2$/, 'failing', 'has damaged container images', "Clear the container runtime's image store"],
  [/^DiskBadBlock$/, 'mild', 'has a disk with bad blocks', 'Replace the disk'],
  [/^FrequentUnregisterNetDevice$/, 'mild', 'cannot release network devices', READ_KERNEL_LOG],
  [/^Frequent\w+Restart$/, 'failing', 'has a service that keeps restarting', READ_SERVICE_LOG],
  [/^(\w+Unhealthy|(Kubelet|ContainerRuntime)Problem)$/, 'failing', 'has a failing service', READ_SERVICE_LOG],
  [/^NTPProblem$/, 'mild', 'does not keep its clock in sync', 'Start its time service'],
  [/^GPUMissing$/, 'failing', 'has lost a GPU', CHECK_GPU],
  [/^ResourceExhausted$/, 'failing', 'has run out of a kernel resource', READ_KERNEL_LOG],
];

/** EKS's node monitoring agent. */
const BAD_WHEN_FALSE: readonly Row[] = [
  [/^KernelReady$/, 'failing', 'has a fault in its kernel', READ_KERNEL_LOG],
  [/^StorageReady$/, 'failing', 'has a fault in its storage', CHECK_DISK],
  [/^NetworkingReady$/, 'failing', 'has a fault in its network', CHECK_NETWORK],
  [/^ContainerRuntimeReady$/, 'failing', 'has a fault in its container runtime', READ_SERVICE_LOG],
  [/^AcceleratedHardwareReady$/, 'failing', 'has a fault in a GPU or another accelerator', CHECK_GPU],
];

const described = (rows: readonly Row[], common: Pick<ConditionMeaning, 'badWhen' | 'isFromDetector'>) =>
  rows.map(([type, harm, meaning, advice]) => ({ type, is: { ...common, harm, meaning, advice } }));

const MEANINGS = [
  ...described(OF_KUBERNETES, { badWhen: 'True', isFromDetector: false }),
  ...described(BAD_WHEN_TRUE, { badWhen: 'True', isFromDetector: true }),
  ...described(BAD_WHEN_FALSE, { badWhen: 'False', isFromDetector: true }),
];

/** A large fleet repeats a few types many thousand times. */
const byType = new Map<string, ConditionMeaning | false>();

export function meaningOf(type: string): ConditionMeaning | undefined {
  return remembered(byType, type, () => MEANINGS.find((one) => one.type.test(type))?.is ?? false) || undefined;
}
