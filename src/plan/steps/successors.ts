import { setsOf } from '../../analysis/owners.ts';
import { isServing, successorsIn, unusualTaints } from '../../analysis/pool-change.ts';
import { affectedBy, type Finding } from '../../model/finding.ts';
import { MINUTE } from '../../model/time.ts';
import { agree, listOf } from '../../model/words.ts';
import type { PoolChange } from '../pools/change.ts';
import { stepId } from './journal.ts';
import type { Pool } from './pool-state.ts';
import type { Sequence } from './sequence.ts';

/** A successor that doctor has a finding about will not come by waiting. */
export function waitForSuccessors(
  sequence: Sequence,
  change: PoolChange,
  { cluster, owner, record }: Pool,
  needed: number,
): void {
  if (needed <= 0 || !sequence.isCurrent) return;
  sequence.restOn(cluster.workload);
  const { ready, starting } = successorsIn(cluster, owner, record, change.usualTaints);
  if (ready >= needed) return;
  const suspects = new Set([...starting, owner, ...setsOf(cluster, owner)].map(({ ref }) => ref.uid));
  const concerns = (finding: Finding) =>
    isObstacle(finding) && [finding.subject, ...affectedBy(finding)].some(({ uid }) => suspects.has(uid));
  const describe = ({ subject, summary }: Finding) => `${subject.name}: ${summary}`;
  const isLate = hasWaitedLong(sequence, change, 'successor');
  const finding = sequence.world.findings.find(
    (one) => concerns(one) && (isLate || starting.some(({ ref }) => ref.uid === one.subject.uid)),
  );
  sequence.refuse(
    finding && `No successor became Ready, so no more Machines were taken away. ${describe(finding)} ${finding.advice}`,
    { finding },
  );
  const tainted = starting.flatMap((machine) => {
    const taints = isServing(cluster, machine) ? unusualTaints(cluster, machine, change.usualTaints) : [];
    return taints.length > 0
      ? `${machine.name}: its Node has the ${agree(taints.length, 'taint', 'taints')} ${listOf(taints)}, which the old Nodes lack.`
      : [];
  });
  sequence.refuse(
    isLate &&
      tainted[0] &&
      `No successor takes pods, so no more Machines were taken away. ${tainted[0]} Remove that, or have whatever should lift it do so.`,
  );
  // An ordinary start is not described as trouble.
  const isSlow = sequence.openFor(stepId(sequence.about.subject, 'successor')) >= MINUTE;
  const troubles = isSlow ? [...sequence.world.findings, ...sequence.world.waits].filter(concerns).map(describe) : [];
  const items = [...tainted, ...troubles];
  sequence.wait('successor', `${Math.max(0, ready)} of ${needed} new Nodes are Ready`, {
    items: items.length > 0 ? items : starting.map(({ name }) => `${name}: starting`),
  });
}

export const isObstacle = ({ severity, check }: Finding) => severity !== 'info' && check !== 'left-behind';

/** An owner does not always record when its size changed, so a finding about it can come too soon. */
export function hasWaitedLong(sequence: Sequence, { stuckAfterMs }: PoolChange, title: string): boolean {
  return sequence.openFor(stepId(sequence.about.subject, title)) >= stuckAfterMs;
}
