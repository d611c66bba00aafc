import type { ControlPlaneMember, Etcd } from '../../model/etcd.ts';
import type { Machine } from '../../model/machine.ts';
import type { Condition, KubeObject } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import type { Reader } from '../../model/reader.ts';
import { quote } from '../../model/words.ts';

interface EtcdOperator extends KubeObject {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

const OPERATOR = { group: 'operator.openshift.io', kind: 'Etcd', versions: ['v1'] };
/** The operator reports in one sentence: `2 of 3 members are available, master-1 is unhealthy`. */
const TALLY = /(?:\d+ of )?(\d+) members are available/;
const AILING = /([\w.:-]+) (?:is unhealthy|has not started)/g;
/** A learner has no name until it starts, so the operator calls it this, followed by its address. */
const PENDING = 'NAME-PENDING-';

/** Without the operator's report, every master counts as a member. */
export async function readEtcd(reader: Reader, machines: readonly Machine[]): Promise<Etcd | undefined> {
  const masters = machines.filter(({ role }) => role !== 'worker');
  if (masters.length === 0) return undefined;
  const [operator] = whatWasRead(
    await reader.list<EtcdOperator>({ kind: OPERATOR, name: 'cluster', optional: true, neededFor: "etcd's quorum" }),
  );
  const reports = (operator?.status?.conditions ?? []).filter(({ type }) =>
    /^EtcdMembers(Available|Degraded)$/.test(type),
  );
  const text = reports.map(({ message }) => message).join('\n');
  const ailing = new Set([...text.matchAll(AILING)].map(([, name = '']) => name));
  const isPending = (machine: Machine) => pendingNames(machine).some((name) => ailing.has(name));
  const memberOf = (machine: Machine): ControlPlaneMember => ({
    etcd: isPending(machine) ? 'learner' : 'voter',
    fault: isPending(machine)
      ? 'the etcd operator reports that its member has not started'
      : ailing.has(machine.nodeName ?? '')
        ? 'the etcd operator reports it unhealthy'
        : undefined,
    leavesFirst: machine.hooks.some(({ purpose }) => purpose === 'etcd'),
    apiServer: 'running',
  });

  const known = new Set(masters.flatMap((machine) => [machine.nodeName, ...pendingNames(machine)]));
  const strays = [...ailing].filter((name) => !known.has(name));
  const expected = strays.length + masters.filter((machine) => machine.joined || isPending(machine)).length;
  // It counts etcd's own list, so a master that is no member makes nothing Degraded.
  const [tally = '', members = expected] = TALLY.exec(text) ?? [];
  const isShort = Number(members) < expected;
  const isMiscounted = Number(members) > expected || (isShort && ailing.size > 0);
  const bad = reports.find(({ type, status }) => status !== (type.endsWith('Degraded') ? 'False' : 'True'));
  return {
    controlPlaneMembers: new Map(masters.map((machine) => [machine.name, memberOf(machine)])),
    strays,
    complaint: bad && ailing.size === 0 ? `${bad.type}=${bad.status}: ${quote(bad.message ?? '')}` : undefined,
    miscount: isMiscounted ? `its operator says ${quote(tally)}` : undefined,
    doubt: isShort ? `its operator says ${quote(tally)}, and not which of the ${expected} masters they are` : undefined,
  };
}

function pendingNames({ addresses }: Machine): string[] {
  return addresses.map(({ address }) => PENDING + address);
}
