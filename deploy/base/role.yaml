# doctor, list, orphans, handoff, snapshot and watch, on the cluster that holds the Machines.
# Kubermatic and OpenShift keep their Nodes there too, so the rules for Nodes are included.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-machine-read
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources:
      [clusters, machines, machinesets, machinedeployments, machinepools, machinedrainrules, machinehealthchecks]
    verbs: [get, list, watch]
  # Each provider brings kinds of its own.
  - apiGroups: [infrastructure.cluster.x-k8s.io, bootstrap.cluster.x-k8s.io, controlplane.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims]
    verbs: [list, watch]
  - apiGroups: [cluster.k8s.io, machine.openshift.io, machine.sapcloud.io]
    resources: [machines, machinehealthchecks, machineclasses]
    verbs: [get, list, watch]
  # The kubeconfig of each workload cluster. Add resourceNames to narrow it.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes, pods, events, namespaces, persistentvolumes]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [list, watch]
