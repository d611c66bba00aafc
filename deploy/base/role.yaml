# doctor, list, orphans, handoff, snapshot and watch, on the cluster that holds the Machines.
# Kubermatic and OpenShift keep their Nodes there too, so the rules for Nodes are included.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubectl-machine-read
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources:
      - clusters
      - clusterclasses
      - machines
      - machinesets
      - machinedeployments
      - machinepools
      - machinedrainrules
      - machinehealthchecks
    verbs: [get, list, watch]
  # Each provider brings kinds of its own.
  - apiGroups: [infrastructure.cluster.x-k8s.io, bootstrap.cluster.x-k8s.io, controlplane.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims]
    verbs: [list, watch]
  - apiGroups: [cluster.k8s.io, machine.openshift.io, machine.sapcloud.io]
    resources: [machines, machinesets, machinedeployments, controlplanemachinesets, machinehealthchecks, machineclasses]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh, karpenter.k8s.aws, karpenter.azure.com, eks.amazonaws.com]
    resources: [nodeclaims, nodepools, ec2nodeclasses, aksnodeclasses, nodeclasses]
    verbs: [get, list, watch]
  - apiGroups: [hypershift.openshift.io]
    resources: [nodepools]
    verbs: [get, list, watch]
  # Other programs that drain Nodes.
  - apiGroups: [machineconfiguration.openshift.io, nodemaintenance.medik8s.io, upgrade.cattle.io]
    resources: [machineconfigpools, nodemaintenances, plans]
    verbs: [get, list, watch]
  # What control planes report about etcd.
  - apiGroups: [operator.openshift.io, etcd.k0sproject.io, etcdcluster.cluster.x-k8s.io]
    resources: [etcds, etcdmembers, etcdadmclusters]
    verbs: [get, list, watch]
  # The hosts, VMs and address claims that some providers make for an instance.
  - apiGroups: [metal3.io, ipam.metal3.io, tinkerbell.org, bmc.tinkerbell.org]
    resources: [baremetalhosts, ipclaims, workflows, jobs]
    verbs: [list, watch]
  - apiGroups: [kubevirt.io, cdi.kubevirt.io, vmoperator.vmware.com]
    resources: [virtualmachines, virtualmachineinstances, datavolumes]
    verbs: [list, watch]
  # Which provider a kind belongs to, and which webhooks can refuse a change to it.
  - apiGroups: [apiextensions.k8s.io, admissionregistration.k8s.io]
    resources: [customresourcedefinitions, mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  # The kubeconfig of each workload cluster. Add resourceNames to narrow it.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes, pods, events, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  # The cluster autoscaler's status, and no other ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments, csinodes]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [list, watch]
