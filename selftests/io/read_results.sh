#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# READs that return less than the client made room for, that fail, or that cover holes.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "$0")/lib/traffic.sh"

short_reads() {
	local size calls

	checked_sweep short --io short --step "$(by_effort 31 1)" --max "$(by_effort 128K 1M)"
	calls=$(op_stat READ)
	for size in 1 1M; do
		dd if="$CLIENT_DIR/short" of="$TMP/empty" iflag=direct,skip_bytes skip=16M bs="$size" \
			status=none
		assert_fails test -s "$TMP/empty"
	done
	assert_op READ calls -ge $((calls + 2))
}

failed_reads() {
	local denied

	quietly on_server iocheck fill --size 2M "$SERVER_DIR/denied"
	denied=$(deniedread "$CLIENT_DIR/denied")
	assert_op READ errors -ge "$(result_field denied "$denied")"
}

# make_sparse FILE: a few bytes among holes, and a hole at the end.
make_sparse() {
	local offset

	for offset in 5000 70001 299999; do
		dd of="$1" bs=1 seek="$offset" status=none <<<"data at $offset"
	done
	truncate -s 400003 "$1"
}

# tmpfs lends nfsd the kernel's one page of zeros, many times over.  A transport
# that kept it for another request would spoil the second reading.
read_holes() {
	local round

	make_sparse "$TMP/sparse"
	on_server make_sparse "$SERVER_DIR/sparse"
	for round in 1 2; do
		dd if="$CLIENT_DIR/sparse" iflag=direct bs=1M status=none | cmp - "$TMP/sparse"
		quietly iocheck fill --direct --size 300K "$CLIENT_DIR/after-holes-$round"
	done
}

all_results() {
	short_reads
	failed_reads
	# Linux 6.1's nfsd garbles the holes of tmpfs, even over TCP.
	if [[ $FILE_SYSTEM != tmpfs ]] || ! server_runs 6.1; then
		read_holes
	fi
	assert_used write_chunks
}

add_across "short, failed and sparse READs" all_results tmpfs/3/default ext4/4.2/1024 \
	full: {tmpfs/3,ext4/4.2}/default {ext4/3,tmpfs/4.1}/1024
run_cases
