apiVersion: v1
kind: Namespace
metadata:
  name: kubectl-machine
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubectl-machine
  namespace: kubectl-machine
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubectl-machine-read
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-machine-read }
subjects:
  - { kind: ServiceAccount, name: kubectl-machine, namespace: kubectl-machine }
