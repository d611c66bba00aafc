# On top of kubectl-machine-read and kubectl-machine-repair: delete. No manifest here binds it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-machine-delete
rules:
  - apiGroups: [cluster.x-k8s.io, cluster.k8s.io, machine.openshift.io, machine.sapcloud.io]
    resources: [machines]
    verbs: [delete]
