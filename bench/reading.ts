import { startGate } from '../test/lab/servers/gate.ts';
import { type LargeFleet, startLargeFleet } from './large-fleet.ts';
import { describe, type Measurement, measure, ROUNDS, report, sideBySide } from './measure.ts';

function kubectlGetNodes(env: NodeJS.ProcessEnv, kubeconfig: string): Promise<Measurement> {
  const kinds = 'nodes,volumeattachments,csr,leases';
  return measure(env, ['get', kinds, '-n', 'kube-system', '-o', 'json', '--kubeconfig', kubeconfig]);
}

/** `kubectl get -o json` of the kinds that doctor reads, one cluster after the other. */
async function kubectlGet({ env, workloads }: LargeFleet): Promise<Measurement> {
  const all = [
    await measure(env, [
      'get',
      'clusters,machinedeployments,machinesets,machines,machinepools,machinedrainrules,labmachines',
      '-A',
      '-o',
      'json',
    ]),
  ];
  for (const { kubeconfig } of workloads) all.push(await kubectlGetNodes(env, kubeconfig));
  return {
    seconds: all.reduce((sum, { seconds }) => sum + seconds, 0),
    megabytes: Math.max(...all.map(({ megabytes }) => megabytes)),
  };
}

export async function fleetSizes() {
  const fleet = await startLargeFleet(4);
  const doctor =
    (...args: string[]) =>
    () =>
      measure(fleet.env, ['machine', 'doctor', ...args]);
  const grow = (from: number, to: number) =>
    Promise.all(fleet.workloads.map((server, index) => fleet.addMembers(`team-${index}`, server, from, to)));
  await Promise.all(fleet.workloads.map((server, index) => fleet.addCluster(`team-${index}`, server)));

  await grow(0, 250);
  const [small, smallBaseline] = await sideBySide(5, doctor('-A'), () => kubectlGet(fleet));
  report(
    'doctor -A of 1,000 Machines / kubectl',
    small.seconds / smallBaseline.seconds,
    0.28,
    `${describe(small)} against ${describe(smallBaseline)}`,
  );

  await grow(250, 2500);
  const [large, largeBaseline, named] = await sideBySide(
    ROUNDS,
    doctor('-A'),
    () => kubectlGet(fleet),
    doctor('team-2-md-1234', '-n', 'team-2'),
  );
  report(
    'doctor -A of 10,000 Machines / kubectl',
    large.seconds / largeBaseline.seconds,
    0.17,
    `${describe(large)} against ${describe(largeBaseline)}`,
  );
  report('its memory in MB', large.megabytes, 400, 'peak resident set');
  report('10,000 Machines / 1,000 Machines', large.seconds / small.seconds, 11, 'in time');
  report('doctor NAME / doctor -A', named.seconds / large.seconds, 0.25, describe(named));
  await fleet.stop();
}

export async function plainNodes() {
  const fleet = await startLargeFleet(1);
  const [{ kubeconfig }] = fleet.workloads;
  await fleet.addPlainNodes(fleet.workloads[0], 5000);
  const [ours, theirs] = await sideBySide(
    ROUNDS,
    () => measure(fleet.env, ['machine', 'doctor', '--kubeconfig', kubeconfig]),
    () => kubectlGetNodes(fleet.env, kubeconfig),
  );
  const detail = `${describe(ours)} against ${describe(theirs)}`;
  report('doctor of 5,000 Nodes without Machines / kubectl', ours.seconds / theirs.seconds, 0.3, detail);
  report('its memory in MB', ours.megabytes, 300, 'peak resident set');
  await fleet.stop();
}

export async function silentClusters() {
  const TIMEOUT_SECONDS = 10;
  const fleet = await startLargeFleet(4);
  const gate = fleet.own(await startGate(fleet.workloads[0].port));
  for (let index = 0; index < 200; index++) {
    const server = fleet.workloads[index < 20 ? 0 : index % 4];
    await fleet.addCluster(`team-${index}`, server, index < 20 ? gate.url : server.url);
    await fleet.addMembers(`team-${index}`, server, 0, 1);
  }
  const doctor = (exit: number) =>
    measure(fleet.env, ['machine', 'doctor', '-A', `--request-timeout=${TIMEOUT_SECONDS}s`], [exit]);
  const [answering, silent] = await sideBySide(
    ROUNDS,
    () => gate.open().then(() => doctor(0)),
    () => (gate.silence(), doctor(3)),
  );
  const timeouts = (silent.seconds - answering.seconds) / TIMEOUT_SECONDS;
  report(
    'request timeouts that 20 silent clusters of 200 add',
    timeouts,
    1,
    `${describe(silent)} against ${describe(answering)}, with a timeout of ${TIMEOUT_SECONDS} s`,
  );
  await fleet.stop();
}
