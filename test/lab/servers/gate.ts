import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from './ports.ts';

export type Gate = Awaited<ReturnType<typeof startGate>>;

/** A TCP forwarder to one of the lab's servers, so that a cluster can go away for its clients alone. */
export async function startGate(targetPort: number) {
  const port = await freePort();
  const sockets = new Set<Socket>();
  let isSilent = false;
  const own = (socket: Socket) => {
    sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  };
  const server = createServer({ noDelay: true }, (client) => {
    own(client);
    if (isSilent) return;
    const upstream = own(connect({ port: targetPort, host: '127.0.0.1', noDelay: true }));
    client.pipe(upstream).on('close', () => isSilent || client.destroy());
    upstream.pipe(client).on('close', () => upstream.destroy());
  });
  const dropAll = () => sockets.forEach((socket) => socket.destroy());
  const gate = {
    url: `https://127.0.0.1:${port}`,
    async open() {
      if (isSilent) dropAll();
      isSilent = false;
      if (!server.listening) await once(server.listen(port, '127.0.0.1'), 'listening');
    },
    /** Connections are refused. */
    async stop() {
      dropAll();
      if (server.listening) await new Promise((closed) => server.close(closed));
    },
    /** Connections stay open, and nothing more comes through them. */
    silence() {
      isSilent = true;
      for (const socket of sockets) socket.unpipe();
    },
  };
  await gate.open();
  return gate;
}
