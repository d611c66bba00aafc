import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startDaemon } from '../../lab/servers/process.ts';
import type { MockCloud } from '../mock.ts';

/** Two vcsim: one with more VMs than fit in a page, in two datacenters, and one with no VM of this cluster. */
export async function start(home: string): Promise<MockCloud> {
  const urlOf = (port: number, password = 'secret') => `https://user:${password}@127.0.0.1:${port}/sdk`;
  const env = { GOVC_URL: urlOf(8989), GOVC_INSECURE: 'true', GOVC_PERSIST_SESSION: 'false' };
  const govc = (args: string[], url = env.GOVC_URL) =>
    promisify(execFile)('govc', args, { env: { ...process.env, ...env, GOVC_URL: url } });
  for (const [port, ...model] of [
    [8989, '-dc', '2', '-vm', '40'],
    [8990, '-standalone-host', '0', '-vm', '1'],
  ] as const) {
    const args = ['-l', `127.0.0.1:${port}`, '-username', 'user', '-password', 'secret', ...model];
    const vcsim = startDaemon('vcsim', args, join(home, `vcsim-${port}.log`), { PATH: process.env.PATH });
    await vcsim.ready(() => govc(['about'], urlOf(port)).then(Boolean, () => false));
  }
  const uuidOf = async (vm: string) => (await govc(['object.collect', '-s', vm, 'config.uuid'])).stdout.trim();
  const [witness, running, off, gone] = await Promise.all(
    ['/DC0/vm/DC0_H0_VM0', '/DC1/vm/DC1_C0_RP0_VM39', '/DC0/vm/DC0_H0_VM1', '/DC0/vm/DC0_H0_VM2'].map(uuidOf),
  );
  await govc(['vm.power', '-off', '/DC0/vm/DC0_H0_VM1']);
  await govc(['vm.destroy', '/DC0/vm/DC0_H0_VM2']);
  return {
    ids: {
      witness: `vsphere://${witness}`,
      running: `vsphere://${running.toUpperCase()}`,
      off: `vsphere://${off}`,
      gone: `vsphere://${gone}`,
    },
    env,
    wrongAccount: () => ({ GOVC_URL: urlOf(8990) }),
    refuse: () => ({ GOVC_URL: urlOf(8989, 'expired') }),
  };
}
