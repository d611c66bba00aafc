import { COMPONENTS, type Component, type ControlPlaneMember, type Etcd, type PodReport } from '../../model/etcd.ts';
import { found } from '../../model/named-reads.ts';
import type { Condition, KubeObject } from '../../model/object.ts';
import type { Read } from '../../model/read.ts';
import { parseTime } from '../../model/time.ts';
import { listOf, quote } from '../../model/words.ts';
import { hooksIn, removesMember } from './hooks.ts';
import { KEYS } from './keys.ts';
import { allConditionsOf, type CapiMachine } from './objects.ts';

type Reporter = Parameters<typeof allConditionsOf>[0];

interface ControlPlane extends KubeObject {
  readonly spec?: {
    readonly replicas?: number;
    readonly kubeadmConfigSpec?: { readonly clusterConfiguration?: { readonly etcd?: { readonly external?: object } } };
    readonly serverConfig?: { readonly externalDatastoreSecret?: object };
  };
}

const RANCHER_API_SERVER = 'rke.cattle.io/control-plane-role';
/** EKS Anywhere sets it once a member has answered, and never takes it off. */
const ETCD_READY = 'cluster.x-k8s.io/etcd-ready';
const K0S_MEMBER = { group: 'etcd.k0sproject.io', kind: 'EtcdMember' };
const ABOUT_ETCD = /etcd.*(healthy|ready|available)/i;
const POD_CONDITIONS: Readonly<Record<Component, RegExp>> = {
  etcd: /^EtcdPodHealthy$/,
  'kube-apiserver': /^APIServerPodHealthy$/,
  'kube-controller-manager': /^ControllerManagerPodHealthy$/,
  'kube-scheduler': /^SchedulerPodHealthy$/,
};

// Members have no field in any control plane's status. These are the words of the kubeadm and Talos providers.
const STRAY =
  /(?:etcd member|control plane node) (.+?) does not have a corresponding machine|extra etcd member "?([\w.-]+)/gi;
const MISCOUNT = /expected to have \d+ members/i;
const NOT_A_MEMBER = /missing etcd member|doesn't have an etcd member|is not included/i;

/** `cluster` speaks for an etcd that has Machines of its own. */
export function etcdOf(
  machines: readonly CapiMachine[],
  read: Read<(Reporter & { readonly spec?: object }) | undefined> | undefined,
  cluster?: Reporter,
): Etcd {
  const controlPlane: (Reporter & ControlPlane) | undefined = read && found(read);
  const reports = [controlPlane, cluster].flatMap((object) => (object ? failing(object, ABOUT_ETCD) : []));
  const text = reports.map(({ message }) => message).join('\n');
  const strays = [...new Set([...text.matchAll(STRAY)].map(([, kubeadm, talos]) => kubeadm ?? talos ?? ''))];
  const isStacked = !hasExternalStore(controlPlane) && !machines.some((one) => hasLabel(one, KEYS.externalEtcd));
  const isRancher = machines.some((one) => hasLabel(one, RANCHER_API_SERVER) || hasLabel(one, KEYS.rancherEtcd));
  const runsEtcd = (machine: CapiMachine) =>
    hasLabel(machine, KEYS.externalEtcd) ||
    hasLabel(machine, KEYS.rancherEtcd) ||
    (isStacked && !isRancher && hasLabel(machine, KEYS.controlPlane));

  const members = machines.filter(runsEtcd);
  const controlPlaneMembers = new Map<string, ControlPlaneMember>();
  for (const machine of machines.filter((one) => runsEtcd(one) || hasLabel(one, KEYS.controlPlane))) {
    const member = runsEtcd(machine) ? memberOf(machine, members, reports) : ({ etcd: 'none' } as const);
    controlPlaneMembers.set(machine.metadata.name, {
      ...member,
      apiServer: apiServerOf(machine),
      podReports: podReportsOn(machine),
    });
  }
  const [report] = reports;
  const blamed = members.filter((machine) => blames(text, machine)).map(({ metadata }) => metadata.name);
  const isExplained = strays.length > 0 || blamed.length > 0;
  // Talos ends its check at the first member that fails (controllers/etcd.go), and any such report may do the same.
  const isOnlyReport = blamed.length > 0 && !members.some(reportsOnEtcd);
  return {
    controlPlaneMembers,
    strays,
    complaint: report && !isExplained ? describe(report) : undefined,
    miscount: reports.filter(({ message = '' }) => MISCOUNT.test(message)).map(describe)[0],
    doubt: isOnlyReport ? `the control plane blames ${listOf(blamed)}, and may have checked no further` : undefined,
    size: controlPlane && (isStacked && !isRancher ? (controlPlane.spec?.replicas ?? 1) : 1),
    hasStaticPods: controlPlane?.kind === 'KubeadmControlPlane',
    etcdctl: controlPlane?.kind === 'KubeadmControlPlane' && isStacked ? etcdctlOn(members) : undefined,
    memberKind: controlPlane?.kind === 'K0sControlPlane' ? K0S_MEMBER : undefined,
  };
}

