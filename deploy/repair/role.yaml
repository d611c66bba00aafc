# On top of kubectl-machine-read: repair's safe and disruptive actions, resync, drain, and watch --repair.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-machine-repair
rules:
  - apiGroups: [cluster.x-k8s.io, cluster.k8s.io, machine.openshift.io, machine.sapcloud.io]
    resources: [machines]
    verbs: [patch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [delete]
