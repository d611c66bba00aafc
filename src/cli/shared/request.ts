import { usageError } from '../../model/errors.ts';
import type { Origin } from '../../model/report.ts';
import type { Request, WriteOptions } from '../../model/request.ts';
import { SECOND } from '../../model/time.ts';
import type { ConnectionOptions } from '../../reconcile/open.ts';
import { clean } from '../../ui/clean.ts';
import { type CommonFlags, DEFAULT_STUCK_AFTER_MS } from './flags.ts';

export function connectionOf(flags: CommonFlags): ConnectionOptions {
  if (!flags.as && (flags['as-group'] || flags['as-uid'])) throw usageError('--as-group and --as-uid need --as.');
  return {
    kubeconfig: flags.kubeconfig,
    context: flags.context,
    as: flags.as,
    asGroups: flags['as-group'],
    asUid: flags['as-uid'],
    requestTimeoutMs: Math.min(flags['request-timeout'] ?? 0, 2 ** 30),
    workloadKubeconfig: flags['workload-kubeconfig'],
    workloadContext: flags['workload-context'],
    ...((flags['check-instances'] || flags['instance-command']) && {
      instances: { useCloudClis: Boolean(flags['check-instances']), command: flags['instance-command'] },
    }),
    verbosity: flags.v ?? 0,
    log: (line) => void process.stderr.write(`${clean(line)}\n`),
  };
}

export function requestOf(flags: CommonFlags, names: readonly string[], signal: AbortSignal): Request {
  const repeat = (
    ...keys: readonly (
      | 'kubeconfig'
      | 'context'
      | 'as'
      | 'as-group'
      | 'as-uid'
      | 'workload-kubeconfig'
      | 'workload-context'
      | 'instance-command'
    )[]
  ) => keys.flatMap((key) => [flags[key] ?? []].flat().flatMap((value) => [`--${key}`, value]));
  const stuckAfterMs = flags['stuck-after'] ?? DEFAULT_STUCK_AFTER_MS;
  return {
    selection: {
      names,
      namespace: flags.namespace,
      allNamespaces: flags['all-namespaces'] ?? false,
      labels: flags.selector,
      clusterNames: flags['cluster-name'] ?? [],
      dialect: flags.dialect,
      ignoreNotFound: flags['ignore-not-found'] ?? false,
      checks: flags.only ?? [],
    },
    stuckAfterMs,
    invocation: {
      connectionFlags: repeat('kubeconfig', 'context', 'as', 'as-group', 'as-uid'),
      workloadFlags: repeat('workload-kubeconfig', 'workload-context'),
      instanceFlags: [...(flags['check-instances'] ? ['--check-instances'] : []), ...repeat('instance-command')],
      thresholdFlags: stuckAfterMs === DEFAULT_STUCK_AFTER_MS ? [] : ['--stuck-after', `${stuckAfterMs / SECOND}s`],
    },
    signal,
  };
}

/** For a report that will be read elsewhere: its commands must not depend on the reader's current context or namespace. */
export function standingAlone(request: Request, origin: Origin): Request {
  const { connectionFlags } = request.invocation;
  const isUnnamed = origin.type === 'live' && origin.context !== 'in-cluster' && !connectionFlags.includes('--context');
  const context = isUnnamed ? ['--context', origin.context] : [];
  return {
    ...request,
    invocation: { ...request.invocation, connectionFlags: [...connectionFlags, ...context], namesNamespace: true },
  };
}

export function writeOptionsOf(flags: CommonFlags, dryRun: boolean): WriteOptions {
  return {
    dryRun,
    timeoutMs: flags.timeout ?? 0,
    allow: flags.allow ?? [],
    instancesGone: flags['instance-gone'] ?? [],
    maxDisruptions: flags['max-disruptions'] ?? 0,
  };
}

/** A command that changes Machines must be told which. */
export function requireTargets(flags: CommonFlags, names: readonly string[], verb: string): void {
  if (names.length === 0 && !flags.selector) throw usageError(`Name the Machines to ${verb}, or select them with -l.`);
  if (names.length === 0 && flags.allow?.length) {
    throw usageError('--allow works only for Machines that are named, not selected with -l.');
  }
}
