import { ConfigError } from '../../kube/errors.ts';
import { loadContextNames, loadTarget, type Target, type TargetChoice } from '../../kube/kubeconfig.ts';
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

export function contextsOf({ kubeconfig }: ConnectionOptions, wanted: readonly string[] | undefined): string[] {
  return orOperatorError(() => loadContextNames(kubeconfig, wanted));
}

const load = (choice: TargetChoice) => orOperatorError(() => loadTarget(choice));

function orOperatorError<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof ConfigError ? new OperatorError(error.message, { hint: error.hint }) : error;
  }
}
