import fc from 'fast-check';
import { expect, test } from 'vitest';
import { redact } from '../../../src/sources/snapshot/redact/redact.ts';
import { NOW } from '../../builders/object.ts';
import { SEED } from '../../seed.ts';

function redacted(fields: object, source: object = {}) {
  const object = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'node-1' }, ...fields };
  const manifest = { format: 1, takenAt: NOW, sources: { management: source } } as const;
  const result = redact({ manifest, objects: new Map([['management', [object]]]) });
  return { object: result.objects.get('management')[0] as any, manifest: result.manifest };
}

const withMessage = (message: string) => ({ status: { conditions: [{ type: 'Ready', status: 'False', message }] } });
const messageOf = (message: string) => redacted(withMessage(message)).object.status.conditions[0].message;

const capitalized = (word: string) => word[0].toUpperCase() + word.slice(1);
const SPELLINGS = [
  (a, b) => a + b,
  (a, b) => (a + b).toUpperCase(),
  (a, b) => capitalized(a + b),
  (a, b) => capitalized(a) + capitalized(b),
  (a, b) => a + capitalized(b),
  (a, b) => `${capitalized(a)}${b.toUpperCase()}Role`,
  (a, b) => `${a}-${b}`,
  (a, b) => `${a.toUpperCase()}_${b.toUpperCase()}`,
  (a, b) => `${capitalized(a)} ${capitalized(b)}`,
  (a, b) => `${a}2${b}`,
];

const IN_TEXT = [
  (name) => name,
  (name) => `${name} was not found`,
  (name) => `ask ${name}.`,
  (name) => `role "${name}" is denied`,
  (name) => `role '${name}' is denied`,
  (name) => `code=${name}`,
  (name) => `arn:aws:iam::123456789012:role/${name}`,
  (name) => `${name}://zone/id`,
  (name) => `https://${name}.example.com:443/${name}`,
  (name) => `${name}.node-restriction.kubernetes.io/${name}`,
  (name) => `${name}.cluster.x-k8s.io/${name}`,
  (name) => `kubernetes.io/${name}`,
  (name) => `kubectl-machine/${name}`,
  (name) => `--${name}=${name}`,
  (name) => JSON.stringify({ [name]: name, kind: name }),
];

/** Those that redaction treats in a way of their own, and one that it has never heard of. */
const FIELDS = `name key value values type reason message kind phase effect resourceVersion schedule args fields
  requests labels annotations nodeSelector groups kubelets sources neverHeardOf`.split(/\s+/);

// No known word, and no pseudonym, has these letters together.
const privateWord = fc.stringMatching(/^[a-z]{1,3}(qx|xq|qz|jq)[a-z]{1,3}$/);

test('a name is replaced in every letter case, in every field, and at every place in a text', () => {
  fc.assert(
    fc.property(privateWord, privateWord, (first, second) => {
      for (const text of SPELLINGS.flatMap((spell) => IN_TEXT.map((place) => place(spell(first, second))))) {
        const everywhere = FIELDS.map((field) => [
          { [field]: text },
          { [field]: [text] },
          { [field]: { [text]: text, 'cluster.x-k8s.io/owner-kind': text } },
          { [field]: { [text]: { [text]: [text] } } },
        ]);
        const output = JSON.stringify(redacted({ kind: text, spec: { everywhere } }, { everywhere }));
        const at = output.search(/qx|xq|qz|jq/i);
        expect(at, output.slice(Math.max(at - 40, 0), at + 20)).toBe(-1);
      }
    }),
    { seed: SEED, numRuns: 2 },
  );
}, 120_000);

test.each([
  ['a role in an ARN', 'User arn:aws:sts::1:assumed-role/BackupOperator/x is not authorized', /backup/i],
  ['a quoted CamelCase word', 'network "SharedBackup" not found', /shared|backup/i],
  ['a quoted name of several words', "datastore 'Main Backup Store' is full", /main|backup|store'/i],
  ['a name that only a message has', 'locked by Margaret on behalf of initech', /margaret|initech/i],
  ['a name with a combining accent', 'site Zu\u0308rich is down', /\u0308|rich/],
])('%s is replaced, even if its words are English', (_, message, name) => {
  expect(messageOf(message)).not.toMatch(name);
});

test.each([
  'Kubelet stopped posting node status.',
  "Cannot evict pod as it would violate the pod's disruption budget.",
  'InsufficientInstanceCapacity: We currently do not have sufficient capacity',
  'failed to create VM: Code="QuotaExceeded" Message="Operation could not be completed as it results in exceeding approved quota"',
  'dial tcp 127.0.0.1:6443: i/o timeout',
])('a message with no name in it stays as it is: %s', (message) => {
  expect(messageOf(message)).toBe(message);
});

test('a taint still matches its toleration and its label, under other names', () => {
  const keys = ['Dedicated', 'backup.node-restriction.kubernetes.io/Storage-Vault'];
  const { metadata, spec } = redacted({
    metadata: { name: 'node-1', labels: Object.fromEntries(keys.map((key) => [key, 'Backup'])) },
    spec: { taints: keys.map((key) => ({ key, value: 'Backup', effect: 'NoSchedule' })) },
  }).object;
  expect(JSON.stringify(spec)).not.toMatch(/dedicated|backup|vault/i);
  expect(spec.taints.map(({ key, value }) => [key, value])).toEqual(Object.entries(metadata.labels));
  expect(spec.taints[1]).toMatchObject({
    key: expect.stringContaining('.node-restriction.kubernetes.io/'),
    effect: 'NoSchedule',
  });
});

test("a company's own kind is renamed alike wherever it appears, and stays a kind of Machine", () => {
  const { kind, metadata, status } = redacted({
    kind: 'InitechMachine',
    metadata: { name: 'a', finalizers: ['initechmachine.infrastructure.cluster.x-k8s.io'] },
    ...withMessage('Waiting for InitechMachine to be deleted'),
  }).object;
  expect(kind).toMatch(/^(?!Initech)[A-Z][a-z]+Machine$/);
  expect(metadata.finalizers).toEqual([`${kind.toLowerCase()}.infrastructure.cluster.x-k8s.io`]);
  expect(status.conditions[0].message).toBe(`Waiting for ${kind} to be deleted`);
});

test("a name within one of this plugin's records still names its object, whether or not that was saved", () => {
  const record = { at: NOW, ready: 'StatefulSet/initech/orders=3 Rollout/initech/web=1' };
  const { metadata } = redacted({
    metadata: {
      name: 'orders',
      namespace: 'initech',
      annotations: { 'kubectl-machine/drained': JSON.stringify(record) },
      ownerReferences: [{ apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name: 'web' }],
    },
  }).object;
  const { name, namespace, annotations, ownerReferences } = metadata;
  expect(JSON.stringify(metadata)).not.toMatch(/initech|orders|web/);
  expect(JSON.parse(annotations['kubectl-machine/drained'])).toEqual({
    at: NOW,
    ready: `StatefulSet/${namespace}/${name}=3 Rollout/${namespace}/${ownerReferences[0].name}=1`,
  });
});
