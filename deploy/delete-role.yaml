# On top of kubectl-machine-read and kubectl-machine-repair: delete and replace. No manifest here binds it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-machine-delete
rules:
  - apiGroups: [cluster.x-k8s.io, cluster.k8s.io, machine.openshift.io, machine.sapcloud.io]
    resources: [machines]
    verbs: [delete]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [delete]
  # replace and delete --shrink set the size of a pool, and keep their record on it.
  - apiGroups: [cluster.x-k8s.io, cluster.k8s.io, machine.openshift.io, machine.sapcloud.io]
    resources: [machinedeployments, machinesets, machinepools, controlplanemachinesets]
    verbs: [patch]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kubeadmcontrolplanes]
    verbs: [patch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [patch]
  # --restart-single-pods
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [patch]
