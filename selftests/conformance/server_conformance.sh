#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The server answers every Call that the RFCs allow.  A broken one costs only its
# own RPC or connection and one log line, and no reply shows another's bytes.

# shellcheck source=selftests/lib/peer.sh
source "$(dirname "$0")/lib/peer.sh"

# A busy server may have no such run of pages to give.  A sink tries for runs, but does
# without, and so asks for no direct reclaim, which is the flag below.
long_trailer_needs_no_large_pages() {
	defer on_server rmdir "$TRACE_INSTANCES/nfsrdma-server"
	on_server host_start_trace server
	on_server write_to "$TRACE_INSTANCES/nfsrdma-server/events/kmem/mm_page_alloc/filter" \
		'order >= 6 && gfp_flags & 0x400 && comm ~ "kworker*"'
	on_server write_to "$TRACE_INSTANCES/nfsrdma-server/events/kmem/mm_page_alloc/enable" 1
	on_server conformance-peer legal-calls "$NFSRDMA_SERVER" "$EXPORT" "$PORT" \
		read-chunk-1m-then-inline >&2
	assert_eq "the number of large allocations" "$(count_events server mm_page_alloc:)" 0
}

# Elsewhere, nfsd's new pages hold whatever anybody freed.
host_zeroes_new_pages() {
	dmesg | grep -q "mem auto-init: .*heap alloc:on"
}

# Up to Linux 6.12, nfsd encodes no Reply of much more than 1 MiB.
if (($(on_server cat /proc/fs/nfsd/max_block_size) > 1048576)); then
	add_suite legal-calls "$PORT"
else
	add_suite legal-calls "$PORT" write-chunks-over-1m
fi
add_case "a WRITE with much after its chunk needs no contiguous memory" \
	long_trailer_needs_no_large_pages
if on_server host_zeroes_new_pages; then add_suite old-pages "$PORT"; fi
add_suite_beside_bystander client broken-calls "$PORT"
run_cases
