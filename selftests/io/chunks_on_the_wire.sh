#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Three witnesses agree that the expected modules carried every kind of chunk:
# the client's mountstats, each end's status file, and tshark.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

CHUNK_COUNTERS=(read_chunks write_chunks reply_chunks long_calls)
ACL_ENTRIES=200
# No pad follows a Write chunk's data.  On iWARP, tshark 4.0 forgets to put one back.
FILE_SIZE=70001
[[ $NFSRDMA_PROVIDER != siw ]] || FILE_SIZE=70000
SHARED_VARIABLES+=(CHUNK_COUNTERS)

# Under thresholds of 1 KiB.  An ACL cannot be placed directly, so it makes a
# long Call on its way out and needs a Reply chunk on its way back.
use_every_chunk() {
	local entries

	head -c "$FILE_SIZE" /dev/urandom >"$TMP/file"
	dd if="$TMP/file" of="$MNT/file" oflag=direct bs=1M status=none
	cmp "$TMP/file" "$MNT/file"
	entries=$(seq -s , -f 'u:%g:r' 5001 $((5000 + ACL_ENTRIES)))
	setfacl -m "$entries" "$MNT/file"
	echo 2 >/proc/sys/vm/drop_caches
	assert_eq "the ACL entries read back" \
		"$(getfacl -pn "$MNT/file" | grep -c '^user:5...:r--')" "$ACL_ENTRIES"
}

mountstats_counts_them() {
	local counter

	for counter in "${CHUNK_COUNTERS[@]}"; do
		assert_number "the count of $counter" "$(xprt_stat "$counter")" -gt 0
	done
}

# host_carried ROLE RPCS
host_carried() {
	local counter

	! stock_is_loaded || fail "stock is loaded"
	for counter in sends receives; do
		assert_number "the count of $counter" \
			"$(status_sum "$counter" conn "role=$1")" -ge "$2"
	done
	for counter in "${CHUNK_COUNTERS[@]}"; do
		assert_number "the count of $counter" "$(status_sum "$counter" conn "role=$1")" -gt 0
	done
	assert_eq "the count of bad messages" "$(status_sum bad_messages conn "role=$1")" 0
}

carried_by_ours() {
	"on_$1" host_carried "$1" "$(xprt_stat receives)"
}

# decoded WHAT CONDITION: an awk condition on a packet's fields holds for some packet.
decoded() {
	awk -F '\t' "{ type = \$1; reads = \$2; writes = \$3; reply = \$4; position = \$5;
			procedure = \$6; is_reply = \$7 }
		$2 { found = 1 } END { exit !found }" "$TMP/packets" ||
		fail "tshark decoded no $1"
}

tshark_decodes_them() {
	capture_fields rpcordma rpcordma.{msg_type,reads_count,writes_count,reply_count,position} \
		nfs.procedure_v3 rpc.msgtyp >"$TMP/packets"
	decoded "inline Call" 'type == 0 && reads + writes + reply == 0 && is_reply == "0"'
	decoded "Read chunk" 'type == 0 && reads > 0 && position + 0 > 0'
	decoded "Write chunk" 'type == 0 && writes > 0'
	decoded "position-zero Read chunk" 'type == 1 && reads > 0 && position + 0 == 0'
	decoded "Reply in a Reply chunk" 'type == 1 && reads == 0 && reply > 0'
	decoded "NFS READ reply" 'procedure == 6 && is_reply == 1'
	decoded "NFS WRITE reply" 'procedure == 7 && is_reply == 1'
}

# Not mountd's packets, which tshark may take for what their random port usually carries.
nothing_is_malformed() {
	local filter="(infiniband || tcp.port == $PORT) && (_ws.malformed || rpcordma.msg_type == 4)"

	assert_eq "the list of malformed packets and RDMA_ERRORs" \
		"$(capture_fields "$filter" frame.number _ws.col.Info)" ""
}

serve tmpfs
set_sysctl client rdma_max_inline_read 1024
set_sysctl client rdma_max_inline_write 1024
CAPTURING=
if [[ $NFSRDMA_LAB ]] && two_hosts; then
	start_capture
	CAPTURING=yes
fi
mount_nfs vers=3,acl
add_case "a file and a long ACL make the round trip" use_every_chunk
add_case "mountstats counts each kind of chunk" mountstats_counts_them
if client_is_ours; then
	add_case "our client carried each kind" carried_by_ours client
fi
if server_is_ours; then
	add_case "our server carried each kind" carried_by_ours server
fi
add_step unmount_nfs "$MNT"
[[ -z $CAPTURING ]] || add_step stop_capture
add_case "tshark decodes each kind" tshark_decodes_them
add_case "tshark finds no malformed packet" nothing_is_malformed
run_cases
