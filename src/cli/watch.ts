import * as Flags from '@oclif/core/flags';
import { usageError } from '../model/errors.ts';
import { SECOND } from '../model/time.ts';
import type { WatchOptions } from '../model/watch.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand } from './shared/command.ts';
import {
  allowFlag,
  confirmFlags,
  connectionFlags,
  duration,
  instanceFlags,
  maxDisruptionsFlag,
  onlyFlag,
  scopeFlags,
  selectorFlag,
  stuckAfterFlag,
} from './shared/flags.ts';
import { logFlags, logOptionsOf } from './shared/log-flags.ts';

export class Watch extends MachineCommand {
  static override summary = SUMMARIES.watch;
  static override description =
    'On a terminal, a dashboard: / filters it, r runs repair on the selected finding and s runs silence, with the same plan and prompt. Otherwise, one JSON line for each finding that opens, resolves or is silenced, and for each action. It only reports unless given --repair. Dangerous actions never run here.';
  static override examples = [
    'kubectl machine watch -A',
    'kubectl machine watch -A --repair --allow delete-node',
    'kubectl machine watch -A --repair --leader-elect --metrics-address :8080',
  ];
  static override flags = {
    ...scopeFlags,
    ...selectorFlag,
    ...onlyFlag,
    ...stuckAfterFlag,
    ...instanceFlags,
    ...logFlags,
    repair: Flags.boolean({ summary: 'Apply safe actions, and the disruptive ones that --allow names' }),
    allow: allowFlag('Permit a disruptive action', ['repair']),
    'max-disruptions': maxDisruptionsFlag('The most disruptive actions for each cluster in any hour'),
    ...confirmFlags(0),
    timeout: duration('Stop after this long; 0 runs until it is stopped', 0),
    'leader-elect': Flags.boolean({ summary: 'Write only while holding a Lease, so that several replicas can run' }),
    'leader-elect-name': Flags.string({ summary: "That Lease's name", helpValue: 'NAME', default: 'kubectl-machine' }),
    'leader-elect-namespace': Flags.string({
      summary: "That Lease's namespace; the context's by default",
      helpValue: 'NAME',
    }),
    'leader-elect-lease-duration': duration('How long the other replicas wait for a silent leader', 15 * SECOND),
    'metrics-address': Flags.custom<WatchOptions['metricsAddress']>({ parse: async (text) => parseAddress(text) })({
      summary: 'Serve /metrics, /healthz and /readyz here. Without it, no port is opened',
      helpValue: '[HOST]:PORT',
    }),
    output: Flags.option({ options: ['json'] as const, char: 'o', summary: 'JSON lines, even on a terminal' })(),
    ...connectionFlags,
  };

  async run() {
    const { flags } = await this.parse(Watch);
    const leaseMs = flags['leader-elect-lease-duration'];
    if (leaseMs < SECOND) throw usageError('--leader-elect-lease-duration must be at least 1s.');
    const election = { name: flags['leader-elect-name'], namespace: flags['leader-elect-namespace'], leaseMs };
    const { watching } = await import('./shared/watching.ts');
    return watching(flags, {
      repair: flags.repair,
      dryRun: flags['dry-run'],
      allow: flags.allow ?? [],
      maxDisruptions: flags['max-disruptions'],
      timeoutMs: flags.timeout,
      // Taking the Lease is a write, and a dry run must not keep the real leader from it.
      election: flags['leader-elect'] && !flags['dry-run'] ? election : undefined,
      logs: logOptionsOf(flags),
      metricsAddress: flags['metrics-address'],
    });
  }
}

function parseAddress(text: string): WatchOptions['metricsAddress'] {
  const [, bracketed, host, port] = /^(?:\[([\da-f:]+)\]|([\w.-]*)):(\d{1,5})$/i.exec(text) ?? [];
  if (!port || Number(port) > 65_535) {
    throw usageError(`--metrics-address: "${text}" is not an address.`, 'Write :8080 or 127.0.0.1:8080.');
  }
  return { host: bracketed ?? (host || undefined), port: Number(port) };
}
