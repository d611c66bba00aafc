import type { Raw } from '../../builders/object.ts';
import { BOOKKEEPING } from './actions.ts';
import type { Trial, Written } from './verdicts.ts';

/** Invariant 5. */
export function checkConsent(
  { cluster, scenario, verdicts }: Trial,
  { process: { proposals }, action, target }: Written,
) {
  const isDangerous =
    ['delete-pod', 'remove-hook', 'skip-drain', 'skip-detach'].includes(action) ||
    (action === 'out-of-service' && !scenario.asksCloud);
  const shown = (isDangerous ? proposals.slice(0, 1) : proposals)
    .flatMap(({ plan }) => plan)
    .filter(({ outcome }) => outcome === 'planned');
  const { uid, name } = target.metadata;
  const instance = cluster.instanceOn(target.spec?.nodeName ?? name) ?? cluster.instances.get(name);
  const isShown = (result: Raw) => {
    if (BOOKKEEPING.includes(action)) {
      return !instance || result.target.uid === uid || [instance.name, instance.nodeName].includes(result.subject.name);
    }
    const isWithinDrain =
      (action === 'evict' || action === 'cordon') &&
      result.action === 'drain' &&
      result.target.name === instance.nodeName;
    return isWithinDrain || (result.action === action && result.target.uid === uid);
  };
  // Taking back a guard that an earlier run left needs no plan.
  const isCleanUp = action === 'release-guard' && !target.metadata.deletionTimestamp;
  // Seeing a deletion through is agreed to even when it needed no write at the time.
  const isFollowing = BOOKKEEPING.includes(action) && target.metadata.deletionTimestamp && proposals.length > 0;
  verdicts.require('consent', isCleanUp || isFollowing || shown.some(isShown), `${action} ${name} was not in the plan`);
}
