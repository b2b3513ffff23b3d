#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Monitoring parses the "xprt: rdma" line of mountstats by position, so it must
# keep stock's 27 fields and their meanings.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

IO_BYTES=$((128 << 10))
IO_COUNT=4

# read_fields ARRAY: fill an associative array, by the names in XPRT_FIELDS.
read_fields() {
	local -n fields=$1
	local line words i

	line=$(mountstats | grep 'xprt:')
	assert_match "the transport's line" "$line" $'^\txprt:\trdma( [0-9]+){27}$'
	read -ra words <<<"$line"
	for i in "${!XPRT_FIELDS[@]}"; do
		# shellcheck disable=SC2034,SC2004
		fields[${XPRT_FIELDS[i]}]=${words[i + 2]}
	done
}

fresh_mount() {
	local -A now
	local field

	read_fields now
	assert_eq "the count of connects" "${now[connects]}" 1
	assert_number "the count of sends" "${now[sends]}" -gt 0
	assert_eq "the count of receives" "${now[receives]}" "${now[sends]}"
	for field in bad_xids failed_marshals bad_replies mrs_orphaned; do
		assert_eq "the count of $field" "${now[$field]}" 0
	done
}

# counts CHUNKS "BYTES..." DD_ARGUMENT...: large direct I/O moves those fields.
counts() {
	local -A before after
	local field

	read_fields before
	dd "${@:3}" bs="$IO_BYTES" count="$IO_COUNT" status=none
	read_fields after
	for field in sends receives "$1"; do
		assert_number "the growth of $field" $((after[$field] - before[$field])) -ge "$IO_COUNT"
	done
	for field in $2; do
		assert_number "the growth of $field" $((after[$field] - before[$field])) \
			-ge $((IO_BYTES * IO_COUNT))
	done
	assert_number "the count of MRs allocated" "${after[mrs_allocated]}" -gt 0
}

nfs_utils_parses_it() {
	assert_match "the report of mountstats(8)" \
		"$(/usr/sbin/mountstats mountstats --rpc "$MNT")" \
		"$(xprt_stat sends) RPC requests sent, $(xprt_stat receives) RPC replies received"
}

serve tmpfs
mount_nfs vers=3
add_case "a new mount has 27 fields, one connect and no fault" fresh_mount
add_case "WRITEs count as Read chunks" counts read_chunks "" \
	if=/dev/zero of="$MNT/file" oflag=direct
add_case "READs count as Write chunks" counts write_chunks "rdma_request_bytes rdma_reply_bytes" \
	if="$MNT/file" of=/dev/null iflag=direct
add_case "nfs-utils parses the line" nfs_utils_parses_it
run_cases
