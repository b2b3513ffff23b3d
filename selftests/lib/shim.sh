# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# traffic.sh, and more for tests that use rdma_shim, whose controls are
# described in support/modules/shim/main.c.  The shim_* functions act on the host that runs them.

# shellcheck source=selftests/lib/traffic.sh
[[ -v HERE ]] || source "$(dirname "${BASH_SOURCE[0]}")/traffic.sh"

# Where the checked I/O of traffic.sh goes.
CLIENT_DIR=$MNT
SERVER_DIR=$EXPORT

SHIM=/sys/kernel/debug/rdma_shim
SHARED_VARIABLES+=(SHIM)

# host_load_shim ours|stock: only our DMA is checked.  Stock's server of Linux 6.12
# writes wrong bytes when its RDMA Reads land in bounce buffers.
host_load_shim() {
	local bounce=1

	[[ $1 == ours ]] || bounce=0
	modprobe rdma_shim "device=${NFSRDMA_PROVIDER}0" "bounce=$bounce"
}

# Every queue pair, CQ and MR pins the module, so this also finds leaked ones.
host_unload_shim() {
	wait_until 30 quietly_remove rdma_shim
}

quietly_remove() {
	rmmod "$1" 2>/dev/null
}

# use_shim: wrap the device of each host until this scope ends.
use_shim() {
	need_soft_device
	host_load_shim "$NFSRDMA_CLIENT_MODULES"
	if two_hosts; then on_server host_load_shim "$NFSRDMA_SERVER_MODULES"; fi
	defer on_both host_unload_shim
}

# shim_bounces: whether this kernel lets rdma_shim check DMA.
shim_bounces() {
	[[ $(</sys/module/rdma_shim/parameters/bounce) == Y ]]
}

# shim_set CONTROL [WORD...]
shim_set() {
	echo "${*:2}" >"$SHIM/$1"
}

# shim_value CONTROL NAME: the first value of that name.
shim_value() {
	[[ $(<"$SHIM/$1") =~ (^|[[:space:]])$2=([0-9]+) ]] || fail "no $2 in $SHIM/$1"
	echo "${BASH_REMATCH[2]}"
}

# shim_start [LIMIT...]: these limits, and an empty record.
shim_start() {
	shim_set limits "$@"
	shim_set counters
}

shim_assert_no_violation() {
	[[ -z $(<"$SHIM/violations") ]] ||
		fail "a real adapter would have punished this:"$'\n'"$(<"$SHIM/violations")"
}

# shrink_devices CLIENT_LIMITS SERVER_LIMITS: for the connections of this case,
# which fails on any violation.  A single host gets both sets.
shrink_devices() {
	if two_hosts; then
		shim_start "$1"
		on_server shim_start "$2"
	else
		shim_start "$1" "$2"
	fi
	defer on_both shim_finish
}

shim_has_no_queue_pair() {
	[[ -z $(<"$SHIM/queue_pairs") ]]
}

# Waits for the teardown, so that its violations count too.
shim_finish() {
	shim_set limits
	wait_until 30 shim_has_no_queue_pair
	shim_assert_no_violation
}

# full_queue_keeps_connection: more I/O in flight than there are slots, of every
# size, and a directory listing, which needs a Reply chunk.
full_queue_keeps_connection() {
	checked_queue data --max 1M --count "$(by_effort 220 1000)"
	assert_match "the listing" "$(ls "$MNT")" data
	assert_steady
}

# refused_by_name client|server REGEX: a mount fails soon, and that end says why.
refused_by_name() {
	local start=$SECONDS

	mark_logs
	defer unmount_nfs
	assert_exits "$MOUNT_FAILED" try_mount vers=3,nolock,retry=0 2>/dev/null
	assert_number "seconds to fail" $((SECONDS - start)) -le 30
	wait_until 5 "on_$1" logged "^nfsrdma: .*($2)"
}
