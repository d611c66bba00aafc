import { type ApiServer, startApiServer } from './api-server.ts';
import { findBinaries } from './binaries.ts';
import { startEtcd } from './etcd.ts';
import { scratchDirectory } from './process.ts';

export type Servers = Awaited<ReturnType<typeof startServers>>;

/** One etcd, to which any number of API servers can be added. `stop` ends them all and removes their files. */
export async function startServers() {
  const binaries = await findBinaries();
  const directory = scratchDirectory();
  const etcd = await startEtcd(binaries.etcd, directory.path);
  const running: { stop(): Promise<void> }[] = [etcd];
  const own = <T extends { stop(): Promise<void> }>(server: T) => {
    running.push(server);
    return server;
  };
  return {
    binaries,
    directory: directory.path,
    etcd,
    own,
    async addApiServer(name: string, flags: string[] = []): Promise<ApiServer> {
      return own(await startApiServer(binaries['kube-apiserver'], etcd, directory.path, name, flags));
    },
    async stop() {
      await Promise.all(running.map((server) => server.stop()));
      await directory.remove();
    },
  };
}

/** etcd and one kube-apiserver, with no controllers and no CRDs. `flags` go to kube-apiserver. */
export async function startControlPlane(flags: string[] = []) {
  const servers = await startServers();
  try {
    const server = await servers.addApiServer('lab', flags);
    return { ...server, etcd: servers.etcd, kubectl: servers.binaries.kubectl, stop: () => servers.stop() };
  } catch (error) {
    await servers.stop();
    throw error;
  }
}
