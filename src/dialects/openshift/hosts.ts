import { groupBy } from '../../model/collections.ts';
import type { ProviderPart } from '../../model/machine.ts';
import { commonNamespace } from '../../model/named-reads.ts';
import { type KubeObject, qualifiedName, refTo } from '../../model/object.ts';
import { fromStatus } from '../../model/observation.ts';
import { whatWasRead } from '../../model/read.ts';
import { DETAIL, type Reader } from '../../model/reader.ts';
import type { ObjectOf } from '../../model/shape.ts';
import { BARE_METAL_HOST, isSlowState, NO_FREE_HOST, unusableSpares } from '../shared/hosts.ts';
import type { OpenShiftMachine } from './kinds.ts';

type Host = ObjectOf<typeof BARE_METAL_HOST>;

/** The host of each of these Machines, on bare metal. */
export async function readHosts(
  reader: Reader,
  machines: readonly KubeObject[],
): Promise<(machine: OpenShiftMachine) => ProviderPart[]> {
  const namespace = commonNamespace(machines.map(({ metadata }) => metadata));
  const hosts =
    machines.length > 0 ? await reader.list<Host>({ kind: BARE_METAL_HOST, namespace, ...DETAIL }) : undefined;
  const byMachine = groupBy(whatWasRead(hosts), ({ metadata, spec }) =>
    qualifiedName({ namespace: metadata.namespace, name: spec?.consumerRef?.name ?? '' }),
  );
  return ({ metadata, status }) => {
    const own = byMachine.get(qualifiedName(metadata));
    if (own || !NO_FREE_HOST.test(status?.errorMessage ?? '')) return (own ?? []).map(toPart);
    const free = byMachine.get(qualifiedName({ namespace: metadata.namespace, name: '' })) ?? [];
    return unusableSpares(free.map((host) => ({ part: toPart(host), state: host.status?.provisioning?.state })));
  };
}

function toPart(host: Host): ProviderPart {
  const { errorMessage, provisioning } = host.status ?? {};
  const ref = refTo(host);
  const said = errorMessage
    ? { message: errorMessage }
    : provisioning?.state && { meaning: `its state is ${provisioning.state}` };
  return {
    ref,
    complaints: said ? [fromStatus(ref, said)] : [],
    isError: Boolean(errorMessage),
    isSlow: isSlowState(provisioning?.state),
    advice: undefined,
  };
}
