import * as v from 'valibot';
import { type Cloud, type Tools, tagsMatching } from './cloud.ts';
import { json } from './program.ts';
import { GONE, neitherOnNorOff, OFF, RUNNING, type Status, statusesIn, unknown } from './status.ts';

const PROVIDER_ID = /^openstack:\/\/(\w[\w.-]{0,63})?\/([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i;
const CLUSTER_TAG = /^(kubernetes\.io-cluster-|openshiftClusterID$)/;
/** Older clients read one page only, and do not say so. */
const NOVA_PAGE_SIZE = 1000;

const Server = v.object({
  ID: v.string(),
  Name: v.optional(v.string()),
  Status: v.string(),
  'Task State': v.nullish(v.string()),
  Properties: v.fallback(v.record(v.string(), v.string()), {}),
});

export const openstack: Cloud = {
  source: 'openstack',
  schemes: ['openstack'],
  locate(providerId) {
    const [, region = '', id] = PROVIDER_ID.exec(providerId) ?? [];
    return id ? { place: region, id: id.toLowerCase() } : undefined;
  },
  async describe(region, _, tools) {
    const servers = await listServers(region, tools);
    const mayBeCut = servers.length === NOVA_PAGE_SIZE;
    return statusesIn(
      servers.map((server) => [server.ID, statusOf(server)]),
      mayBeCut ? unknown(`openstack listed exactly ${NOVA_PAGE_SIZE} servers, which may be only the first page`) : GONE,
    );
  },
  async listTagged(region, tools) {
    return (await listServers(region, tools)).map((server) => ({
      ...statusOf(server),
      id: server.ID,
      providerId: `openstack://${region}/${server.ID}`,
      name: server.Name,
      tags: tagsMatching(CLUSTER_TAG, server.Properties),
      needsNoMachine: false,
      createdAt: undefined,
      deleteCommand: [
        ...(region ? ['env', `OS_REGION_NAME=${region}`] : []),
        'openstack',
        'server',
        'delete',
        server.ID,
      ],
    }));
  },
};

/** In the environment, since the CLI refuses an --os-region-name that differs from the operator's OS_REGION_NAME. */
function listServers(region: string, { run }: Tools) {
  const args = ['server', 'list', '--long', '--no-name-lookup', '-f', 'json'];
  return run({
    program: 'openstack',
    args,
    env: region ? { OS_REGION_NAME: region } : {},
    reply: json(v.array(Server)),
  });
}

function statusOf({ Status: status, 'Task State': task }: v.InferOutput<typeof Server>): Status {
  if (status === 'ACTIVE') return RUNNING;
  if (task) return neitherOnNorOff(`${status}, ${task}`);
  return status === 'SHUTOFF' || status.startsWith('SHELVED') ? OFF : neitherOnNorOff(status);
}
