import { delimiter } from 'node:path';
import { writeKubeconfig } from '../test/lab/kubeconfig.ts';
import { startGate } from '../test/lab/servers/gate.ts';
import { startLargeFleet } from './large-fleet.ts';
import { describe, measure, ROUNDS, report, sideBySide } from './measure.ts';

const TIMEOUT_SECONDS = 5;
const SHELL_LOOP = 'for context; do kubectl machine doctor --context "$context" || exit; done';

/** Each context has an address of its own. Half lead to 50 Machines, and half to 250 Nodes without a Machine API. */
export async function manyContexts() {
  const fleet = await startLargeFleet(3);
  const [plain, ...workloads] = fleet.workloads;
  await fleet.addPlainNodes(plain, 250);
  const contexts = [];
  for (let index = 0; index < 20; index++) {
    const name = `team-${index}`;
    const server = index < 10 ? fleet.management : plain;
    if (server === fleet.management) {
      await fleet.addCluster(name, workloads[index % 2]);
      await fleet.addMembers(name, workloads[index % 2], 0, 50);
    }
    const gate = fleet.own(await startGate(server.port));
    contexts.push({ name, gate, file: writeKubeconfig(fleet.directory, { ...server, url: gate.url }, name, name) });
  }
  const env = { ...fleet.env, KUBECONFIG: contexts.map(({ file }) => file).join(delimiter) };
  const doctor = (exit: number, ...flags: string[]) =>
    measure(env, ['machine', 'doctor', '--all-contexts', ...flags], [exit]);
  const [together, loop] = await sideBySide(
    ROUNDS,
    () => doctor(0),
    () => measure(env, ['-c', SHELL_LOOP, 'sh', ...contexts.map(({ name }) => name)], [0], 'sh'),
  );
  const detail = `${describe(together)} against ${describe({ ...loop, megabytes: 0 })}`;
  report('doctor of 20 contexts / a shell loop', together.seconds / loop.seconds, 0.5, detail);

  for (const { gate } of [contexts[0], contexts.at(-1)]) gate.silence();
  const silent = await doctor(4, `--request-timeout=${TIMEOUT_SECONDS}s`);
  report(
    'request timeouts that 2 silent contexts add',
    (silent.seconds - together.seconds) / TIMEOUT_SECONDS,
    1,
    `${describe(silent)}, with a timeout of ${TIMEOUT_SECONDS} s`,
  );
  await fleet.stop();
}
