import { once } from 'node:events';
import { createServer as createTunnel, type ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { ApiServer } from './api-server.ts';

/** How to answer a request for a pod's log, by the pod's name. */
export type PodLogs = Map<string, (response: ServerResponse) => unknown>;

/** Answers `/configz` and logs for every Node. The API server tunnels to it over a socket file, and names the Node's address. */
export async function serveKubelets(
  server: ApiServer,
  configAt: (address: string) => object | undefined,
  podLogs?: PodLogs,
) {
  const tunnel = createTunnel().on('connect', (request, socket) => {
    socket.on('error', () => {});
    const kubeletconfig = configAt(request.url?.replace(/:\d+$/, '') ?? '');
    if (!kubeletconfig) return void socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    createServer(server.tls, ({ url }, response) => {
      const pod = /^\/containerLogs\/[^/]+\/([^/]+)/.exec(url)?.[1];
      response.writeHead(200, { connection: 'close' });
      if (podLogs?.has(pod)) podLogs.get(pod)(response);
      else response.end(pod ? '' : JSON.stringify({ kubeletconfig }));
    }).emit('connection', socket);
  });
  await once(tunnel.listen(server.nodeSocket), 'listening');
  return { stop: async () => tunnel.close().closeAllConnections() };
}
