import type { App } from '../../model/builtin-objects.ts';
import { whatWasRead } from '../../model/read.ts';
import type { DrainOptions } from '../../model/request.ts';
import { SECOND } from '../../model/time.ts';
import { capitalize, count, listOf } from '../../model/words.ts';
import { outOfService } from '../../policy/actions/node.ts';
import { cordon, recordDrain } from '../../policy/actions/stages.ts';
import { isAllowed } from '../../policy/plan.ts';
import type { Host } from '../../policy/pods.ts';
import { FORECAST } from '../../policy/preflight/item.ts';
import { consentItems } from '../../policy/preflight/pod-items.ts';
import { drainState } from '../../policy/progress.ts';
import { detachErrorOf, volumesLeft } from '../../policy/volumes.ts';
import { type Run, selectionFor } from '../execute/run.ts';
import { Evictions } from './evictions.ts';
import { lookAt, sight, stage, type Target } from './target.ts';

/** Even with `--allow skip-detach`, a healthy Node gets this long to let go of its volumes cleanly. */
const DETACH_GRACE_MS = 30 * SECOND;

export function maySkipDetach({ options }: Run, { machine, node }: Target): boolean {
  return isAllowed({ action: 'skip-detach', names: [machine.name, node?.name ?? ''] }, options.allow);
}

/** Whether a live look shows the Node as a drain leaves it. */
export function isDrained(run: Run, target: Target, host: Host): boolean {
  const state = drainState(host);
  return host.node.cordoned && (state === 'done' || (state === 'volumes' && maySkipDetach(run, target)));
}

/** Cordons, evicts, waits for the volumes and records it. No earlier record is trusted: it always looks. */
export async function drainNode(run: Run<DrainOptions>, target: Target, disturbed: Map<string, App>): Promise<void> {
  const objection = (host: Host, pods: Parameters<typeof consentItems>[1]) => {
    const refusal = consentItems(host, pods, { ...FORECAST, ...run.options, intent: 'drain' }).find(
      ({ verdict }) => verdict === 'stop',
    );
    return refusal && `${capitalize(refusal.text)}. Pass ${refusal.override}.`;
  };
  const evictions = new Evictions(run, target, { objection, disturbed });
  for (;;) {
    await stage(run, target, ({ host }) => host && cordon(host), { milestone: 'cordoned' });
    const sighting = await lookAt(run, target);
    if (sighting === 'gone' || (!sighting.host && sighting.cluster.workload.read)) return;
    if (sighting.host && isDrained(run, target, sighting.host)) break;
    // Without the cordon, a failed read would leave the evictions waiting for one that nobody makes.
    if (!sighting.host?.node.cordoned) {
      if (!sighting.cluster.workload.read) {
        run.waiting(target.machine, 'drain', `the cluster cannot be read: ${sighting.cluster.workload.reason}`);
      }
      await run.deadline.sleep(SECOND / 2);
      continue;
    }
    await evictions.untilGone();
    await stage(run, target, ({ host }) => {
      const action = host && outOfService(host.node);
      const names = [target.machine.name, ...(action?.names ?? [])];
      return action && isAllowed({ ...action, names }, run.options.allow) ? action : undefined;
    });
    await waitForDetach(run, target);
  }
  await stage(run, target, ({ host }) => (host && drainState(host) === 'done' ? recordDrain(host) : undefined));
}

async function waitForDetach(run: Run, target: Target): Promise<void> {
  const skipAt = maySkipDetach(run, target) ? performance.now() + DETACH_GRACE_MS : Infinity;
  const awaited = new Set<string>();
  const outcome = await run.until(selectionFor(target.cluster, target.machine), (seen) => {
    const sighting = sight(seen, target);
    if (sighting === 'unknown') return undefined;
    if (sighting === 'gone' || !sighting.host) {
      return sighting === 'gone' || sighting.cluster.workload.read ? 'moot' : undefined;
    }
    const { host } = sighting;
    const state = drainState(host);
    if (state === 'done') return 'detached';
    if (state === 'pods') return 'moot';
    const volumes = whatWasRead(volumesLeft(host));
    for (const { name } of volumes) awaited.add(name);
    const isHopeless = host.node.ready === 'Unknown' || volumes.some(detachErrorOf);
    if (skipAt < Infinity && state === 'volumes' && (isHopeless || performance.now() > skipAt)) return 'skipped';
    const items = volumes.map((volume) => `${volume.name}: ${detachErrorOf(volume) ?? 'attached'}`);
    return run.waiting(
      target.machine,
      'detach',
      state === 'unknown' ? 'the volumes cannot be read' : `${count(volumes.length, 'volume')} left`,
      items,
    );
  });
  if (outcome === 'moot' || awaited.size === 0) return;
  run.milestone(
    target.machine,
    `${listOf([...awaited])} ${outcome === 'detached' ? 'detached' : 'left attached, as allowed'}`,
  );
}
