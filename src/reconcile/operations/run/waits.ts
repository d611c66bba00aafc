import { groupBy } from '../../../model/collections.ts';
import type { PlanStep } from '../../../model/plan.ts';
import type { Wait } from '../../../model/progress.ts';
import { listOf } from '../../../model/words.ts';

/** What the operator is shown of the steps that wait. Machines that wait for the very same thing share one line. */
export function waitsAmong(steps: readonly PlanStep[]): Wait[] {
  const bySubject = groupBy(steps, ({ state, reason, subject }) =>
    state === 'waiting' && reason ? subject.name : undefined,
  );
  const waits = [...bySubject].map(([subject, own]): Wait => {
    const { title = 'held back', reason = '', items = [] } = own.at(-1) ?? {};
    const others = own.slice(0, -1).flatMap((step) => step.reason ?? []);
    return { type: 'waiting', subject, step: title, text: reason, items: [...items, ...others] };
  });
  const alike = groupBy(waits, ({ step, text, items }) => [step, text, ...items].join('\n'));
  return [...alike.values()].flatMap((same) =>
    same[0] ? { ...same[0], subject: listOf(same.map(({ subject }) => subject)) } : [],
  );
}
