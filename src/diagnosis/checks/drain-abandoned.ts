import type { Check } from './check.ts';
import { groupStalls, nodeStalls } from './outside-drain.ts';

export const drainAbandoned: Check = {
  explanation: {
    name: 'drain-abandoned',
    title: 'Another drainer has left its mark or its lock behind',
    when: "A cordon, a taint or a lock is still there, and whoever set it will not lift it. The cluster autoscaler's taint is `taint-stuck`.",
    notWhen:
      "Its owner may still be at work, or the lock has expired. With a Machine API, kured's lock is read only while a Node is cordoned or has one of kured's marks. Four or more concurrent locks are never read.",
    causes: [
      "kured's lock is held for a Node that has been removed, or kured has lost the lock for a Node that it cordoned.",
      'A NodeMaintenance was removed while its operator was not running.',
      'An instance has outlived the notice for which aws-node-termination-handler drained it.',
      'AKS has quarantined a Node that it could not drain.',
    ],
    repair:
      '`lift-mark` removes the mark, and is offered only where the objects show that its owner has left. Releasing a lock lets the next Node reboot. That is offered once the lock is an hour old and its Node does not exist.',
    actions: ['lift-mark'],
  },
  explainedBy: ['node-not-ready'],
  holdsNothingUp: true,
  find: (cluster, commands) => [
    ...nodeStalls(
      cluster,
      commands,
      ({ isAbandoned = false }, { drain }) => isAbandoned && drain.by !== 'cluster autoscaler',
    ),
    ...groupStalls(cluster, commands, ({ isAbandoned = false }) => isAbandoned),
  ],
};
