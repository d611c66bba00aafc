import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { projectRoot } from './global-setup.ts';
import type { LiveFleet } from './live-fleet.ts';
import { startProgram } from './plugin.ts';
import type { ApiServer } from './servers/api-server.ts';
import { until } from './wait.ts';

const ROLES = ['read', 'repair', 'delete'] as const;
const ACCOUNT = 'kubectl-machine';

export type Rights = (typeof ROLES)[number];

export async function kubectl(fleet: Pick<LiveFleet, 'env'>, server: ApiServer, ...args: string[]) {
  const result = await startProgram('kubectl', [`--kubeconfig=${server.kubeconfig}`, ...args], { env: fleet.env })
    .finished;
  if (result.code !== 0) throw new Error(result.text);
  return result;
}

const applied = new WeakSet<ApiServer>();

/** A token of the manifests' ServiceAccount, bound to the roles in deploy/ up to `rights` and to nothing else. */
export async function tokenFor(fleet: Pick<LiveFleet, 'env'>, server: ApiServer, rights: Rights): Promise<string> {
  const { api } = server;
  if (!applied.has(server)) {
    const { stdout } = await kubectl(fleet, server, 'kustomize', join(projectRoot, 'deploy', 'repair'));
    const manifests = parseAllDocuments(
      `${stdout}---\n${readFileSync(join(projectRoot, 'deploy', 'delete-role.yaml'), 'utf8')}`,
    );
    // The Deployment's pods would land on the fleet's Nodes.
    for (const manifest of manifests.map((document) => document.toJS()).filter(({ kind }) => kind !== 'Deployment')) {
      await api.apply(manifest);
    }
    applied.add(server);
  }
  for (const [index, role] of ROLES.entries()) {
    const name = `kubectl-machine-${role}`;
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name };
    const subjects = [{ kind: 'ServiceAccount', name: ACCOUNT, namespace: ACCOUNT }];
    const binding = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name },
      roleRef,
      subjects,
    };
    const isGranted = index <= ROLES.indexOf(rights);
    await (isGranted ? api.apply(binding) : api.delete(binding));
    const resourceAttributes = {
      group: 'cluster.x-k8s.io',
      resource: 'machines',
      verb: ['list', 'patch', 'delete'][index],
    };
    const review = { spec: { user: `system:serviceaccount:${ACCOUNT}:${ACCOUNT}`, resourceAttributes } };
    await until(
      `the binding ${name}`,
      async () =>
        (await api.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review)).status.allowed ===
        isGranted,
    );
  }
  return (await api.request('POST', `/api/v1/namespaces/${ACCOUNT}/serviceaccounts/${ACCOUNT}/token`, { spec: {} }))
    .status.token;
}

/** From now on the plugin has exactly these rights, on both clusters. */
export async function restrictTo(
  fleet: LiveFleet,
  rights: Rights,
  urls: { management?: string; workload?: string } = {},
) {
  const [management, workload] = [
    await tokenFor(fleet, fleet.server, rights),
    await tokenFor(fleet, fleet.lab.workload, rights),
  ];
  await fleet.connect(
    { url: urls.workload ?? fleet.gate.url, token: workload },
    { url: urls.management ?? fleet.server.url, token: management },
  );
}
