import type { App, Lease } from '../../model/builtin-objects.ts';
import type { ControllerObjects } from '../../model/cluster.ts';
import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import type { Provider } from '../../model/graph.ts';
import { type CustomKind, KINDS, resourceName } from '../../model/kinds.ts';
import { found, readNamed } from '../../model/named-reads.ts';
import type { KubeObject } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { DETAIL, type Reader } from '../../model/reader.ts';
import { parseTime, SECOND } from '../../model/time.ts';
import { readController, recordedLeases } from '../shared/cluster.ts';
import { KEYS } from './keys.ts';
import { providerOfKind } from './objects.ts';
import { keyOfKind } from './references.ts';

const CORE_LEASE = 'controller-leader-election-capi';
const HEALTH = "the controller's health";
const TYPES = { infrastructure: 'infrastructure', bootstrap: 'bootstrap', controlplane: 'control-plane' } as const;

type Installed = Omit<Provider, 'kinds'>;

/** Every manager of the management cluster. Providers carry their name in a label, which their CRDs share. */
export async function readManagers(reader: Reader) {
  const [core, labelled] = await Promise.all([
    readController(reader, { name: CORE_LEASE }, { labels: `${KEYS.provider}=cluster-api` }),
    reader.list<App>({ kind: KINDS.deployment, labels: KEYS.provider, skippable: true, neededFor: HEALTH }),
  ]);
  const deployments = whatWasRead(labelled).filter((one) => nameOf(one) !== 'cluster-api');
  const installed = await Promise.all(
    // A provider may bring helpers with the same label, such as a proxy or another project's operator.
    uniqueBy(
      deployments.toSorted((a, b) => Number(!isManager(a)) - Number(!isManager(b))),
      nameOf,
    ).map(async (deployment) => {
      const leases = await reader.list<Lease>({
        kind: KINDS.lease,
        namespace: deployment.metadata.namespace,
        optional: true,
        neededFor: HEALTH,
      });
      return {
        name: nameOf(deployment),
        deployment,
        leases: recordedLeases(leases).filter(({ metadata }) => metadata.name !== CORE_LEASE),
      };
    }),
  );
  return { core, installed };
}

const nameOf = ({ metadata }: KubeObject) => metadata.labels?.[KEYS.provider] ?? '';
const isManager = ({ metadata }: App) => /^ca.*controller-manager$/.test(metadata.name);

export interface Usage {
  readonly namespace: string;
  /** HyperShift runs managers of its own in each hosted cluster's namespace. */
  readonly isHosted: boolean;
  readonly kinds: readonly CustomKind[];
}

/** The managers that each cluster depends on. `isQuiet`: nothing is waiting, so no effort is spent on a guess. */
export async function controllersFor(
  reader: Reader,
  { core, installed }: Awaited<ReturnType<typeof readManagers>>,
  usages: readonly Usage[],
  isQuiet: boolean,
): Promise<(usage: Usage) => ControllerObjects> {
  const kinds = uniqueBy(
    usages.flatMap((usage) => (usage.isHosted ? [] : usage.kinds)),
    keyOfKind,
  ).filter(typeOf);
  const isCovered = kinds.every((kind) => installed.some(({ name }) => name.startsWith(typeOf(kind))));
  const [hosted, unlabelled] = await Promise.all([
    readHosted(reader, usages),
    isQuiet || isCovered ? [] : guessFromLeases(reader, installed),
  ]);
  const providerOf = await matchKinds(reader, kinds, [...installed, ...unlabelled]);
  const leasesIn = groupBy(core.leases, ({ metadata }) => metadata.namespace ?? '');
  const besideDeployment = core.deployments.flatMap(({ metadata }) => leasesIn.get(metadata.namespace ?? '') ?? []);
  const shared = besideDeployment.length > 0 ? besideDeployment : core.leases;

  return ({ namespace, isHosted, kinds: used }) => {
    const own = leasesIn.get(namespace);
    if (isHosted) {
      const [manager, provider] = hosted(namespace);
      const names = used.filter((kind) => typeOf(kind) === TYPES.infrastructure).map(({ kind }) => kind);
      const providers = provider
        ? [{ name: provider.metadata.name, deployment: provider, leases: [], kinds: names }]
        : [];
      return { ...core, leases: own ?? [], deployments: present([manager]), providers };
    }
    const providers = [...groupBy(used, (kind) => providerOf.get(keyOfKind(kind)))].map(([provider, theirs]) => ({
      ...provider,
      kinds: theirs.map(({ kind }) => kind),
    }));
    const deployments = core.deployments.filter(({ metadata }) => !own || metadata.namespace === namespace);
    return { ...core, leases: own ?? shared, deployments, providers };
  };
}

