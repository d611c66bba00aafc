import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Connection } from './api.ts';

export function kubeconfigText({ url, ca, token }: Connection, name = 'lab', namespace?: string) {
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { server: url, 'certificate-authority-data': Buffer.from(ca).toString('base64') } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  });
}

/** Returns the path of a new file in `directory`. */
export function writeKubeconfig(directory: string, connection: Connection, name = 'lab', namespace?: string) {
  const path = join(directory, `${name}-${randomUUID().slice(0, 8)}.kubeconfig`);
  writeFileSync(path, kubeconfigText(connection, name, namespace), { mode: 0o600 });
  return path;
}
