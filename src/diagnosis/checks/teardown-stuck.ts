import { removeFinalizer } from '../../actions/finalizer.ts';
import { remainsOf, stoppedControllers } from '../../analysis/blockers.ts';
import { ownerNamed } from '../../analysis/owners.ts';
import { titleOf } from '../../analysis/replacement.ts';
import { clusterMovedAt, componentsOf, isAtWork, movedAt } from '../../analysis/stalls.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { CommandLine } from '../../model/command-line.ts';
import type { Component } from '../../model/graph.ts';
import { describeObservation, mentions } from '../../model/observation.ts';
import { latest } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { controllerOf, extensionsCommand, logCommand } from './controller-log.ts';
import { describeFinalizers, isThirdPartys, webhooksOn } from './finalizers.ts';
import { reportsOf } from './stalled.ts';

export const teardownStuck: Check = {
  explanation: {
    name: 'teardown-stuck',
    title: 'A Cluster, an owner or an infrastructure cluster will not go',
    when: 'It is being deleted, and nothing at or below it has moved for `--stuck-after`. The finding names what is left, or the finalizers that hold it.',
    notWhen: 'Something that has to go first has a finding, or is still going.',
    causes: [
      'The cloud refuses to delete a network that something else still uses, such as the load balancer of a Service.',
      "The provider's credentials were deleted first.",
      'The owner of a finalizer is gone, or a webhook refuses its removal.',
      'A `BeforeClusterDelete` hook holds it.',
    ],
    repair:
      "Fix what it reports. A third party's finalizer can be removed by name. A provider's own never is, since that leaves its resources in the cloud.",
    actions: ['remove-finalizer'],
  },
  explainedBy: ['dependency-missing'],
  logs: ['controller'],
  find: (cluster, commands) =>
    (cluster.partial ? [] : componentsOf(cluster)).flatMap((component) =>
      component.deletingSince === undefined || component.pause?.stops === 'everything'
        ? []
        : stuck(cluster, component, commands),
    ),
};

const IN_USE = /DependencyViolation|dependent object|in ?use|being used/i;
const LEFTOVERS = 'Something in the cloud still uses it, often the load balancer of a Service: delete that there. ';

function stuck(cluster: Cluster, component: Component, commands: CommandLine): Candidate {
  const { ref, finalizers, deletingSince, changedAt, faults } = component;
  const { object } = cluster;
  const owner = ownerNamed(cluster, ref);
  const hooks = component === object ? object.hooks : [];
  const remains = hooks.length > 0 ? [] : remainsOf(cluster, component).map((one) => one.ref);
  const isProvider = component !== object && (!owner || (owner.role === 'control-plane' && owner.hasNoMachines));
  const foreign = finalizers.filter((name) => isThirdPartys(cluster, ref, name));
  const isHeldByOthers = foreign.length > 0 && foreign.length === finalizers.length && remains.length === 0;
  // Once the provider has taken its finalizer off, what it last reported is history.
  const error = isProvider && !isHeldByOthers ? faults.find(({ isProgress }) => !isProgress) : undefined;
  const why =
    hooks.length > 0
      ? `the lifecycle hook ${listOf(hooks)} holds it`
      : remains.length > 0
        ? `it waits for ${listOf(remains.map(titleOf))}`
        : error
          ? describeObservation(error)
          : `it is held by ${describeFinalizers(finalizers)}`;
  return {
    severity: 'error',
    since: latest(
      changedAt,
      deletingSince,
      owner ? movedAt(cluster, owner) : component === object ? clusterMovedAt(cluster) : undefined,
    ),
    patience: isProvider && !isHeldByOthers && isAtWork(component) ? 'slow' : 'stuck-after',
    subject: ref,
    waitsFor: [...stoppedControllers(cluster, ref), ...(object?.pause ? [object.ref] : []), ...remains],
    state: 'deleting',
    summary: `Its deletion has stopped: ${why}.`,
    quotes: hooks.length + remains.length === 0 ? error : undefined,
    evidence: [
      ...reportsOf(component),
      error && `It is held by ${describeFinalizers(finalizers)}.`,
      isProvider && object?.credentials && `The provider's credentials are in ${object.credentials}.`,
      cluster.lifecycle === 'gone' && `Its Cluster ${cluster.name} is gone, and controllers do nothing without it.`,
      remains.length === 0 && !error && webhooksOn(cluster, ref),
    ],
    actor: hooks.length > 0 ? 'hook owner' : error ? 'provider' : remains.length > 0 ? 'platform' : 'finalizer owner',
    ...(hooks.length > 0
      ? {
          advice: "Have the hook's runtime extension finish. Its ExtensionConfig says where it runs.",
          command: extensionsCommand(cluster, commands),
        }
      : isHeldByOthers
        ? {
            advice:
              'Have the controller that owns the finalizer finish. Remove the finalizer only once its cleanup is done.',
          }
        : {
            onceRead: {
              controller: `${mentions(error, IN_USE) ? LEFTOVERS : ''}Removing its finalizer would leave resources in the cloud.`,
            },
            advice: `${mentions(error, IN_USE) ? LEFTOVERS : ''}Read the log of ${controllerOf(cluster, component)}. Removing its finalizer would leave resources in the cloud.`,
            command: logCommand(cluster, commands, ref),
          }),
    actions: (isHeldByOthers ? foreign : []).map((name) =>
      removeFinalizer({ target: ref, side: 'management', finalizers }, name),
    ),
  };
}
