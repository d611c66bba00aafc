import * as v from 'valibot';

/** The types of the fields that checks read, so that an edited dump gets an error that names the field. */

/** Unquoted in YAML, a name or label value such as `1.30` or `true` is not a string. */
const text = v.pipe(v.union([v.string(), v.number(), v.boolean()]), v.transform(String));
const optionalText = v.nullish(text);
const number = v.nullish(v.pipe(v.union([v.number(), v.pipe(v.string(), v.decimal())]), v.transform(Number)));
const time = v.nullish(
  v.pipe(
    v.string(),
    v.check((value) => !Number.isNaN(Date.parse(value))),
  ),
);
const textMap = v.nullish(v.record(v.string(), v.nullish(text, '')));
const listOf = <Item extends v.GenericSchema>(item: Item) => v.nullish(v.array(item));
const fields = <Entries extends v.ObjectEntries>(entries: Entries) => v.nullish(v.looseObject(entries));
const records = <Entries extends v.ObjectEntries>(entries: Entries) => listOf(v.looseObject(entries));

const status = v.union([
  v.string(),
  v.pipe(
    v.boolean(),
    v.transform((holds) => (holds ? 'True' : 'False')),
  ),
]);
const conditions = records({ type: text, status, reason: optionalText, message: optionalText });
const reference = fields({ kind: optionalText, name: optionalText, apiVersion: optionalText, apiGroup: optionalText });
const requirements = records({ key: text, operator: text, values: listOf(text) });
const selector = fields({ matchLabels: textMap, matchExpressions: requirements });
const nodeSelector = fields({
  nodeSelectorTerms: records({ matchExpressions: requirements, matchFields: requirements }),
});
const hooks = records({ name: text, owner: optionalText });
const containers = records({ resources: fields({ requests: textMap }), args: listOf(text), command: listOf(text) });

const podSpec = {
  nodeName: optionalText,
  nodeSelector: textMap,
  affinity: fields({ nodeAffinity: fields({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector }) }),
  tolerations: records({}),
  volumes: records({ name: text }),
  containers,
  initContainers: containers,
};

export const ObjectIdentity = v.looseObject({
  apiVersion: v.string(),
  kind: v.string(),
  metadata: v.looseObject({
    name: text,
    namespace: optionalText,
    uid: optionalText,
    resourceVersion: optionalText,
    creationTimestamp: time,
    deletionTimestamp: time,
    labels: textMap,
    annotations: textMap,
    finalizers: listOf(text),
    ownerReferences: records({ apiVersion: text, kind: text, name: text }),
    managedFields: records({}),
  }),
});

export const ObjectBody = v.looseObject({
  message: optionalText,
  reason: optionalText,
  spec: fields({
    ...podSpec,
    providerID: optionalText,
    providerIDList: listOf(text),
    clusterName: optionalText,
    nodeDrainTimeout: optionalText,
    nodeVolumeDetachTimeout: optionalText,
    drainTimeout: optionalText,
    infrastructureRef: reference,
    controlPlaneRef: reference,
    class: reference,
    bootstrap: fields({ configRef: reference }),
    lifecycleHooks: fields({ preDrain: hooks, preTerminate: hooks }),
    taints: records({ key: text }),
    selector,
    machines: records({ selector, clusterSelector: selector }),
    pods: records({ selector, namespaceSelector: selector }),
    template: fields({ spec: fields(podSpec) }),
    volumeClaimTemplates: records({}),
    nodeAffinity: fields({ required: nodeSelector }),
    username: optionalText,
    replicas: number,
    leaseDurationSeconds: number,
    drain: fields({ order: number }),
    deletion: fields({ nodeDrainTimeoutSeconds: number, nodeVolumeDetachTimeoutSeconds: number }),
  }),
  status: fields({
    conditions,
    v1beta2: fields({ conditions }),
    deprecated: fields({ v1beta1: fields({ conditions, failureMessage: optionalText }) }),
    providerStatus: fields({ conditions }),
    phase: optionalText,
    failureMessage: optionalText,
    errorMessage: optionalText,
    lastOperation: fields({ description: optionalText }),
    detachError: fields({ message: optionalText }),
    nodeRef: reference,
    nodeRefs: records({ name: text }),
    addresses: records({ address: v.nullish(text, '') }),
    allocatable: textMap,
    containerStatuses: records({}),
    volumesAttached: records({ name: text }),
    volumesInUse: listOf(text),
    readyReplicas: number,
    availableReplicas: number,
    expectedPods: number,
    currentHealthy: number,
    desiredHealthy: number,
    disruptionsAllowed: number,
  }),
});
