import * as v from 'valibot';
import { parseTime } from '../model/time.ts';
import { type Cloud, type Tools, tagsMatching } from './cloud.ts';
import { json } from './program.ts';
import { GONE, neitherOnNorOff, OFF, RUNNING, type Status, statusesIn, unknown } from './status.ts';

/** Gardener writes the region in place of the zone, and Kubermatic may write neither. */
const PROVIDER_ID = /^aws:\/\/\/(?:([a-z]+(?:-[a-z]+)+-\d+)[a-z\d-]*\/|\/)?(i-[a-z\d-]{1,40})$/;
const CLUSTER_TAGS = ['kubernetes.io/cluster/', 'sigs.k8s.io/cluster-api-provider-aws/cluster/'];

const UNATTENDED = { AWS_PAGER: '', AWS_CLI_AUTO_PROMPT: 'off' };

const Ec2Instance = v.object({
  InstanceId: v.string(),
  State: v.object({ Name: v.string() }),
  StateReason: v.nullish(v.object({ Code: v.nullish(v.string()) })),
  InstanceLifecycle: v.nullish(v.string()),
  LaunchTime: v.nullish(v.string()),
  VpcId: v.optional(v.string()),
  Placement: v.nullish(v.object({ AvailabilityZone: v.string() })),
  Tags: v.nullish(v.array(v.object({ Key: v.string(), Value: v.string() })), []),
});

const reply = json(
  v.object({
    Reservations: v.array(v.object({ Instances: v.array(Ec2Instance) })),
    // The CLI pages by itself, so a token means that the list is cut.
    NextToken: v.nullish(v.literal('')),
  }),
);

export const aws: Cloud = {
  source: 'aws',
  schemes: ['aws'],
  batchSize: 200,
  locate(providerId) {
    const [, region = '', id] = PROVIDER_ID.exec(providerId.toLowerCase()) ?? [];
    return id === undefined ? undefined : { place: region, id };
  },
  async describe(region, ids, tools) {
    // With --instance-ids, one that is gone would fail the whole call.
    const found = await describeInstances(region, ['--filters', `Name=instance-id,Values=${ids.join()}`], tools);
    return statusesIn(found.map((instance) => [instance.InstanceId, statusOf(instance)]));
  },
  // An account can hide managed instances, such as those of EKS Auto Mode, from lists but not from this.
  async lookUp({ place, id }, tools) {
    const found = await describeInstances(place, ['--instance-ids', id], tools, /\(InvalidInstanceID\.NotFound\)/);
    const instance = found.find(({ InstanceId }) => InstanceId === id);
    return instance ? statusOf(instance) : unknown('EC2 neither shows it nor says that it does not exist');
  },
  // Without --latest, which only Nitro instances have, the output is what was posted shortly after the start.
  consoleOutput: ({ place, id }) => ({
    program: 'aws',
    args: ['ec2', 'get-console-output', ...regionFlag(place), '--output', 'json', '--instance-id', id, '--latest'],
    env: UNATTENDED,
    reply: v.pipe(
      json(v.object({ Output: v.nullish(v.string(), '') })),
      v.transform(({ Output }) => Output),
    ),
  }),
  async listTagged(region, tools) {
    const filter = `Name=tag-key,Values=${CLUSTER_TAGS.map((prefix) => `${prefix}*`).join()}`;
    return (await describeInstances(region, ['--filters', filter], tools)).map((instance) => {
      const { InstanceId: id, Placement, Tags, VpcId, LaunchTime } = instance;
      const tags = Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value]));
      return {
        ...statusOf(instance),
        id,
        providerId: `aws:///${Placement?.AvailabilityZone ?? region}/${id}`,
        name: tags.Name,
        tags: tagsMatching(new RegExp(`^(${CLUSTER_TAGS.join('|')})`), tags),
        realm: VpcId,
        needsNoMachine:
          tags['sigs.k8s.io/cluster-api-provider-aws/role'] === 'bastion' || 'aws:autoscaling:groupName' in tags,
        createdAt: parseTime(LaunchTime),
        deleteCommand: ['aws', 'ec2', 'terminate-instances', ...regionFlag(region), '--instance-ids', id],
      };
    });
  },
};

function regionFlag(region: string): string[] {
  return region ? ['--region', region] : [];
}

async function describeInstances(region: string, query: readonly string[], { run }: Tools, notFound?: RegExp) {
  const args = ['ec2', 'describe-instances', ...regionFlag(region), '--output', 'json', ...query];
  const { Reservations } = await run({
    program: 'aws',
    args,
    env: UNATTENDED,
    notFound,
    reply,
  });
  return Reservations.flatMap(({ Instances }) => Instances);
}

function statusOf({ State, StateReason, InstanceLifecycle }: v.InferOutput<typeof Ec2Instance>): Status {
  if (State.Name === 'running') return RUNNING;
  if (State.Name === 'terminated') return GONE;
  if (State.Name !== 'stopped') return neitherOnNorOff(State.Name);
  if (/hibernat/i.test(StateReason?.Code ?? '')) return neitherOnNorOff('hibernated');
  return InstanceLifecycle === 'spot' ? { ...OFF, restartedBy: 'its Spot request' } : OFF;
}
