import { instanceOfMachine, instanceWith } from '../../analysis/instances.ts';
import type { Action } from '../../model/action.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { describeInstance } from '../../model/instance.ts';
import type { Machine } from '../../model/machine.ts';
import type { Candidate } from './check.ts';

/** Any finding on a Machine shows what the cloud said of its instance, unless its check has named another. */
export function withInstance(cluster: Cluster, machine: Machine | undefined, candidate: Candidate): Candidate {
  const instance = candidate.instance ?? (machine && cluster.instances && instanceOfMachine(cluster, machine));
  const { providerId, evidence = [] } = candidate;
  if (!instance) return providerId ? { ...candidate, evidence: [...evidence, `Instance: ${providerId}`] } : candidate;
  return {
    ...candidate,
    instance,
    evidence: [describeInstance(instance), ...evidence],
    actions: present<Action>(candidate.actions ?? []).map((action) => withCloudsWord(cluster, action)),
  };
}

/** `gone` stands in for `--instance-gone`. */
function withCloudsWord(cluster: Cluster, action: Action): Action {
  const instance = instanceWith(cluster, action.needsInstanceGone);
  if (!instance || instance.state === 'unknown') return action;
  const { providerId, source, state } = instance;
  return state === 'gone'
    ? {
        ...action,
        needsInstanceGone: undefined,
        canLose: `whatever else the provider had yet to clean up for ${providerId}`,
      }
    : {
        ...action,
        canLose: `the last record of instance ${providerId}, which ${source} reports as ${state}: it would be billed unseen`,
      };
}

/** The evidence where nobody was asked. */
export function notChecked(cluster: Cluster, providerId: string | undefined): string | undefined {
  return providerId && !instanceWith(cluster, providerId) ? `Instance not checked: ${providerId}` : undefined;
}
