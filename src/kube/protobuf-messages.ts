import type { Field, Message } from './protobuf.ts';

/** The field numbers of `generated.proto` in k8s.io/api and k8s.io/apimachinery, which never change. */

const field = (name: string, type: Field['type'] = 'string', form?: Field['form']): Field => ({ name, type, form });
const always = (name: string, type: Field['type'] = 'string') => field(name, type, 'always');
const list = (name: string, type: Field['type'] = 'string') => field(name, type, 'list');

const METADATA: Message = {
  1: field('name'),
  3: field('namespace'),
  5: field('uid'),
  6: field('resourceVersion'),
  7: field('generation', 'integer'),
  8: field('creationTimestamp', 'time'),
  9: field('deletionTimestamp', 'time'),
  11: field('labels', 'string', 'map'),
  12: field('annotations', 'string', 'map'),
  13: list('ownerReferences', {
    1: always('kind'),
    3: always('name'),
    4: always('uid'),
    5: always('apiVersion'),
    6: always('controller', 'boolean'),
  }),
  14: list('finalizers'),
  17: list('managedFields', {
    1: field('manager'),
    2: field('operation'),
    3: field('apiVersion'),
    4: field('time', 'time'),
    6: field('fieldsType'),
    7: field('fieldsV1', 'fieldSet'),
    8: field('subresource'),
  }),
};

export const NODE: Message = {
  1: field('metadata', METADATA),
  2: field('spec', {
    1: field('podCIDR'),
    3: field('providerID'),
    4: field('unschedulable', 'boolean'),
    5: list('taints', { 1: always('key'), 2: field('value'), 3: always('effect'), 4: field('timeAdded', 'time') }),
  }),
  3: field('status', {
    1: field('capacity', 'quantity', 'map'),
    2: field('allocatable', 'quantity', 'map'),
    4: list('conditions', {
      1: always('type'),
      2: always('status'),
      3: field('lastHeartbeatTime', 'time'),
      4: field('lastTransitionTime', 'time'),
      5: field('reason'),
      6: field('message'),
    }),
    5: list('addresses', { 1: always('type'), 2: always('address') }),
    7: field('nodeInfo', {
      1: always('machineID'),
      2: always('systemUUID'),
      3: always('bootID'),
      4: always('kernelVersion'),
      5: always('osImage'),
      6: always('containerRuntimeVersion'),
      7: always('kubeletVersion'),
      9: always('operatingSystem'),
      10: always('architecture'),
    }),
    8: list('images', { 1: list('names'), 2: field('sizeBytes', 'integer') }),
    9: list('volumesInUse'),
    10: list('volumesAttached', { 1: always('name'), 2: always('devicePath') }),
  }),
};

export const STATUS: Message = { 3: field('message'), 4: field('reason'), 6: field('code', 'integer') };

export function listOf(item: Message): Message {
  return { 1: field('metadata', { 2: field('resourceVersion'), 3: field('continue') }), 2: list('items', item) };
}
