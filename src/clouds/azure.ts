import * as v from 'valibot';
import { parseTime } from '../model/time.ts';
import { type Cloud, type Tools, tagsMatching } from './cloud.ts';
import { json, NoAnswer } from './program.ts';
import { neitherOnNorOff, OFF, RUNNING, type Status, statusesIn } from './status.ts';

const NAME = String.raw`\w[\w.()-]{0,89}`;
const RESOURCE_ID = new RegExp(
  String.raw`^((/subscriptions/[\da-f-]{36})/resourcegroups/${NAME})/providers/microsoft\.compute(/virtualmachinescalesets/${NAME})?/virtualmachines/${NAME}$`,
);
const CLUSTER_TAG = /^(sigs\.k8s\.io_cluster-api-provider-azure_cluster_|kubernetes\.io[_-]cluster[.-])/;
const API_VERSION = 'api-version=2024-03-01';
const MOST_PAGES = 200;
/** Not `SubscriptionNotFound`, which is what another tenant's login gets. */
const NOT_FOUND = /"code": ?"(Resource|ResourceGroup|ParentResource)?NotFound"/;

const VirtualMachine = v.object({
  id: v.string(),
  name: v.optional(v.string()),
  tags: v.nullish(v.record(v.string(), v.string())),
  properties: v.nullish(
    v.object({
      timeCreated: v.nullish(v.string()),
      virtualMachineScaleSet: v.nullish(v.object({})),
      instanceView: v.nullish(v.object({ statuses: v.nullish(v.array(v.object({ code: v.string() }))) })),
    }),
  ),
});
type VirtualMachine = v.InferOutput<typeof VirtualMachine>;

const reply = json(v.object({ value: v.array(VirtualMachine), nextLink: v.nullish(v.pipe(v.string(), v.url())) }));

/** A place is the path of a list: a subscription's virtual machines, or those of one Uniform scale set. */
export const azure: Cloud = {
  source: 'az',
  schemes: ['azure'],
  locate(providerId) {
    const [id, group, subscription, set] = RESOURCE_ID.exec(providerId.toLowerCase().replace('azure://', '')) ?? [];
    if (!id || !group) return undefined;
    if (set) return { place: `${id.slice(0, id.lastIndexOf('/virtualmachines/'))}/virtualMachines`, id };
    // A role can be limited to a resource group, and the list then leaves the others out.
    return { place: `${subscription}/providers/Microsoft.Compute/virtualMachines`, id, scope: group };
  },
  async describe(place, _, tools) {
    const machines = await listAll(place, isScaleSet(place) ? '&$expand=instanceView' : '&statusOnly=true', tools);
    return statusesIn(machines.map((machine) => [machine.id.toLowerCase(), statusOf(machine)]));
  },
  // Where a list leaves out what the role may not see, this is refused.
  async lookUp({ id }, { run }) {
    const args = get(`${id}?${API_VERSION}&$expand=instanceView`);
    return statusOf(await run({ program: 'az', args, notFound: NOT_FOUND, reply: json(VirtualMachine) }));
  },
  // A scale set's member has only a signed URL, which takes a right to write.
  consoleOutput: ({ place, id }) =>
    isScaleSet(place)
      ? undefined
      : {
          program: 'az',
          args: ['vm', 'boot-diagnostics', 'get-boot-log', '--ids', id, '--output', 'json'],
          // It prints a managed log as one JSON string, and one from a storage account as it is.
          reply: v.union([json(v.string()), v.string()]),
        },
  async listTagged(place, tools) {
    if (isScaleSet(place)) return [];
    // One list has the tags, and the other the power states.
    const machines = await listAll(place, '', tools);
    const statusById = await azure.describe(place, [], tools);
    return machines.map(({ id, name, tags, properties }) => ({
      ...(statusById(id.toLowerCase()) ?? neitherOnNorOff(undefined)),
      id: id.toLowerCase(),
      providerId: `azure://${id}`,
      name,
      tags: tagsMatching(CLUSTER_TAG, tags),
      realm: id.toLowerCase().split('/providers/')[0],
      needsNoMachine: Boolean(properties?.virtualMachineScaleSet),
      createdAt: parseTime(properties?.timeCreated),
      deleteCommand: ['az', 'vm', 'delete', '--ids', id],
    }));
  },
};

const get = (url: string) => ['rest', '--method', 'get', '--output', 'json', '--url', url];

function isScaleSet(place: string): boolean {
  return place.includes('/virtualmachinescalesets/');
}

/** `az vm list -d` would cost a request for each machine. `az rest` does not page. */
async function listAll(path: string, parameters: string, { run }: Tools): Promise<VirtualMachine[]> {
  const machines: VirtualMachine[][] = [];
  let query = `?${API_VERSION}${parameters}`;
  while (machines.length < MOST_PAGES) {
    const { value, nextLink } = await run({ program: 'az', args: get(path + query), reply });
    machines.push(value);
    if (!nextLink) return machines.flat();
    // Only the link's query is followed, so the login is never sent to another host or path.
    query = new URL(nextLink).search;
  }
  throw new NoAnswer(`the list from az has more than ${MOST_PAGES} pages`);
}

function statusOf({ properties }: VirtualMachine): Status {
  const codes = (properties?.instanceView?.statuses ?? []).map(({ code }) => code.toLowerCase());
  if (codes.includes('powerstate/running')) return RUNNING;
  const isOff = codes.includes('powerstate/stopped') || codes.includes('powerstate/deallocated');
  // `stopped` also shows for a moment during a start.
  const isAtRest = codes.includes('provisioningstate/succeeded') && !codes.includes('hibernationstate/hibernated');
  return isOff && isAtRest ? OFF : neitherOnNorOff(codes.join(', '));
}
