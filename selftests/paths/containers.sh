#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A pod: a network namespace with RDMA devices of its own, on two rails to this host's nfsd.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"

need_soft_device
if two_hosts; then skip "needs a host that serves itself"; fi

POD=nfsrdma-pod
SERVERS=(198.18.20.1 198.18.21.1)

# The pod's processes get its network, but share our mounts.
in_pod() {
	nsenter --net="/run/netns/$POD" "$@"
}

remove_pod() {
	local rail

	for rail in 0 1; do
		[[ ! -e /sys/class/net/host$rail ]] || ip link delete "host$rail"
	done
	[[ ! -e /run/netns/$POD ]] || ip netns delete $POD
}

# set_mode shared|exclusive: the kernel refuses while any other namespace exists.
set_mode() {
	patiently rdma system set netns "$1" 2>/dev/null
}

# Soft-iWARP opens its TCP sockets in the first namespace, whichever namespace has its device.  So
# the host must be able to use the pod's address, and still answer the pod's ARP requests.
lend_address_to_siw() {
	write_to "/proc/sys/net/ipv4/conf/host$1/accept_local" 1
	ip route add local "${SERVERS[$1]%1}2" dev "host$1" table local
}

# add_pod shared|exclusive: until this scope ends.
add_pod() {
	local rail

	set_mode "$1"
	defer set_mode shared
	modprobe movable
	defer rmmod movable
	defer remove_pod
	ip netns add $POD
	for rail in 0 1; do
		# Soft-iWARP's listeners would collide if one of the host's interfaces had the same index.
		ip link add "host$rail" index $((900 + rail)) up type veth \
			peer name "eth$rail" index $((910 + rail)) netns $POD
		ip address add "${SERVERS[rail]}/24" dev "host$rail"
		ip -netns $POD -batch - <<<"address add ${SERVERS[rail]%1}2/24 dev eth$rail"$'\n'"link set eth$rail up"
		rdma link add "host$rail" type "$NFSRDMA_PROVIDER" netdev "host$rail"
		in_pod rdma link add "pod$rail" type "$NFSRDMA_PROVIDER" netdev "eth$rail"
		[[ $1 == shared ]] || rdma dev set "pod$rail" netns $POD
		[[ $NFSRDMA_PROVIDER != siw ]] || lend_address_to_siw "$rail"
	done
}

mount_in_pod() {
	mkdir -p "$MNT"
	in_pod mount -t nfs -o "proto=rdma,port=$PORT,$1" "${SERVERS[0]}:$EXPORT" "$MNT"
	defer unmount_nfs
}

# rail_has_sent RAIL BYTES: by the pod's own status.
rail_has_sent() {
	in_pod nfsrdma status --json |
		quietly jq -e "[.paths[] | select(.peer == \"${SERVERS[$1]}\") | .sent_bytes] | add > $2"
}

start_bulk_in_pod() {
	add_pod "$1"
	mount_in_pod "$2"
	start_io data "$MNT" --depth 6 --min 32K --max 128K
	patiently rail_has_sent 0 262144
	patiently rail_has_sent 1 262144
}

uses_its_own_rails() {
	start_bulk_in_pod "$1" vers=4.2
	lacks_record conn role=client
	ip link delete host0
	io_advances data
	io_advances data
	stop_io data
}

transport_is_gone() {
	[[ $(</sys/module/xprtrdma/refcnt) == 0 ]]
}

# A hard mount of a kernel without fatal_neterrors waits for ever for its network, over TCP too.
option_that_gives_up() {
	if grep -qa fatal_neterrors "$(modinfo --filename nfs)"; then
		echo fatal_neterrors=ENETDOWN:ENETUNREACH
	else
		echo soft,timeo=20,retrans=1
	fi
}

# A container's runtime takes the interfaces away, kills the processes, and drops the namespace.
is_deleted_under_a_busy_mount() {
	start_bulk_in_pod "$1" "vers=$2,$(option_that_gives_up)"
	remove_pod
	kill_job data
	start_job umount umount --internal-only "$MNT"
	job_succeeds umount
	patiently transport_is_gone
}

# The options are those of the guide's StorageClass, which the CSI driver gives to mount as they are.
storage_class_mounts() {
	local options

	options=$(sed -n '/^mountOptions:/,/^```/s/^  - //p' "$HERE/setup.md" | paste -sd ,)
	assert_match "the options" "$options" proto=rdma
	mkdir -p "$MNT"
	mount -t nfs -o "$options" "$NFSRDMA_SERVER:$EXPORT" "$MNT"
	defer unmount_nfs
	echo pod >"$MNT/file"
	assert_eq "the server's copy" "$(<"$EXPORT/file")" pod
	assert_number "RPCs sent over RDMA" "$(xprt_stat sends)" -gt 0
}

serve tmpfs
add_case "in shared mode, a pod uses both its rails, and outlives one" uses_its_own_rails shared
add_case "a pod in shared mode is deleted under a busy mount" is_deleted_under_a_busy_mount shared 4.2
# A Soft-RoCE device that has moved to another namespace cannot make its management queue pair again.
if [[ $NFSRDMA_PROVIDER == siw ]]; then
	add_case "in exclusive mode, a pod uses both its rails, and outlives one" uses_its_own_rails exclusive
	add_case "a pod in exclusive mode is deleted under a busy mount" \
		is_deleted_under_a_busy_mount exclusive 4.1
fi
add_case "the guide's StorageClass mounts over RDMA" storage_class_mounts
run_cases
