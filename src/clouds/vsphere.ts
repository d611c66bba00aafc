import * as v from 'valibot';
import { groupBy } from '../model/collections.ts';
import { otherByteOrder } from '../model/provider-id.ts';
import { count } from '../model/words.ts';
import type { Cloud } from './cloud.ts';
import { json, NotFound } from './program.ts';
import { GONE, neitherOnNorOff, OFF, RUNNING, type Status, unknown } from './status.ts';

const PROVIDER_ID = /^vsphere:\/\/([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/;
const RESTARTED_BY = 'its machine controller, which powers on a vSphere VM whenever it finds one off';

const Update = v.object({
  obj: v.object({}),
  changeset: v.nullish(v.array(v.object({ name: v.string(), val: v.optional(v.unknown()) })), []),
});

/** One JSON object a line. Its keys were capitalised before v0.31, and case matters nowhere else in it. */
const reply = v.pipe(
  v.string(),
  v.toLowerCase(),
  v.transform((text) => text.split('\n').filter((line) => line.trim())),
  v.array(json(Update)),
);

const PATHS = json(v.pipe(v.array(v.pipe(v.string(), v.startsWith('/'))), v.nonEmpty()));

type Properties = ReadonlyMap<string, unknown>;

export const vsphere: Cloud = {
  source: 'govc',
  schemes: ['vsphere'],
  restartedBy: RESTARTED_BY,
  locate(providerId) {
    const [, id] = PROVIDER_ID.exec(providerId.toLowerCase()) ?? [];
    return id ? { place: '', id } : undefined;
  },
  async describe(_, __, { run }) {
    // "-" is the root folder, whichever datacenter is the operator's default.
    const args = [
      'object.collect',
      '-json',
      '-type',
      'm',
      '-',
      'config.uuid',
      'runtime.powerState',
      'runtime.connectionState',
    ];
    const updates = await run({ program: 'govc', args, env: { GOVC_INDENT: 'false' }, reply });
    const machines = updates.map(({ changeset }): Properties => new Map(changeset.map(({ name, val }) => [name, val])));
    const byUuid = groupBy(machines, (machine) => machine.get('config.uuid') ?? '');
    const nameless = byUuid.get('')?.length;
    return (id) => {
      const [machine, ...copies] = byUuid.get(id) ?? byUuid.get(otherByteOrder(id)) ?? [];
      if (copies.length > 0) return unknown(`${copies.length + 1} VMs have its UUID`);
      if (machine) return statusOf(machine);
      return nameless ? unknown(`it may be among ${count(nameless, 'VM')} whose UUID vCenter cannot read`) : undefined;
    };
  },
  // govc searches one datacenter at a time.
  async lookUp({ id }, { run }) {
    const datacenters = await run({ program: 'govc', args: ['find', '-json', '/', '-type', 'd'], reply: PATHS });
    for (const datacenter of datacenters) {
      for (const uuid of new Set([id, otherByteOrder(id)])) {
        const args = ['vm.info', '-dc', datacenter, '-vm.uuid', uuid];
        try {
          await run({ program: 'govc', args, notFound: /no such VM$/m, reply: v.string() });
          return unknown('vCenter finds a VM by its UUID, but does not list it');
        } catch (error) {
          if (!(error instanceof NotFound)) throw error;
        }
      }
    }
    return GONE;
  },
};

function statusOf(machine: Properties): Status {
  const [connection, power] = ['connectionstate', 'powerstate'].map((name) =>
    v.parse(v.fallback(v.string(), ''), machine.get(`runtime.${name}`)),
  );
  // Once vCenter has lost the host, the power state is only the last one that it saw.
  if (connection !== 'connected') return neitherOnNorOff(connection);
  if (power === 'poweredon') return RUNNING;
  return power === 'poweredoff' ? { ...OFF, restartedBy: RESTARTED_BY } : neitherOnNorOff(power);
}
