#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# On the model of each adapter, a mount does all that a mount meets with, and nothing
# that the adapter would punish.

# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/lib/profiles.sh"

awkward_shapes() {
	checked_sweep sweep --io direct --step 97
	checked_queue queue --max 300K --count 220
	assert_used read_chunks write_chunks
}

large_listing() {
	quietly metacheck make directory "$SERVER_DIR/listing" 64K
	quietly metacheck check directory "$CLIENT_DIR/listing" 64K
	assert_used reply_chunks
}

sends_keepalives() {
	wait_until 10 counter_exceeds rdma_write "$(counter rdma_write)"
}

has_offered_more() {
	(($(xprt_stat write_chunks) > $1))
}

has_invalidated_more() {
	(($(xprt_stat local_invalidations) > $1))
}

# nfsd defers the READ, and sends its data once the client has taken the key back.
killed_reader() (
	local offered invalidated

	begin_scope
	exec 9<"$CLIENT_DIR/queue"
	offered=$(xprt_stat write_chunks)
	invalidated=$(xprt_stat local_invalidations)
	defer kill -CONT "$(pidof rpc.mountd)"
	kill -STOP "$(pidof rpc.mountd)"
	exportfs -f
	start_job reader bash -c "exec dd of=/dev/null bs=1M count=1 iflag=direct <&9"
	patiently has_offered_more "$offered"
	sends_keepalives
	kill_job reader
	# The READ outlives its reader.  This ends it, and fails only as the file is open.
	assert_exits "$MOUNT_FAILED" umount --force --no-canonicalize --internal-only "$MNT" 2>/dev/null
	patiently has_invalidated_more "$invalidated"
)

has_reconnected() {
	(($(xprt_stat connects) > $1))
}

reconnect() {
	local connects

	start_load load --depth 8 --max 128K
	connects=$(xprt_stat connects)
	force_disconnect
	patiently has_reconnected "$connects"
	quietly stat --file-system "$MNT"
	stop_loads
}

whole_messages() {
	mount_nfs vers=4.2,sec=krb5i
	checked_sweep signed --io direct --step 199 --max 128K
	quietly iocheck fill --size 2M --direct "$CLIENT_DIR/large"
	quietly iocheck verify --size 2M --direct "$CLIENT_DIR/large"
	assert_used long_calls reply_chunks
	assert_steady
}

works() {
	mount_nfs vers=3,nolock,sec=sys
	awkward_shapes
	large_listing
	assert_steady
	killed_reader
	reconnect
	unmount_nfs "$MNT"
	whole_messages
}

works_sharing() {
	works
	server_shares 1
}

start_realm
export_fs tmpfs "$EXPORT" "$EXPORT_OPTIONS"
add_on "$PROFILES" "I/O, READDIR, krb5i, a killed reader, a reconnect, teardown" works
add_sharing_on mlx5-ib,mlx5-roce,mlx4,bnxt_re,hns,hfi1 "the same, sharing Receives" works_sharing
run_cases
