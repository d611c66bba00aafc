/**
 * The words that controllers and clouds write their messages, conditions and keys with, in alphabetical order.
 * Regular endings such as -s, -ed and -ing are understood. Add no word that says who a user is or what they run.
 */
export const MESSAGE_WORD_LIST = `
  a abandon able abort about above absent accelerate
  accelerator accept access accessor accord account accumulating acquire
  across action active activity actor actual adapter add additional addons address admin administrator admission
  admissionregistration adopt advertise advice affects affinity after again
  age agentpool aggregate ago ahead alarm alias align
  alive all allocatable allocate allocation allow along alpha already also although am amazonaws amd ami among amount
  an and annotate annotation anonymous another answer any anymore anything anyway apiextensions appear append
  application approval approve arbiter arch are aren argument arm around array arrive as ask assertion assign
  associate assume at attach attachable attachment attempt attribute auth authenticate authentication authority
  authorization authorize authz automatic autoscale availability available avoid await aware away az azs back backoff
  backup bad badtoken balance balancer bandwidth bare base bastion be became because become been before began begin
  begun behavior behind being belong below best beta between bind blind block blocked bmc bmh body boolean boot both
  bound brief bring broken budget bug build bundle burst burstable busy but byo byte ca cache calculate call can
  cancel cancelled candidate cannot capability capable capacity case
  catalog category cause cdi cert certificate cgroup chain
  change check child choose cidr claim class clean clear cli client clock clone close cloudprovider clusterctl cni
  collect combined come command commit communicate compare comparison compatible complete completion complex
  concurrent condition conditions configmap configure configz
  confirm conflict conform connect connection connectionstate
  consider consistent console consolidatable consolidate consolidation constraint consume consumer contain container
  containerd content context continue contract convert coordination copy cordon coredns correct correlation
  corresponding corrupt corruption cost could couldn count cover cper
  crash crd create created creation credential cri critical
  csinode csr current custom cutoff cycle daemon daemonset
  daily dangerous dangling data database datacenter datastore date
  day dead deadline deadlock deallocate debug declined decode decrease decrypt defaultclass deferred defined
  definition degrade delay deleted deleting demand deny depend dependency dependent deploy deployment deprecated
  deprovision desc descendants describe description desired destination destroy detachment detail detect determine dev
  device dhcp dial dialect did didn diff difference different dir directory disable disallow discarded disconnect
  discover discovery disk displaced disrupt disruptable disruption disruptive
  distruption dns do does doesn domain don done down
  dra drainable draining drift driver drop dropped dry due dump duplicate duration during dynamic eacces each early
  ebs econnreset ed edit effect effort either elastic elb elect eligible else emergency empty emptydir enable encode
  encounter encrypt encryption end endpoint enforce engine eni enoent enotfound enough ensure enter enterprisedb
  entire entry env environment eof epipe equivalent err errno es establish estimated etimedout evacuation even event
  eventually ever every everything evict evictable eviction evidence exactly exceed except exception exclude exclusive
  exec executable execute execution exhaust exist existence
  exit expand expansion expect expendable expiration expire expiry
  explicit expression extension extra fact fail failure fall fallback family far fatal fault feasible feature
  featuregates fetch few fewer field file filesystem fill filters final finalize find finished firewall firmware first
  fit fix flag flavor flex flight float folder follow for forbidden forceful forecast foreground forever form format
  found free frequent from frozen fs fulfilled full fully function further future garbage gate gateway gcloud generate
  generation generator generic get getaddrinfo getting give global go going gone good got govc gpu grace graceful
  grant greater group groupkind guaranteed guard guest gvk had halt hand handle handler handoff handshake hang happen
  hardware has hash hasn have haven header health healthy heartbeat held helper helpful heritage hibernate hibernation
  high hint history hit hold holder host hour how however hung hyper hypervisor id identifier identity idle if illegal
  image immediate immutable impair implement implementers impossible inaccessible inactive include incoming
  incompatible incomplete inconsistent incorrect increase indefinitely index indicate info information infra ing
  inherit init initial initialization initialize initializers initiate inject inode input insecure inside inspect
  inspection install instancegroup instead insufficient int intent interface intermediate internet interrupt
  interruption interval into invalid inventory invocation invoke involved iops ipclaim ipmi is isn isolate issue
  issuer it items its itself job join json just keep kept kernel key kill kind know known kops lab label lack large
  last late later latest launch lead leadership leak learner least leave left leftover length less let level lifecycle
  lifetime like limit limitation line link list listen little live liveness ll load locate location lock lockout log
  logic login long longer longhornnode look lookup loop loosely lose loss lost low lower machineconfiguration
  machinedeployment machinedrainrule machinepool machinepriority made maintenance major make malformed managed
  management mandatory manual manufacturer many map mapped mapper mapping mark marshal match max maximum may mean meet
  meltdown member members merge met meta metal method microsoft midnight might migratable migrate milestone min
  minimum minor minute mirror misconfigured mismatch missing misspelled mitigate mkdir mode modify moment monitor more
  most mount move much multi multiple must mutating namespace nat native necessary need negative negotiate neither net
  network new newest next nic nil nlb no nobody nodeclaim nodeclass nodeid nodepool nodeshutdown nominate non none nor
  normal nospace not note notfound nothing notice notification ns ntp null number numeric nvme object observed obtain
  occur occurred ocid of off offline often oidc ok old oldest on once one online only oom open operating operation
  operational opt optional options or order org origin original os other otherwise our out outage outdated outgoing
  output outside over overcommit overdue overlap overlay2 overload
  override oversized overwrite own owner ownership page pair
  panic parallel parameter parent parse part partial pass password past patch path patience pause paused pdb peer pem
  pend pending per percent percentage perform period permanent permission permit permitted persistent phase physical
  pick pid ping pki place plan planned planning platform please pleg plugin plural pod point poll pool populated port
  possible post postgresql potential power poweredoff poweredon powerstate precondition predicate preempt preemptible
  preemption prefer preferred prefix preflight premature prepare present pressure prevent previous principal print
  prior priority pristine private privilege probe problem proceed process produce profile progress project prompt
  propagate properly property protect protection protocol prove provide provision provisioner provisioning
  provisioningstate proxy public pull purge put pv pvc qualify query queue quiet quorate quota raft random range rate
  rather ratio re reach reachable read readable reader readiness readonly ready reappear reassign rebalance reboot
  rebuild receive recent reclaim recognize recommend reconcile reconciler reconciliation record recover recovery
  recreate redfish redrain reduce ref refer reference refresh refusal refuse regional register registration registry
  reject relate relaxed release relevant rely remain remediate remediation remote remounting removal remove render
  renew reopen repair repeat replace replacement replica replicas replicaset report repository request requeue require
  requirement reservation reserve reset resize resolution resolve resource resourcegroups respect respond response
  responsive rest restart restore restrict restriction result resume resync retain retire retrieve retry retryable
  return reuse revert review revision revoke right risk roll rollout room root rotate route row rpc rule run running
  runtime s safe same sandbox sapcloud satisfy save say scale schedulable schedule schema scope sdk search second
  secret security see seen segment select selection selector self selfsubjectreviews semantic send sensitive sent
  sequence serial serve server session set setting setup several severity sh shall shape share shelved shift short
  shortage should show shrink shut shutdown shutoff side sig sighup sigint sigkill sign signal signature signer
  sigterm silent similar simultaneously since single size skew skippable skipped skipping sku slot slow small snapshot
  so socket soft some someone something soon source space spec specific specification specify split spot spread ssl
  stable stack stage stale stall standby start startup state stateful statefulset static stay stdio step still
  stockout stop stopped store strand strategy stream strimzi string stuck subject subnet subscription succeed success
  successful successor such sufficient summary supply support surge suspend switch synchronize syntax t table tag
  taint take taken target task tear teardown tell template temporary tenancy tenant term terminable terminal
  termination test text than that the their them then there these they this those threshold throttl throttle through
  throughout thus time timeout timestamp tls to token tolerate toleration too topic topology total trace transient
  transition transport treat trigger troubleshoot try ttl turn twice two uid unable unacceptable unassigned unattached
  unattended unauthenticated unauthorized unavailable unblock unbound uncached uncertain unchanged uncollected
  unconsolidatable uncordon undefined under underlying understand underutilized undo unevicted unexpected unfinished
  unfulfillable unhealthy uninitialized unique unjoined unknown unless unlimited unmanaged unmap unmarshal unmet
  unmount unneeded unpause unprocessable unreachable
  unready unrecognized unrecoverable unregister unregistered unreported unresponsive
  unsafe unsatisfiable unschedulable unset unspecified unstable unstarted unstructured unsuccessful unsupported until
  untolerated untrusted unused up update upgrade upon upstream uri url us usable usage use utilization uuid valid
  validate validation validator value variable vcenter vcpu ve verdict verification verify version very via victims
  view violate violation virt virtualmachine virtualmachineinstancemigrations virtualmachinescalesets visit vm vmi
  vmoperator vmss vnet volume volumeattachment volumes voter voting vpc waiter waiting want warmed warmup warn was
  wasn watch watchdog watcher way we week well went were what whenever where whether which while who whose why wide
  will wipe with withdraw within without won word work worker workers workflow workload would writable write written
  wrong xfs yaml yet you your zero zonal
`;
