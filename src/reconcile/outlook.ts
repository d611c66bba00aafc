import type { Finding } from '../model/finding.ts';
import type { Machine } from '../model/machine.ts';
import { keyOf } from '../model/object.ts';
import { formatTime } from '../model/time.ts';

const MOST_DRAINS = 3;

/**
 * A controller that is down explains every deletion that stands still. But a pod that will not leave is still there
 * once it is back, and a deadline may have passed by then. Those with a deadline come first.
 */
export function withBlockedDrains(
  outage: Finding,
  hidden: readonly Finding[],
  machines: ReadonlyMap<string, Machine>,
): Finding {
  const drains = hidden
    .filter(({ check, actor }) => (check === 'drain-blocked' || check === 'drain-held') && actor !== 'operator')
    .map(({ subject, summary }) => {
      const deadline = machines.get(keyOf(subject))?.deletion?.deadlines.find(({ step }) => step === 'drain');
      const then = deadline ? ` From ${formatTime(deadline.at)} on, the controller ${deadline.effect}.` : '';
      return { deadline, text: `Once it runs, the drain of ${subject.name} will be blocked: ${summary}${then}` };
    });
  const texts = (isUrgent: boolean) =>
    drains
      .filter(({ deadline }) => Boolean(deadline) === isUrgent)
      .slice(0, MOST_DRAINS)
      .map(({ text }) => text);
  return { ...outage, evidence: [...texts(true), ...outage.evidence, ...texts(false)] };
}
