import { addApp } from '../test/lab/apps.ts';
import { type Lab, startLab } from '../test/lab/lab.ts';
import { LiveFleet, type LiveMachine, REAL_VERSION } from '../test/lab/live-fleet.ts';
import { prepareLostWatch } from '../test/lab/scenarios.ts';
import { until } from '../test/lab/wait.ts';
import { describe, type Measurement, measure, median, ROUNDS, report, sideBySide } from './measure.ts';

/** Each run gets a fresh fleet: a Machine with the application, and one with room for it. */
function onFreshMachine(
  lab: Lab,
  app: Parameters<typeof addApp>[3],
  work: (fleet: LiveFleet, machine: LiveMachine) => Promise<Measurement>,
) {
  return async () => {
    const fleet = await LiveFleet.start(lab, REAL_VERSION ?? 'v1beta1');
    const machine = await fleet.machine('doomed');
    await fleet.machine('spare');
    await addApp(fleet, 'app', machine, app);
    const { seconds } = await work(fleet, machine);
    await fleet.stop();
    return { seconds, megabytes: 0 };
  };
}

export async function drain() {
  const lab = await startLab();
  const [ours, theirs] = await sideBySide(
    ROUNDS,
    onFreshMachine(lab, { replicas: 100 }, ({ env }) => measure(env, ['machine', 'drain', 'doomed', '--yes'])),
    onFreshMachine(lab, { replicas: 100 }, ({ env }, { nodeName }) =>
      measure(env, ['drain', nodeName, '--kubeconfig', lab.workload.kubeconfig]),
    ),
  );
  report(
    'drain of 100 pods / kubectl drain',
    ours.seconds / theirs.seconds,
    0.25,
    `${describe(ours)} against ${describe(theirs)}`,
  );
  await lab.stop();
}

export async function deletion() {
  if (!REAL_VERSION) return console.log('skip delete: it needs a real controller, in LAB_CONTROLLER and LAB_CRDS');
  const lab = await startLab();
  const [ours, theirs] = await sideBySide(
    ROUNDS,
    onFreshMachine(lab, { hasVolume: true }, ({ env }) =>
      measure(env, ['machine', 'delete', 'doomed', '--safe', '--yes']),
    ),
    onFreshMachine(lab, { hasVolume: true }, ({ env }) =>
      measure(env, ['delete', 'machines.cluster.x-k8s.io', 'doomed']),
    ),
  );
  report(
    'delete --safe / kubectl delete',
    ours.seconds / theirs.seconds,
    0.35,
    `${describe(ours)} against ${describe(theirs)}`,
  );
  await lab.stop();
}

/** The wait is late already when its infrastructure object goes, so that is the moment it becomes a finding. */
export async function repairLatency() {
  if (REAL_VERSION === 'v1beta2') return console.log('skip repair: a current controller loses no watch');
  const lab = await startLab();
  const fleet = await LiveFleet.start(lab, 'v1beta1');
  const watch = fleet.start('watch --repair --stuck-after 1s');
  const seconds = [];
  for (let round = 0; round < 5; round++) {
    const { machine, release } = await prepareLostWatch(fleet, `idle-${round}`);
    await until('the wait to be late', () => watch.output.stdout.includes(`"name":"${machine.name}"`));
    await release();
    const startedAt = performance.now();
    await until('the Machine to go', async () => !(await fleet.management.get(machine.object)));
    seconds.push((performance.now() - startedAt) / 1000);
  }
  report(
    'seconds from a lost watch until the Machine is gone',
    Math.max(...seconds),
    2,
    `the slowest of 5; the median is ${median(seconds).toFixed(2)}`,
  );
  await fleet.stop();
  await lab.stop();
}
