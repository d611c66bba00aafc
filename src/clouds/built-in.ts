import { aws } from './aws.ts';
import { azure } from './azure.ts';
import type { Cloud } from './cloud.ts';
import { gcp } from './gcp.ts';
import { hetzner } from './hetzner.ts';
import { metal3 } from './metal3.ts';
import { openstack } from './openstack.ts';
import { vsphere } from './vsphere.ts';

const CLOUDS: readonly Cloud[] = [aws, azure, gcp, vsphere, openstack, hetzner, metal3];

export function cloudOf(providerId: string): Cloud | undefined {
  const [scheme = ''] = providerId.toLowerCase().split('://');
  return CLOUDS.find(({ schemes }) => schemes.includes(scheme));
}
