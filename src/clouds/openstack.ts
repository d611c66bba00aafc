import * as v from 'valibot';
import { type Cloud, type Tools, tagsMatching } from './cloud.ts';
import { json } from './program.ts';
import { neitherOnNorOff, OFF, RUNNING, type Status, statusesIn } from './status.ts';

/** Gardener writes a third slash before the region. */
const PROVIDER_ID = /^openstack:\/\/(?:\/?(\w[\w.-]{0,63}))?\/([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i;
const CLUSTER_TAG = /^(kubernetes\.io-cluster-|openshiftClusterID$)/;

const Server = v.object({
  ID: v.string(),
  Name: v.optional(v.string()),
  Status: v.string(),
  'Task State': v.nullish(v.string()),
  Properties: v.fallback(v.record(v.string(), v.string()), {}),
});

const ShownServer = v.object({ status: v.string(), 'OS-EXT-STS:task_state': v.nullish(v.string()) });

export const openstack: Cloud = {
  source: 'openstack',
  schemes: ['openstack'],
  locate(providerId) {
    const [, region = '', id] = PROVIDER_ID.exec(providerId) ?? [];
    return id ? { place: region, id: id.toLowerCase() } : undefined;
  },
  async describe(region, _, tools) {
    return statusesIn((await listServers(region, tools)).map((server) => [server.ID, statusOf(server)]));
  },
  // Nova leaves a cell that is down out of a list, and older clients read only its first page.
  async lookUp({ place, id }, { run }) {
    const server = await run({
      program: 'openstack',
      args: ['server', 'show', id, '-f', 'json'],
      env: inRegion(place),
      notFound: new RegExp(`No (Server found for ${id}|server with a name or ID of '${id}' exists)`),
      reply: json(ShownServer),
    });
    return statusOf({ Status: server.status, 'Task State': server['OS-EXT-STS:task_state'] });
  },
  consoleOutput: ({ place, id }) => ({
    program: 'openstack',
    args: ['console', 'log', 'show', id],
    env: inRegion(place),
    reply: v.string(),
  }),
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
const inRegion = (region: string): Record<string, string> => (region ? { OS_REGION_NAME: region } : {});

function listServers(region: string, { run }: Tools) {
  const args = ['server', 'list', '--long', '--no-name-lookup', '-f', 'json'];
  return run({
    program: 'openstack',
    args,
    env: inRegion(region),
    reply: json(v.array(Server)),
  });
}

function statusOf({
  Status: status,
  'Task State': task,
}: Pick<v.InferOutput<typeof Server>, 'Status' | 'Task State'>): Status {
  if (status === 'ACTIVE') return RUNNING;
  if (task) return neitherOnNorOff(`${status}, ${task}`);
  return status === 'SHUTOFF' || status.startsWith('SHELVED') ? OFF : neitherOnNorOff(status);
}
