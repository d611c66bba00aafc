import * as v from 'valibot';
import { parseTime } from '../model/time.ts';
import { type Cloud, type Tools, tagsMatching } from './cloud.ts';
import { json } from './program.ts';
import { neitherOnNorOff, OFF, RUNNING, type Status, statusesIn } from './status.ts';

/** Gardener writes three slashes. A project's name may start with a domain. */
const PROVIDER_ID = /^gce:\/\/\/?([a-z][a-z\d.:-]{0,99})\/([a-z][a-z\d-]{0,62})\/([a-z][a-z\d-]{0,62})$/;
const CLUSTER_TAG = /^(capg-cluster-|kubernetes-io-cluster-)/;
/** Named one by one, since a whole instance holds its bootstrap secrets. */
const FIELDS = 'name,zone,status,labels,tags.items,creationTimestamp,scheduling.automaticRestart';

const GceInstance = v.object({
  name: v.string(),
  zone: v.pipe(
    v.string(),
    v.transform((url) => url.slice(url.lastIndexOf('/') + 1)),
  ),
  status: v.string(),
  labels: v.nullish(v.record(v.string(), v.string())),
  tags: v.nullish(v.object({ items: v.nullish(v.array(v.string())) })),
  creationTimestamp: v.nullish(v.string()),
  scheduling: v.nullish(v.object({ automaticRestart: v.nullish(v.boolean()) })),
});

export const gcp: Cloud = {
  source: 'gcloud',
  schemes: ['gce'],
  locate(providerId) {
    const [, project, zone, name] = PROVIDER_ID.exec(providerId) ?? [];
    return project ? { place: project, id: `${zone}/${name}`, scope: `${project}/${zone}` } : undefined;
  },
  async describe(project, _, tools) {
    const found = await listInstances(project, tools);
    return statusesIn(found.map((instance) => [`${instance.zone}/${instance.name}`, statusOf(instance)]));
  },
  async lookUp({ place, id }, { run }) {
    const [zone = '', name = ''] = id.split('/');
    const args = ['compute', 'instances', 'describe', name, '--zone', zone, ...flagsFor(place)];
    // The same words about a project or a zone say nothing of the instance.
    const notFound = new RegExp(`/instances/${name}'\\s+was\\s+not\\s+found`);
    return statusOf(await run({ program: 'gcloud', args, notFound, reply: json(GceInstance) }));
  },
  consoleOutput({ place, id }) {
    const [zone = '', name = ''] = id.split('/');
    const args = [
      'compute',
      'instances',
      'get-serial-port-output',
      name,
      '--zone',
      zone,
      '--project',
      place,
      '--quiet',
    ];
    return { program: 'gcloud', args, reply: v.string() };
  },
  async listTagged(project, tools) {
    return (await listInstances(project, tools)).map((instance) => {
      const { name, zone, labels, tags, creationTimestamp } = instance;
      return {
        ...statusOf(instance),
        id: `${zone}/${name}`,
        providerId: `gce://${project}/${zone}/${name}`,
        name,
        // Gardener names the cluster in a network tag.
        tags: [...tagsMatching(CLUSTER_TAG, labels), ...(tags?.items ?? []).filter((tag) => CLUSTER_TAG.test(tag))],
        realm: zone.replace(/-[a-z]$/, ''),
        needsNoMachine: labels?.['capg-role'] === 'bastion',
        createdAt: parseTime(creationTimestamp),
        deleteCommand: ['gcloud', 'compute', 'instances', 'delete', name, '--zone', zone, '--project', project],
      };
    });
  },
};

const flagsFor = (project: string) => ['--project', project, `--format=json(${FIELDS})`, '--quiet'];

/** A --filter would save nothing: gcloud reads the whole project, and applies it afterwards. */
function listInstances(project: string, { run }: Tools) {
  return run({
    program: 'gcloud',
    args: ['compute', 'instances', 'list', ...flagsFor(project)],
    // By default, a request that fails is only a warning, and its instances are missing from the list.
    env: { CLOUDSDK_COMPUTE_ALLOW_PARTIAL_ERROR: 'false' },
    reply: json(v.array(GceInstance)),
  });
}

function statusOf({ status, scheduling }: v.InferOutput<typeof GceInstance>): Status {
  if (status === 'RUNNING') return RUNNING;
  // TERMINATED is what other clouds call stopped.
  if (status !== 'TERMINATED' && status !== 'STOPPED') return neitherOnNorOff(status);
  return scheduling?.automaticRestart === false
    ? OFF
    : { ...OFF, restartedBy: 'Compute Engine, since automaticRestart is on' };
}
