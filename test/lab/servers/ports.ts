import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

/** Picks below the ephemeral range, so that no outgoing connection takes the port before, or between, two starts. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 32_000);
    const isFree = await new Promise((resolve) => {
      const server = createServer().once('error', () => resolve(false));
      server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
    });
    if (isFree) return port;
  }
}
