import { type Action, runsByDefault } from './action.ts';
import type { Cluster } from './cluster.ts';
import { isMachineRef } from './dialect.ts';
import { type ObjectRef, typedName } from './object.ts';
import type { Selection } from './request.ts';

/** The flags of this run that a suggested command must repeat to reach the same cluster and see the same findings. */
export interface Invocation {
  /** `--kubeconfig`, `--context`, `--as` and the like, which kubectl takes too. */
  readonly connectionFlags: readonly string[];
  /** `--workload-kubeconfig` and `--workload-context`. */
  readonly workloadFlags: readonly string[];
  /** `--check-instances` and `--instance-command`, which change what an action risks. */
  readonly instanceFlags?: readonly string[];
  /** Commands name even the context's own namespace. */
  readonly namesNamespace?: boolean;
  /** `--stuck-after`. */
  readonly thresholdFlags: readonly string[];
}

/** Text from a cluster stays one word in a shell, whatever it holds. */
export function shellQuote(word: string): string {
  // A control character must not reach the terminal, yet the command has to name it.
  if (/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u.test(word)) {
    const hex = (character: string) =>
      encodeURIComponent(character).replace(/^[^%]$/, () => `%${character.charCodeAt(0).toString(16)}`);
    return `$'${word.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}'\\]/gu, (character) => hex(character).replaceAll('%', '\\x'))}'`;
  }
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

const CHECKS_INSTANCES = ['doctor', 'repair', 'orphans', 'handoff', 'delete', 'replace'];

/** Those of this run's flags that the verb takes. */
export function flagsToRepeat(verb: string, invocation: Invocation): string[] {
  const { connectionFlags, workloadFlags, thresholdFlags, instanceFlags = [] } = invocation;
  return [
    ...connectionFlags,
    ...workloadFlags,
    ...(verb === 'doctor' || verb === 'repair' ? thresholdFlags : []),
    ...(CHECKS_INSTANCES.includes(verb) ? instanceFlags : []),
  ];
}

/** Builds the commands that findings and results suggest. */
export class CommandLine {
  readonly #invocation: Invocation;
  readonly #defaultNamespace: string | undefined;

  constructor(invocation: Invocation, defaultNamespace: string | undefined) {
    this.#invocation = invocation;
    this.#defaultNamespace = defaultNamespace;
  }

  /** `kubectl machine VERB` on one Machine, Node or other subject of a finding. */
  plugin(verb: string, cluster: Cluster, subject: ObjectRef, ...flags: readonly string[]): string {
    const isMachine = isMachineRef(cluster.dialect, subject);
    const name = isMachine ? subject.name : typedName(subject);
    // Node names are unique only within a cluster.
    const clusterFlag =
      isMachine || cluster.dialect.traits.sharesClusterWithNodes ? [] : ['--cluster-name', cluster.name];
    const scope = cluster.dialect.traits.hasNoMachines
      ? []
      : [...this.#namespaceFlag(subject.namespace ?? cluster.namespace), ...clusterFlag];
    return join('kubectl', 'machine', verb, name, ...flags, ...scope, ...flagsToRepeat(verb, this.#invocation));
  }

  /** `kubectl machine VERB` on all that this run selected. */
  fleet(verb: string, selection: Selection, ...flags: readonly string[]): string {
    const {
      names,
      namespace = this.#defaultNamespace,
      allNamespaces,
      labels,
      clusterNames,
      dialect,
      checks,
    } = selection;
    const valued = (flag: string, ...values: readonly (string | undefined)[]) =>
      values.flatMap((value) => (value ? [flag, value] : []));
    const scope = [
      ...(allNamespaces || !namespace ? ['-A'] : this.#namespaceFlag(namespace)),
      ...valued('-l', labels),
      ...valued('--cluster-name', ...clusterNames),
      ...valued('--dialect', dialect),
      ...valued('--only', ...checks),
    ];
    return join('kubectl', 'machine', verb, ...names, ...scope, ...flags, ...flagsToRepeat(verb, this.#invocation));
  }

  /** The same diagnosis, with next to no patience. */
  diagnoseNow(selection: Selection, ...flags: readonly string[]): string {
    const impatient = new CommandLine({ ...this.#invocation, thresholdFlags: [] }, this.#defaultNamespace);
    return impatient.fleet('doctor', selection, ...flags, '--stuck-after', '1s');
  }

  repair(cluster: Cluster, subject: ObjectRef, action: Action): string {
    return this.plugin('repair', cluster, subject, ...overrideFlags(action));
  }

  /** kubectl against the cluster that holds the Machines. */
  management(...args: readonly string[]): string {
    return join('kubectl', ...args, ...this.#invocation.connectionFlags);
  }

  /** kubectl against the cluster that holds the Nodes. */
  workload(cluster: Cluster, ...args: readonly string[]): string {
    if (cluster.workload.read && !cluster.workload.value.access) return this.management(...args);
    const { connectionFlags, workloadFlags } = this.#invocation;
    const flags = [...this.#namespaceFlag(cluster.namespace), ...connectionFlags, ...workloadFlags];
    return join('kubectl', 'machine', 'workload', cluster.name, ...flags, '--', ...args);
  }

  #namespaceFlag(namespace: string): string[] {
    const isImplied = namespace === this.#defaultNamespace && !this.#invocation.namesNamespace;
    return !namespace || isImplied ? [] : ['-n', namespace];
  }
}

/** The flags without which `repair` does not run an action. */
export function overrideFlags(offered: Action): string[] {
  if (runsByDefault(offered)) return [];
  const { action, names, needsInstanceGone } = offered;
  const allow = ['--allow', names?.[0] === undefined ? action : `${action}=${names[0]}`];
  return needsInstanceGone ? [...allow, '--instance-gone', needsInstanceGone] : allow;
}

/** `KIND.GROUP/NAME -n NAMESPACE`: four API groups serve `machines`, so kubectl needs the group. */
export function kubectlTarget(ref: ObjectRef): string[] {
  const [group, version] = ref.apiVersion.split('/');
  const resource = version && group?.includes('.') ? `${ref.kind}.${group}` : ref.kind;
  return [`${resource.toLowerCase()}/${ref.name}`, ...(ref.namespace ? ['-n', ref.namespace] : [])];
}

function join(...words: readonly string[]): string {
  return words.map(shellQuote).join(' ');
}
