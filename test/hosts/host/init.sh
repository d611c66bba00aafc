#!/bin/sh
# PID 1 of a host, in new namespaces. HOST is the host's folder, and SHARED one that all hosts have.
set -eu

if [ "${1-}" != entered ]; then
  # /proc is still the sandbox's, so this is the PID by which the tests know it.
  read -r pid _ </proc/self/stat
  echo "$CGROUPS" | while read -r cgroup; do echo 1 >"$cgroup/cgroup.procs"; done
  exec unshare --cgroup sh "$0" entered "$pid"
fi

mount -t proc proc /proc
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
mount -t tmpfs tmpfs /run

# A kubelet insists on these values, which belong to the whole machine. It is shown plain files instead.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

# Mounted afresh, /sys shows this network, and each hierarchy has this host's cgroup as its root.
umount --lazy /sys
mount -t sysfs sysfs /sys
mount -o remount,bind,ro /sys
if [ -n "$V1_HIERARCHIES" ]; then
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controllers in $V1_HIERARCHIES; do
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/${controllers#name=}"
  done
else
  # In cgroup v2, only a cgroup without processes passes its controllers on.
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mkdir /sys/fs/cgroup/init
  echo 1 >/sys/fs/cgroup/init/cgroup.procs
  read -r available </sys/fs/cgroup/cgroup.controllers || true
  for controller in $available; do echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control; done
fi

mkdir -p "$HOST/etc" "$HOST/etc-work" "$HOST/var/log" "$HOST/var/lib/shared" /run/stopped
mount --bind "$SHARED" "$HOST/var/lib/shared"
mount --bind "$HOST/var/log" /var/log
mount -t overlay -o "lowerdir=/etc,upperdir=$HOST/etc,workdir=$HOST/etc-work" overlay /etc
mount --rbind "$HOST/var/lib" /var/lib
findmnt --list --noheadings --options rw --output target |
  grep -Ev '^/(proc|sys|dev|run|etc|var/lib|var/log)(/|$)' |
  while read -r target; do
    if mountpoint -q "$target"; then mount -o remount,bind,ro "$target"; fi
  done
# The mounts were made private first, so a CSI plugin's reach this host and go no further.
mount --make-rshared /
echo "$NAME" >/run/hostname
hostname -F /run/hostname

echo "$2"
exec >>/var/log/init.log 2>&1
read -r _network_is_up

# Restarts a service for ever, once the host has its configuration.
supervise() (
  set +e
  while :; do
    if [ -e "$2" ] && [ ! -e "/run/stopped/$1" ]; then
      sh -c "echo \$\$ >/run/$1.pid; $3" >>"/var/log/$1.log" 2>&1
    fi
    sleep 0.5
  done
)
supervise containerd /etc/containerd/config.toml 'exec containerd' &
supervise kubelet /var/lib/kubelet/config.yaml '. /etc/default/kubelet; exec kubelet $KUBELET_ARGS' &
wait
