import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Raw } from '../builders/object.ts';
import { installCrds, readList } from './crds.ts';
import { writeKubeconfig } from './kubeconfig.ts';
import type { ApiServer } from './servers/api-server.ts';
import { freePort } from './servers/ports.ts';
import { type Daemon, startDaemon } from './servers/process.ts';

export type RealController = Awaited<ReturnType<typeof startRealController>>;

/** LAB_CONTROLLER names a Cluster API manager, and LAB_CRDS a List of its CRDs. docs/lab.md has the details. */
export const REAL = process.env.LAB_CONTROLLER
  ? { binary: process.env.LAB_CONTROLLER, crds: process.env.LAB_CRDS ?? '' }
  : undefined;

export function realCrds(): Raw[] {
  if (!REAL || !existsSync(REAL.crds)) {
    throw new Error('Set LAB_CRDS to a JSON List of the CRDs that LAB_CONTROLLER needs.');
  }
  return readList(REAL.crds);
}

/** With `provider`, only the CRDs and webhooks that are labelled as that provider's are this manager's. */
export async function startRealController(server: ApiServer, binary = REAL?.binary ?? '', provider?: string) {
  const isOwn = ({ metadata }: Raw) => !provider || metadata.labels?.['cluster.x-k8s.io/provider'] === provider;
  const [webhookPort, healthPort] = [await freePort(), await freePort()];
  const folder = join(server.directory, provider ?? 'controller');
  mkdirSync(folder);
  writeFileSync(join(folder, 'tls.crt'), server.tls.cert);
  writeFileSync(join(folder, 'tls.key'), server.tls.key, { mode: 0o600 });
  const byUrl = (path: string) => ({
    url: `https://127.0.0.1:${webhookPort}${path}`,
    caBundle: Buffer.from(server.ca).toString('base64'),
  });
  const conversion = {
    strategy: 'Webhook',
    webhook: { conversionReviewVersions: ['v1'], clientConfig: byUrl('/convert') },
  };
  const crds = realCrds().filter(isOwn);
  await installCrds(
    server.api,
    crds.map((crd) => ({ ...crd, spec: { ...crd.spec, conversion } })),
  );

  const flags = [
    `--kubeconfig=${writeKubeconfig(folder, server.api.connection)}`,
    `--webhook-port=${webhookPort}`,
    `--webhook-cert-dir=${folder}`,
    `--health-addr=127.0.0.1:${healthPort}`,
    '--diagnostics-address=0',
  ];
  let daemon: Daemon;
  async function start() {
    daemon = startDaemon(binary, flags, join(folder, 'manager.log'));
    await daemon.ready(async () => (await fetch(`http://127.0.0.1:${healthPort}/readyz`)).ok);
  }
  await start();
  const webhooks = REAL?.crds.replace(/\.json/, '-webhooks.json') ?? '';
  for (const configuration of existsSync(webhooks) ? readList(webhooks).filter(isOwn) : []) {
    const hooks = configuration.webhooks.map((hook) => ({
      ...hook,
      clientConfig: byUrl(hook.clientConfig.service.path),
    }));
    await server.api.create({ ...configuration, webhooks: hooks });
  }
  return {
    stop: () => daemon.stop(),
    async restart() {
      await daemon.stop();
      await start();
    },
  };
}
