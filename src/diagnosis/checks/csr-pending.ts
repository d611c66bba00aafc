import { standaloneNodesOf } from '../../analysis/standalone.ts';
import { NODE_USER, type SigningRequest } from '../../model/builtin-objects.ts';
import { type Cluster, nodeOf, workloadOf } from '../../model/cluster.ts';
import { groupBy, present } from '../../model/collections.ts';
import { type Node, nodeRef } from '../../model/node.ts';
import { type ObjectRef, refTo } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { parseTime } from '../../model/time.ts';
import type { Check } from './check.ts';

const SERVING_SIGNER = 'kubernetes.io/kubelet-serving';

export const csrPending: Check = {
  explanation: {
    name: 'csr-pending',
    title: 'A kubelet waits for a certificate',
    when: "A certificate request in a Node's name is neither approved nor denied. It is an `error` while that keeps the Node from joining.",
    notWhen: 'The request is fresh, or a later one was answered.',
    causes: ['The approver is down or not installed.', "The request's names or addresses do not match the Machine's."],
    repair: 'Check that the request really comes from this instance, then approve it. This plugin never approves.',
    actions: [],
  },
  logs: ['approver', 'controller'],
  find(cluster, commands) {
    const byNode = groupBy(whatWasRead(workloadOf(cluster)?.signingRequests), nodeNameIn);
    if (byNode.size === 0) return [];
    return applicantsIn(cluster, [...byNode.keys()]).flatMap(({ subject, node, names, isUnknown }) => {
      const requests = stillPending([...new Set(names)].flatMap((name) => byNode.get(name) ?? []));
      // A kubelet asks for a serving certificate only once it has joined, so that is left of a Node that has gone.
      const pending = isUnknown ? requests.filter(({ spec }) => spec?.signerName !== SERVING_SIGNER) : requests;
      const [oldest, newest] = [pending[0], pending.at(-1)];
      if (!oldest || !newest) return [];
      const isServingOnly = pending.every(({ spec }) => spec?.signerName === SERVING_SIGNER);
      const effect = isServingOnly
        ? 'logs, exec and metrics fail'
        : node
          ? 'it cannot renew its credentials'
          : 'it cannot join';
      return {
        severity: isServingOnly || node?.ready === 'True' ? 'warning' : 'error',
        since: createdAt(oldest),
        patience: 'stuck-after',
        subject,
        related: pending.map(refTo),
        reason: isServingOnly ? 'ServingCertificate' : 'ClientCertificate',
        state: 'no certificate',
        summary: `Its kubelet waits for request ${newest.metadata.name} to be approved, so ${effect}.`,
        evidence: [`Requested by ${newest.spec?.username} from ${newest.spec?.signerName}`],
        actor: 'platform',
        advice: 'Check the approver. Approve by hand only if the request matches this instance.',
        command: commands.workload(cluster, 'describe', `csr/${newest.metadata.name}`),
      };
    });
  },
};

interface Applicant {
  readonly subject: ObjectRef;
  readonly node: Node | undefined;
  /** Those under which its kubelet may ask. */
  readonly names: readonly string[];
  /** Only its request shows that there is such a host. */
  readonly isUnknown?: boolean;
}

function applicantsIn(cluster: Cluster, requested: readonly string[]): Applicant[] {
  const ofMachines = cluster.machines.flatMap((machine) => {
    const node = nodeOf(cluster, machine);
    const names = node
      ? [node.name]
      : present([machine.nodeName, machine.name, ...machine.addresses.map(({ address }) => address)]);
    return machine.deletion ? [] : { subject: machine.ref, node, names };
  });
  const ofNodes = standaloneNodesOf(cluster).map(({ node }) => ({ subject: node.ref, node, names: [node.name] }));
  const joined = new Set(ofNodes.map(({ node }) => node.name));
  const unknown = cluster.dialect.traits.hasNoMachines ? requested.filter((name) => !joined.has(name)) : [];
  return [
    ...ofMachines,
    ...ofNodes,
    ...unknown.map((name) => ({ subject: nodeRef(name), node: undefined, names: [name], isUnknown: true })),
  ];
}

const createdAt = ({ metadata }: SigningRequest) => parseTime(metadata.creationTimestamp) ?? 0;

/** A joining kubelet asks with a bootstrap identity, so only the request itself names the Node. */
function nodeNameIn({ spec }: SigningRequest): string | undefined {
  return [spec?.request, spec?.username].find((name) => name?.startsWith(NODE_USER))?.slice(NODE_USER.length);
}

/** Oldest first. A kubelet asks again every few minutes, and needs only one answer from each signer. */
function stillPending(requests: readonly SigningRequest[]): SigningRequest[] {
  const isAnswered = ({ status }: SigningRequest) => Boolean(status?.conditions?.length);
  const isSuperseded = (request: SigningRequest) =>
    requests.some(
      (other) =>
        isAnswered(other) &&
        other.spec?.signerName === request.spec?.signerName &&
        createdAt(other) >= createdAt(request),
    );
  return requests.filter((request) => !isSuperseded(request)).sort((a, b) => createdAt(a) - createdAt(b));
}
