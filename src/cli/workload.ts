import * as Args from '@oclif/core/args';
import { usageError } from '../model/errors.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand } from './shared/command.ts';
import { connectionFlags, scopeFlags } from './shared/flags.ts';
import { connectionOf, requestOf } from './shared/request.ts';

export class Workload extends MachineCommand {
  static override summary = SUMMARIES.workload;
  static override description =
    "Runs kubectl with the cluster's kubeconfig Secret, which may hold inline credentials only, and exits as kubectl does. The credentials are on disk, for you alone, only while it runs.";
  static override usage = 'workload CLUSTER [FLAGS] -- ARGS...';
  static override examples = [
    'kubectl machine workload shop -- get nodes',
    'kubectl machine workload shop -n fleet -- -n pay edit deploy/ledger',
  ];
  static override args = {
    cluster: Args.string({ description: 'NAME or NAMESPACE/NAME', required: true, ignoreStdin: true }),
  };
  static override flags = {
    namespace: scopeFlags.namespace,
    'all-namespaces': scopeFlags['all-namespaces'],
    dialect: scopeFlags.dialect,
    ...connectionFlags,
  };

  async run() {
    const separator = this.argv.indexOf('--');
    const kubectlArgs = separator < 0 ? [] : this.argv.slice(separator + 1);
    if (kubectlArgs.length === 0) {
      throw usageError("kubectl's arguments go after --.", 'For example: kubectl machine workload shop -- get nodes');
    }
    const { flags, args } = await this.parse(Workload, this.argv.slice(0, separator));
    const { runInWorkload } = await import('../reconcile/workload.ts');
    return runInWorkload(
      connectionOf(flags),
      requestOf(flags, [], new AbortController().signal),
      args.cluster,
      kubectlArgs,
    );
  }
}
