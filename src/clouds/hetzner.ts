import * as v from 'valibot';
import { parseTime } from '../model/time.ts';
import { type Cloud, type Tools, tagsMatching } from './cloud.ts';
import { json } from './program.ts';
import { neitherOnNorOff, OFF, RUNNING, type Status, statusesIn } from './status.ts';

/** Not `hcloud://bm-1`: that is a dedicated server, which this CLI never lists. Gardener adds the zone. */
const PROVIDER_ID = /^hcloud:\/\/(?:\/[a-z\d-]+\/)?([1-9]\d{0,14})$/;
const CLUSTER_TAG = /^caph-cluster-/;

const Server = v.object({
  id: v.pipe(v.number(), v.transform(String)),
  name: v.optional(v.string()),
  status: v.string(),
  created: v.nullish(v.string()),
  labels: v.nullish(v.record(v.string(), v.string())),
});

export const hetzner: Cloud = {
  source: 'hcloud',
  schemes: ['hcloud'],
  restartedBy: "its machine controller, as Cluster API's provider does before v1.1",
  locate(providerId) {
    const [, id] = PROVIDER_ID.exec(providerId) ?? [];
    return id ? { place: '', id } : undefined;
  },
  async describe(_, __, tools) {
    return statusesIn((await listServers(tools)).map(({ id, status }) => [id, statusOf(status)]));
  },
  async lookUp({ id }, { run }) {
    const args = ['server', 'describe', id, '-o', 'json'];
    const notFound = new RegExp(`server not found: ${id}\\b`, 'i');
    return statusOf((await run({ program: 'hcloud', args, notFound, reply: json(Server) })).status);
  },
  async listTagged(_, tools) {
    return (await listServers(tools)).map(({ id, name, status, created, labels }) => ({
      ...statusOf(status),
      id,
      providerId: `hcloud://${id}`,
      name,
      tags: tagsMatching(CLUSTER_TAG, labels),
      needsNoMachine: false,
      createdAt: parseTime(created),
      deleteCommand: ['hcloud', 'server', 'delete', id],
    }));
  },
};

function listServers({ run }: Tools) {
  return run({
    program: 'hcloud',
    args: ['server', 'list', '-o', 'json'],
    reply: json(v.nullable(v.array(Server), [])),
  });
}

function statusOf(status: string): Status {
  if (status === 'running') return RUNNING;
  return status === 'off' ? { ...OFF, restartedBy: hetzner.restartedBy } : neitherOnNorOff(status);
}
