import { CertificationRequest } from '@peculiar/asn1-csr';
import { AsnConvert } from '@peculiar/asn1-schema';
import { AttributeTypeAndValue, AttributeValue, RelativeDistinguishedName } from '@peculiar/asn1-x509';
import { ago, type Common, condition, namespaced, object, type Raw } from './object.ts';

export const ATTACH_DETACH = 'volumes.kubernetes.io/controller-managed-attach-detach';
export const CCM_TAINT = { key: 'node.cloudprovider.kubernetes.io/uninitialized', value: 'true', effect: 'NoSchedule' };
export const BOOTSTRAP_TAINT = { key: 'node.cluster.x-k8s.io/uninitialized', effect: 'NoSchedule' };
export const CSI_DRIVER = 'disk.csi.example.com';

export interface NodeOptions extends Common {
  providerId?: string | null;
  ip?: string;
  /** `Unknown` also makes its Lease stale. */
  ready?: boolean | 'Unknown';
  since?: string;
  cordoned?: boolean;
  taints?: Raw[];
}

export function node(
  name: string,
  { providerId, ip, ready = true, since, cordoned, taints, ...common }: NodeOptions = {},
) {
  const defaults = {
    metadata: { labels: { 'kubernetes.io/hostname': name }, annotations: { [ATTACH_DETACH]: 'true' } },
    spec: { providerID: providerId ?? undefined, unschedulable: cordoned, taints },
    status: {
      addresses: [{ type: 'Hostname', address: name }, ...(ip ? [{ type: 'InternalIP', address: ip }] : [])],
      allocatable: { cpu: '4', memory: '16Gi', pods: '250' },
      conditions: [condition('Ready', ready, { since })],
    },
  };
  return object('v1', 'Node', name, defaults, common);
}

export function lease(namespace: string, name: string, renewed = ago('2s'), seconds = 40) {
  const spec = {
    holderIdentity: name,
    leaseDurationSeconds: seconds,
    renewTime: renewed.replace(/(\.\d+)?Z/, '.000000Z'),
  };
  return namespaced('coordination.k8s.io/v1', 'Lease', name, { spec }, { namespace });
}

export interface PodOptions extends Common {
  /** The Deployment that it belongs to; its own name unless given. `null` makes a bare pod. */
  app?: string | null;
  claim?: string;
  phase?: string;
  ready?: boolean;
}

export const CONTAINERS = [{ name: 'main', image: 'example.com/app' }];

export function pod(
  name: string,
  nodeName: string | undefined,
  { app = name, claim, phase = 'Running', ready, ...common }: PodOptions = {},
) {
  const owner = app === null ? undefined : namespaced('apps/v1', 'ReplicaSet', `${app}-5d8f7c`);
  const defaults = {
    metadata: { labels: { app: app ?? name } },
    spec: {
      nodeName,
      containers: CONTAINERS,
      volumes: claim && [{ name: 'data', persistentVolumeClaim: { claimName: claim } }],
    },
    status: { phase, conditions: [condition('Ready', ready ?? phase === 'Running')] },
  };
  return namespaced('v1', 'Pod', name, defaults, { owner, ...common });
}

export function deployment(
  name: string,
  {
    replicas = 1,
    ready = replicas,
    podSpec = {},
    ...common
  }: Common & { replicas?: number; ready?: number; podSpec?: Raw } = {},
) {
  const labels = { app: name };
  const spec = {
    replicas,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: CONTAINERS, ...podSpec } },
  };
  return namespaced(
    'apps/v1',
    'Deployment',
    name,
    { spec, status: { replicas, readyReplicas: ready, availableReplicas: ready } },
    common,
  );
}

export const daemonSet = (name: string, common: Common = {}) => namespaced('apps/v1', 'DaemonSet', name, {}, common);

/** Its status is what the disruption controller would compute from `pods` and `healthy`. */
export function budget(
  name: string,
  { app = name, minAvailable = 1, pods = 1, healthy = pods, ...common }: Common & Raw = {},
) {
  const status = {
    expectedPods: pods,
    currentHealthy: healthy,
    desiredHealthy: minAvailable,
    disruptionsAllowed: Math.max(0, healthy - minAvailable),
  };
  return namespaced(
    'policy/v1',
    'PodDisruptionBudget',
    name,
    { spec: { minAvailable, selector: { matchLabels: { app } } }, status },
    common,
  );
}

export function volume(name: string, claim: string, common: Common = {}, claimNamespace = 'default') {
  const spec = {
    accessModes: ['ReadWriteOnce'],
    capacity: { storage: '1Gi' },
    claimRef: { namespace: claimNamespace, name: claim },
    csi: { driver: CSI_DRIVER, volumeHandle: name },
  };
  return object('v1', 'PersistentVolume', name, { spec }, common);
}

export function attachment(
  volumeName: string,
  nodeName: string,
  { error, ...common }: Common & { error?: string } = {},
) {
  const defaults = {
    spec: { attacher: CSI_DRIVER, nodeName, source: { persistentVolumeName: volumeName } },
    status: { attached: true, detachError: error && { message: error } },
  };
  return object('storage.k8s.io/v1', 'VolumeAttachment', `csi-${volumeName}`, defaults, common);
}

export function event(about: Raw, reason: string, message: string, type = 'Warning') {
  const { apiVersion, kind, metadata } = about;
  const involvedObject = { apiVersion, kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid };
  const fields = { involvedObject, reason, message, type, lastTimestamp: ago('1m') };
  return namespaced('v1', 'Event', `${metadata.name}.${reason.toLowerCase()}`, fields, {
    namespace: metadata.namespace,
  });
}

/** Only the subject's common name is real in the request, and only that is read. */
export function signingRequest(
  name: string,
  nodeName: string,
  { serving = false, approved = false, ...common }: Common & Raw = {},
) {
  const request = new CertificationRequest();
  const { subject, subjectPKInfo } = request.certificationRequestInfo;
  const commonName = { type: '2.5.4.3', value: new AttributeValue({ utf8String: `system:node:${nodeName}` }) };
  subject.push(new RelativeDistinguishedName([new AttributeTypeAndValue(commonName)]));
  subjectPKInfo.algorithm.algorithm = '1.2.840.10045.2.1';
  request.signatureAlgorithm.algorithm = '1.2.840.10045.4.3.2';
  const der = Buffer.from(AsnConvert.serialize(request));
  const pem = `-----BEGIN CERTIFICATE REQUEST-----\n${der.toString('base64')}\n-----END CERTIFICATE REQUEST-----\n`;
  const spec = {
    signerName: serving ? 'kubernetes.io/kubelet-serving' : 'kubernetes.io/kube-apiserver-client-kubelet',
    username: serving ? `system:node:${nodeName}` : 'system:bootstrap:abcdef',
    request: Buffer.from(pem).toString('base64'),
  };
  const status = { conditions: approved ? [condition('Approved', true)] : undefined };
  return object('certificates.k8s.io/v1', 'CertificateSigningRequest', name, { spec, status }, common);
}
