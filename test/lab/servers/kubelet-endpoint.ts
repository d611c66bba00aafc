import { once } from 'node:events';
import { createServer as createTunnel } from 'node:http';
import { createServer } from 'node:https';
import type { ApiServer } from './api-server.ts';

/** Answers `/configz` for every Node. The API server tunnels to it over a socket file, and names the Node's address. */
export async function serveKubelets(server: ApiServer, configAt: (address: string) => object | undefined) {
  const tunnel = createTunnel().on('connect', (request, socket) => {
    socket.on('error', () => {});
    const kubeletconfig = configAt(request.url?.replace(/:\d+$/, '') ?? '');
    if (!kubeletconfig) return void socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    createServer(server.tls, (_, response) =>
      response.writeHead(200, { connection: 'close' }).end(JSON.stringify({ kubeletconfig })),
    ).emit('connection', socket);
  });
  await once(tunnel.listen(server.nodeSocket), 'listening');
  return { stop: async () => tunnel.close().closeAllConnections() };
}
