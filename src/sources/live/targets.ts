import { ConfigError } from '../../kube/errors.ts';
import { loadTarget, type Target, type TargetChoice } from '../../kube/kubeconfig.ts';
import { OperatorError } from '../../model/errors.ts';
import type { ConnectionOptions } from '../source.ts';

export function managementTarget(options: ConnectionOptions): Target {
  const target = load(options);
  if (!options.as) return target;
  const impersonation = { as: options.as, 'as-uid': options.asUid, 'as-groups': [...(options.asGroups ?? [])] };
  return { ...target, user: { ...target.user, ...impersonation } };
}

/** `--workload-context` alone names a context in the same kubeconfig as the management cluster. */
export function flagsTarget(options: ConnectionOptions): Target | undefined {
  const { kubeconfig, workloadKubeconfig, workloadContext } = options;
  if (!workloadKubeconfig && !workloadContext) return undefined;
  return load({ kubeconfig: workloadKubeconfig ?? kubeconfig, context: workloadContext });
}

function load(choice: TargetChoice): Target {
  try {
    return loadTarget(choice);
  } catch (error) {
    throw error instanceof ConfigError ? new OperatorError(error.message, { hint: error.hint }) : error;
  }
}
