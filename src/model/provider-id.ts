import type { Node } from './node.ts';
import { PLACEHOLDER_SCHEMES } from './vendors.ts';

export type IdComparison = 'equal' | 'respelled' | 'different';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
/** A cloud gives out such an ID once. A name, as in `gce://project/zone/name`, can mean another instance elsewhere. */
const OPAQUE = /^(i-[\da-z]{8,}|ocid1\..*|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})$/;

function parse(providerId: string) {
  const lower = providerId.toLowerCase();
  const separator = lower.indexOf('://');
  const segments = lower
    .slice(separator < 0 ? 0 : separator + 3)
    .split('/')
    .filter(Boolean);
  return { scheme: lower.slice(0, Math.max(separator, 0)), segments };
}

/** SMBIOS stores a UUID's first three groups in the other byte order, and vSphere components disagree on it. */
export function otherByteOrder(uuid: string): string {
  return uuid
    .split('-')
    .map((group, index) => (index < 3 ? group.match(/../g)?.reverse().join('') : group))
    .join('-');
}

function inOneByteOrder(segment: string): string {
  const swapped = UUID.test(segment) ? otherByteOrder(segment) : segment;
  return swapped < segment ? swapped : segment;
}

/** The same for all spellings of one ID, and rarely for two instances. */
export function instanceKey(providerId: string): string {
  return inOneByteOrder(parse(providerId).segments.at(-1) ?? providerId);
}

/** On Azure one party may write `LOCATION/NAME`, and the other the VM's resource ID, which has no location. */
function isResourceIdOfNamed(named: readonly string[], resourceId: readonly string[]): boolean {
  return named.length === 2 && resourceId.slice(-3, -1).join('/') === 'microsoft.compute/virtualmachines';
}

export function compareProviderIds(a: string, b: string): IdComparison {
  if (a === b) return 'equal';
  if (instanceKey(a) !== instanceKey(b)) return 'different';
  if (OPAQUE.test(instanceKey(a))) return 'respelled';
  const [first, second] = [parse(a), parse(b)];
  const [shorter = [], longer = []] = [first.segments, second.segments].sort((x, y) => x.length - y.length);
  if (first.scheme === second.scheme && isResourceIdOfNamed(shorter, longer)) return 'respelled';
  const sameCloud = first.scheme === second.scheme || !first.scheme || !second.scheme;
  return sameCloud && longer.slice(-shorter.length).join('/') === shorter.join('/') ? 'respelled' : 'different';
}

/** With no cloud provider, distributions make up an ID such as `k3s://NAME`. It says nothing about the instance. */
export function isPlaceholder(providerId: string, node: Node): boolean {
  const { scheme, segments } = parse(providerId);
  if (PLACEHOLDER_SCHEMES.includes(scheme)) return true;
  const names = [node.name, ...node.addresses.map(({ address }) => address)].map((name) => name.toLowerCase());
  return segments.length === 1 && names.includes(segments[0] ?? '');
}
