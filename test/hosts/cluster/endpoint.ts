import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { BRIDGE } from '../sandbox/sandbox.ts';

/** A load balancer on the bridge. A connection goes to the first of `backends` that accepts it. */
export async function startEndpoint(backends: () => { host: string; port: number }[]) {
  const sockets = new Set<Socket>();
  async function forward(client: Socket) {
    sockets.add(client.on('error', () => {}).on('close', () => sockets.delete(client)));
    for (const backend of backends()) {
      const server = connect(backend);
      const isUp = await once(server, 'connect', { signal: AbortSignal.timeout(1000) }).catch(() => false);
      if (isUp) return void pipeline(client, server, client, () => {});
      server.destroy();
    }
    client.destroy();
  }
  const server = createServer({ noDelay: true }, (client) => void forward(client));
  await once(server.listen(0, BRIDGE.address), 'listening');
  const { port } = server.address() as { port: number };
  /** A host that loses power closes no connection. */
  function dropConnections() {
    for (const socket of sockets) socket.destroy();
  }
  return {
    address: `${BRIDGE.address}:${port}`,
    dropConnections,
    async stop() {
      server.close();
      dropConnections();
    },
  };
}