/** kubeadm runs etcd as a static pod, with its certificates in a fixed place. */
function etcdctlOn(members: readonly CapiMachine[]): string[] | undefined {
  const node = members.find((one) => one.status?.nodeRef && failing(one, ABOUT_ETCD).length === 0)?.status?.nodeRef;
  const pki = '/etc/kubernetes/pki/etcd';
  const tls = [`--cacert=${pki}/ca.crt`, `--cert=${pki}/peer.crt`, `--key=${pki}/peer.key`];
  return node && ['-n', 'kube-system', 'exec', `etcd-${node.name}`, '--', 'etcdctl', ...tls];
}

function hasLabel({ metadata: { labels = {} } }: KubeObject, key: string): boolean {
  return key in labels && labels[key] !== 'false';
}

function hasExternalStore(controlPlane: ControlPlane | undefined): boolean {
  const { kubeadmConfigSpec, serverConfig } = controlPlane?.spec ?? {};
  return Boolean(kubeadmConfigSpec?.clusterConfiguration?.etcd?.external ?? serverConfig?.externalDatastoreSecret);
}

/** False before Unknown. A deleting Machine reads False while it still votes, which says nothing. */
function failing(object: Reporter, types: RegExp): Condition[] {
  return allConditionsOf(object)
    .filter(({ type, status, reason }) => types.test(type) && status !== 'True' && reason !== 'Deleting')
    .sort((a, b) => Number(a.status !== 'False') - Number(b.status !== 'False'));
}

function describe({ type, status, reason, message }: Condition): string {
  return `${type}=${status}${message || reason ? `: ${quote(message || reason || '')}` : ''}`;
}

function blames(text: string, { metadata, status }: CapiMachine): boolean {
  return text.split(/[^\w.-]+|\.(?!\w)/).some((word) => word === metadata.name || word === status?.nodeRef?.name);
}

function reportsOnEtcd(machine: CapiMachine): boolean {
  return allConditionsOf(machine).some(({ type }) => ABOUT_ETCD.test(type));
}

function apiServerOf(machine: CapiMachine): ControlPlaneMember['apiServer'] {
  if (!hasLabel(machine, KEYS.controlPlane)) return 'none';
  return failing(machine, POD_CONDITIONS['kube-apiserver']).length > 0 ? 'failing' : 'running';
}

function podReportsOn(machine: CapiMachine): PodReport[] {
  return COMPONENTS.flatMap((component) => {
    const [condition] = failing(machine, POD_CONDITIONS[component]);
    return condition
      ? {
          component,
          text: describe(condition),
          isFailure: condition.status === 'False',
          since: parseTime(condition.lastTransitionTime),
        }
      : [];
  });
}

function memberOf(machine: CapiMachine, members: readonly CapiMachine[], reports: readonly Condition[]) {
  const own = failing(machine, machine.status?.nodeRef ? ABOUT_ETCD : /^Etcd|^InfrastructureReady$/);
  const says = (words: RegExp) => own.some(({ status, message = '' }) => status === 'False' && words.test(message));
  // A miscount names the member that answered, not one that fails.
  const blaming = reports.filter(({ message = '' }) => blames(message, machine) && !MISCOUNT.test(message));
  // Where Machines have conditions of their own, the control plane's only repeats them.
  const [worst] = reportsOnEtcd(machine) ? own : [...blaming, ...own];
  const isAbsent = says(NOT_A_MEMBER) || hasLeft(machine, members);
  return {
    etcd: isAbsent ? 'absent' : says(/learner/i) || isUnproven(machine, members) ? 'learner' : 'voter',
    fault: worst?.status === 'False' ? describe(worst) : undefined,
    isUnknown: worst !== undefined && worst.status !== 'False',
    leavesFirst: leavesFirst(machine),
  } as const;
}

function isUnproven(machine: CapiMachine, members: readonly CapiMachine[]): boolean {
  return !hasLabel(machine, ETCD_READY) && members.some((member) => hasLabel(member, ETCD_READY));
}

function leavesFirst({ metadata }: CapiMachine): boolean {
  return hooksIn(metadata.annotations ?? {}).some(removesMember);
}

/** The controller has lifted from this deleting Machine the hook that all the others still have. */
function hasLeft(machine: CapiMachine, members: readonly CapiMachine[]): boolean {
  const staying = members.filter(({ metadata }) => !metadata.deletionTimestamp);
  const isLifted = machine.metadata.deletionTimestamp !== undefined && !leavesFirst(machine);
  return isLifted && staying.length > 0 && staying.every(leavesFirst);
}
