apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubectl-machine-repair
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-machine-repair }
subjects:
  - { kind: ServiceAccount, name: kubectl-machine, namespace: kubectl-machine }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubectl-machine-leader
  namespace: kubectl-machine
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kubectl-machine]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubectl-machine-leader
  namespace: kubectl-machine
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-machine-leader }
subjects:
  - { kind: ServiceAccount, name: kubectl-machine, namespace: kubectl-machine }
