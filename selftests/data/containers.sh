# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2034
# For tests that stand in for the kubelet. Container N, a digit, has that digit 64 times as its id.

CGROUPS=/sys/fs/cgroup
LOGS=/var/log/containers

id_of() { printf '%064d' 0 | tr 0 "$1"; }

# path_of N: in a pod of its own.
path_of() { echo "kubepods.slice/kubepods-pod$1.slice/cri-containerd-$(id_of "$1").scope"; }

# name_container N NAMESPACE POD CONTAINER
name_container() { ln -s "/var/log/pods/$2_$3_$1/$4/0.log" "$LOGS/$3_$2_$4-$(id_of "$1").log"; }

be_a_node() {
	mkdir -p $LOGS
	defer "rm -r $LOGS; find $CGROUPS/kubepods.slice $CGROUPS/docker -depth -type d -exec rmdir {} + 2>/dev/null"
}