function typeOf({ group }: CustomKind): string {
  const [type] = Object.entries(TYPES).filter(([prefix]) => group.includes(`${prefix}.cluster.`));
  return type?.[1] ?? (group.startsWith('ipam.') ? 'ipam' : '');
}

async function readHosted(reader: Reader, usages: readonly Usage[]) {
  const namespaces = [...new Set(usages.filter(({ isHosted }) => isHosted).map(({ namespace }) => namespace))];
  const namespace = namespaces.length === 1 ? namespaces[0] : undefined;
  const lists = await Promise.all(
    (namespaces.length > 0 ? ['cluster-api', 'capi-provider'] : []).map(async (name) =>
      groupBy(
        whatWasRead(
          await reader.list<App>({ kind: KINDS.deployment, namespace, name, optional: true, neededFor: HEALTH }),
        ),
        ({ metadata }) => metadata.namespace,
      ),
    ),
  );
  return (wanted: string) => lists.map((byNamespace) => byNamespace.get(wanted)?.[0]);
}

/** A manager that runs outside the cluster, or was installed without the label, shows only by its Lease's name. */
async function guessFromLeases(reader: Reader, installed: readonly Installed[]): Promise<Installed[]> {
  const fields = 'metadata.namespace!=kube-node-lease';
  const taken = new Set(installed.map(({ deployment }) => deployment?.metadata.namespace));
  const leases = recordedLeases(await reader.list<Lease>({ kind: KINDS.lease, fields, ...DETAIL }));
  return leases.flatMap((lease) => {
    const { namespace, name } = lease.metadata;
    const words = `${namespace}/${name}`;
    if (name === CORE_LEASE || taken.has(namespace) || !/\bca(p[a-z\d]{1,4}|bp[a-z\d]+|cpp[a-z\d]+)\b/.test(words)) {
      return [];
    }
    const type = /control-?plane|cacpp/.test(words)
      ? TYPES.controlplane
      : /bootstrap|cabp/.test(words)
        ? TYPES.bootstrap
        : TYPES.infrastructure;
    return { name: `${type} provider with Lease ${words}`, deployment: undefined, leases: [lease] };
  });
}

/** By name where that is plain. Otherwise the CRD's label decides, and without it, being the only one of its type. */
async function matchKinds(reader: Reader, kinds: readonly CustomKind[], providers: readonly Installed[]) {
  const ofType = (type: string) => providers.filter(({ name }) => name.startsWith(type));
  const byName = (kind: CustomKind) =>
    [typeOf(kind), TYPES.infrastructure]
      .flatMap((type) =>
        ofType(type).filter(({ name }) =>
          name.slice(type.length).replaceAll('-', '').includes(providerOfKind(kind.kind)),
        ),
      )
      .sort(
        (a, b) =>
          Number(!a.name.startsWith(typeOf(kind))) - Number(!b.name.startsWith(typeOf(kind))) ||
          a.name.length - b.name.length,
      )[0];
  const named = new Set(kinds.map(byName));
  // A CRD is large, and matters only while some manager is in doubt.
  const inDoubt = providers.some((provider) => !named.has(provider) && looksUnwell(provider, reader.now()));
  const open = inDoubt ? kinds.filter((kind) => !byName(kind)) : [];
  const definitionOf = await readNamed(
    reader,
    KINDS.definition,
    open.map((kind) => ({ name: resourceName(kind) })),
    {
      ...DETAIL,
      alwaysSingly: true,
    },
  );
  const byElimination = (kind: CustomKind) => {
    const definition = found(definitionOf({ name: resourceName(kind) }));
    const [only, ...others] = ofType(typeOf(kind)).filter((provider) => !named.has(provider));
    const labelled = definition && providers.find(({ name }) => name === nameOf(definition));
    return labelled ?? (others.length === 0 && !(definition && only?.deployment) ? only : undefined);
  };
  return new Map(kinds.map((kind) => [keyOfKind(kind), byName(kind) ?? byElimination(kind)]));
}

function looksUnwell({ deployment, leases }: Installed, now: number): boolean {
  const isStale = ({ spec }: Lease) =>
    (parseTime(spec?.renewTime) ?? 0) + (spec?.leaseDurationSeconds ?? 0) * SECOND < now;
  return (deployment !== undefined && !deployment.status?.availableReplicas) || leases.some(isStale);
}
