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
const AILING = /([\w.-]+) (?:is unhealthy|has not started)/g;

/** Without the operator's report, every master counts as a member. */
export async function readEtcd(reader: Reader, machines: readonly Machine[]): Promise<Etcd | undefined> {
  const masters = machines.filter(({ role }) => role !== 'worker');
  if (masters.length === 0) return undefined;
  const [operator] = whatWasRead(await reader.list<EtcdOperator>({ kind: OPERATOR, name: 'cluster', optional: true }));
  const reports = (operator?.status?.conditions ?? []).filter(({ type }) =>
    /^EtcdMembers(Available|Degraded)$/.test(type),
  );
  const text = reports.map(({ message }) => message).join('\n');
  const ailing = new Set([...text.matchAll(AILING)].map(([, name]) => name));

  const controlPlaneMembers = new Map(
    masters.map((machine) => [machine.name, memberOf(machine, ailing.has(machine.nodeName))]),
  );
  const strays = [...ailing].flatMap((name) =>
    name && !masters.some(({ nodeName }) => nodeName === name) ? name : [],
  );
  const counted = strays.length + masters.filter(({ joined }) => joined).length;
  const [tally, members] = TALLY.exec(text) ?? [];
  const bad = reports.find(({ type, status }) => status !== (type.endsWith('Degraded') ? 'False' : 'True'));
  return {
    controlPlaneMembers,
    strays,
    complaint: bad && ailing.size === 0 ? `${bad.type}=${bad.status}: ${quote(bad.message ?? '')}` : undefined,
    miscount: tally && Number(members) > counted ? `its operator says ${quote(tally)}` : undefined,
  };
}

function memberOf({ hooks }: Machine, isAiling: boolean): ControlPlaneMember {
  return {
    etcd: 'voter',
    fault: isAiling ? 'the etcd operator reports it unhealthy' : undefined,
    leavesFirst: hooks.some(({ purpose }) => purpose === 'etcd'),
    apiServer: 'running',
  };
}
