/** What redaction leaves as it is. A name, key or value that a diagnosis recognizes must be made of these. */

const setOf = (words: string) => new Set(words.trim().split(/\s+/));

/** Labels, annotations, finalizers and API groups below these domains belong to open-source projects. */
export const PUBLIC_DOMAINS = setOf(`
  k8s.io x-k8s.io kubernetes.io openshift.io kubermatic.io sapcloud.io karpenter.sh k8s.aws
  karpenter.azure.com cattle.io k0sproject.io k0smotron.io k3s.io metal3.io kubevirt.io longhorn.io
  rook.io strimzi.io cnpg.io enterprisedb.io virtual-kubelet.io fluxcd.io argoproj.io helm.sh tinkerbell.org kubernetes.azure.com
`);

/** So do those directly below these. Further down are the addresses of customers' clusters. */
export const HOSTING_DOMAINS = setOf('gardener.cloud eks.amazonaws.com vmware.com');

/** The words in the names that Kubernetes and well-known projects give to their own objects, keys and values. */
export const PUBLIC_WORDS = setOf(`
  true false default system kube kubectl kubernetes kubelet kubeadm kubeconfig k8s apps batch policy core io com
  node nodes machine machines machineset cluster clusters control plane controlplane master etcd api apiserver
  controller controllers manager leader election lease provider operator webhook service svc local localhost scheduler
  cloud ccm csi external attacher config configuration sync migration autoscaler bootstrap infrastructure user serviceaccount
  capi capa capz capg capv capo capd capm3 caph capx capt capk capc capp capoci capibm capmox capvcd
  cabpk cabpt cabpr cacppt cacppk cacppr ipam kcp rke rke2 k3s kthrees tcp talos rancher cattle fleet agent
  openshift hypershift gardener kubermatic karpenter metal3 kubevirt longhorn rook ceph osd cnpg spilo primary
  nodelink healthcheck clusteroperator etcdquorumoperator quorum cleanup instance virtual fargate
  helm argocd flux kustomize fleetagent kapp terraform freeze k0s k0smotron docker
  aws azure gce gcp hcloud openstack vsphere linux windows amd64 arm64 x509 i ocid1 ip ec2 compute internal
  app name role type component owned by cpu memory pods ephemeral storage hugepages metadata
  delete deletion force finalizer foregrounddeletion orphan drain detach skip wait completed waitcompleted pre terminate hook hooks
  in notin now when failed auto preserve preserved
`);

/** These also stay in a message, although some label or longer name has them too. */
export const MESSAGE_WORDS = setOf(`
  a an the is are not no of to for on at up and or has have be with from o date out new old all one
  ready healthy unhealthy available failed error timeout waiting deleting deleted draining running pending paused
  stuck blocked missing created provisioning rollout upgrade update scale member members volume volumes pod budget
  worker workers pool template deployment set spec status replicas image host address network data secret
  attachment disk health check request connection context deadline server client version condition conditions
`);

/** Durations, quantities, versions, ratios and small numbers. */
export const MEASURE =
  /^(\d{1,4}(\.\d+)?([kKMGTP]i?B?|m)?|(\d+(\.\d+)?(h|m|s|ms))+|v\d+(\.\d+){1,2}|\d{1,4}\/\d{1,4})$/;

/** API versions, and the error codes of Microsoft Entra. */
export const PUBLIC_CODE = /^(v\d+((alpha|beta)\d+)?|AADSTS\d+)$/;
