import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api } from '../api.ts';
import { writeKubeconfig } from '../kubeconfig.ts';
import { AuditLog, auditPolicy } from './audit.ts';
import type { Etcd } from './etcd.ts';
import { freePort } from './ports.ts';
import { type Daemon, startDaemon } from './process.ts';

export type ApiServer = Awaited<ReturnType<typeof startApiServer>>;

/** Sends all traffic for Nodes to a socket of the lab's, so that their made-up addresses are never dialled. */
const egressTo = (udsName: string) => ({
  apiVersion: 'apiserver.k8s.io/v1beta1',
  kind: 'EgressSelectorConfiguration',
  egressSelections: [
    { name: 'cluster', connection: { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName } } } },
  ],
});

export async function startApiServer(
  binary: string,
  etcd: Etcd,
  parent: string,
  name: string,
  extraFlags: string[] = [],
) {
  const directory = join(parent, name);
  mkdirSync(directory);
  const file = (fileName: string, content: string | Buffer) => {
    writeFileSync(join(directory, fileName), content, { mode: 0o600 });
    return join(directory, fileName);
  };
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  // Both are cluster administrators. Only the operator's requests are audited.
  const tokens = { lab: randomUUID(), operator: randomUUID() };
  const users = Object.entries(tokens).map(([user, token]) => `${token},${user},${user},system:masters\n`);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKey = file('service-accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  const nodeSocket = join(directory, 'nodes.sock');
  const clientAuthority = { cert: join(directory, 'clients.crt'), key: signingKey };
  execFileSync('openssl', [
    'req',
    '-x509',
    '-key',
    signingKey,
    '-subj',
    '/CN=lab-clients',
    '-out',
    clientAuthority.cert,
  ]);
  const flags = [
    `--etcd-servers=${etcd.url}`,
    `--etcd-prefix=/${name}`,
    '--etcd-compaction-interval=0',
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    `--secure-port=${port}`,
    `--cert-dir=${directory}`,
    `--token-auth-file=${file('tokens.csv', users.join(''))}`,
    `--client-ca-file=${clientAuthority.cert}`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    '--service-cluster-ip-range=10.96.0.0/24',
    '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection',
    '--enable-priority-and-fairness=false',
    '--kubelet-preferred-address-types=InternalIP',
    `--egress-selector-config-file=${file('egress.json', JSON.stringify(egressTo(nodeSocket)))}`,
    `--audit-policy-file=${file('audit-policy.json', JSON.stringify(auditPolicy))}`,
    `--audit-log-path=${file('audit.log', '')}`,
    '--audit-log-maxsize=10000',
    '--profiling=false',
    ...extraFlags,
  ];

  // The server writes itself a certificate for 127.0.0.1, followed by the authority that signed it.
  const readTls = () => ({
    cert: readFileSync(join(directory, 'apiserver.crt'), 'utf8'),
    key: readFileSync(join(directory, 'apiserver.key'), 'utf8'),
  });
  let daemon: Daemon;
  async function start() {
    daemon = startDaemon(binary, flags, join(directory, 'kube-apiserver.log'));
    await daemon.ready(async () => {
      const probe = new Api({ url, ca: readTls().cert, token: tokens.lab });
      try {
        return (await probe.request('GET', '/readyz')) && (await probe.request('GET', '/api/v1/namespaces/default'));
      } finally {
        probe.disconnect();
      }
    });
  }
  await start();

  const tls = readTls();
  const connection = { url, ca: tls.cert, token: tokens.operator };
  const api = new Api({ ...connection, token: tokens.lab });
  async function stop() {
    await daemon.stop();
    api.disconnect();
  }
  return {
    name,
    directory,
    port,
    nodeSocket,
    /** A certificate and key for 127.0.0.1 that `ca` vouches for: a proxy or a webhook can serve with them. */
    tls,
    /** The paths of the authority whose client certificates the server accepts. */
    clientAuthority,
    /** `url`, `ca` and `token` of a cluster administrator, and the path of a kubeconfig that holds them. */
    ...connection,
    kubeconfig: writeKubeconfig(directory, connection, name),
    api,
    audit: new AuditLog(name, join(directory, 'audit.log')),
    pid: () => daemon.pid,
    stop,
    /** Starts again with the same port, certificate and data, whether or not it was stopped first. */
    async restart() {
      await stop();
      await start();
    },
  };
}
