#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A mount with fatal_neterrors, as in a container, fails its RPCs once it has no route to the
# server, so that writeback and the unmount end.  Any other outage it waits out.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"

need_soft_device
if two_hosts; then skip "needs a host that serves itself"; fi

ADDRESS=198.18.7.1
FATAL=fatal_neterrors=ENETDOWN:ENETUNREACH

add_network() {
	ip link add container up type dummy
	ip address add "$ADDRESS/32" dev container
	rdma link add container0 type "$NFSRDMA_PROVIDER" netdev container
}

remove_network() {
	[[ ! -e /sys/class/net/container ]] || ip link delete container
}

# Once it is continued, it writes 256 RPCs' worth, and waits for them.
write_later() {
	exec >"$1"
	kill -STOP "$BASHPID"
	exec dd if=/dev/zero bs=1M count=1 conv=fsync status=none
}

# mount_with_writer OPTIONS
mount_with_writer() {
	defer remove_network
	add_network
	mount_nfs "$1,wsize=4096" "$MNT" "$ADDRESS:$EXPORT"
	start_job sync write_later "$MNT/file.$RANDOM"
	patiently job_has_stopped sync
}

writeback_and_unmount_end() {
	local since

	mount_with_writer "vers=$1,$FATAL"
	mark_logs
	remove_network
	# If the RPCs wait after all, this lets the clean-up end.
	defer eval "remove_network && add_network"
	since=$(epoch_ms)
	signal_job sync CONT
	time_job sync "until writeback fails" "$since" 20000
	assert_number "the status of the writer" "$(job_status sync)" -ne 0
	start_job umount umount --internal-only "$MNT"
	job_succeeds umount
	logged "there is no route to $ADDRESS"
}

has_failed_to_connect() {
	has_record xprt state=down
}

# waits_out OPTIONS BREAK MEND
waits_out() {
	mount_with_writer "$1"
	"$2"
	signal_job sync CONT
	patiently has_failed_to_connect
	assert_job_runs sync
	"$3"
	job_succeeds sync
}

remove_device() {
	rdma link delete container0
}

add_device() {
	rdma link add container0 type "$NFSRDMA_PROVIDER" netdev container
}

serve tmpfs
for version in 3,nolock 4.2; do
	add_case "NFS ${version%,*} gives up when its network goes" writeback_and_unmount_end "$version"
done
add_case "with a route, it waits for a device" waits_out "vers=3,nolock,$FATAL" \
	remove_device add_device
add_case "without the option, it waits for its network" waits_out vers=3,nolock \
	remove_network add_network
run_cases
