# Reading controllers' logs. Bind it with a RoleBinding in each controller's namespace, and never cluster-wide, where it
# would open every application's log. docs/installing.md has the command.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-machine-logs
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
