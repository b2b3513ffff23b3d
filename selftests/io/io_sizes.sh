#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Buffered and direct I/O of every size and alignment carries the right bytes,
# one at a time and with a deep queue.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "$0")/lib/traffic.sh"

mean_write_reply() {
	echo $(($(op_stat WRITE bytes_received) / $(op_stat WRITE)))
}

sweep_sizes() {
	local bare_reply

	# A step of 3 lands in every XDR word, and needs every length of pad.
	checked_sweep direct --io direct --step "$(by_effort "$(by_speed 11 3)" 1)"
	bare_reply=$(mean_write_reply)
	checked_sweep buffered --io buffered --step "$(by_effort 23 3)"
	# In a buffered WRITE's compound, a GETATTR follows the data.
	[[ $VERSION == 3 ]] ||
		assert_number "the mean size of a WRITE's reply" "$(mean_write_reply)" -gt "$bare_reply"
	assert_used read_chunks write_chunks
}

deep_queue() {
	checked_queue queue --max "$(by_effort 64K 1M)" --count "$(by_effort 400 2000)"
	# Each send adds the number of RPCs that were then awaiting a reply.
	assert_number "the mean number of RPCs on the wire" \
		$(($(xprt_stat request_use) / $(xprt_stat sends))) -ge 4
}

sizes_and_queue() {
	deep_queue
	sweep_sizes
}

# A client that holds a delegation would send no GETATTR after a WRITE.
LEASES=/proc/sys/fs/leases-enable
defer on_server write_to "$LEASES" "$(on_server cat "$LEASES")"
on_server write_to "$LEASES" 0

add_across "1 byte to 1 MiB, and 200 in flight" sizes_and_queue tmpfs/{3,4.0,4.1,4.2}/default \
	full: tmpfs/{3,4.2}/default ext4/{4.0,4.1}/1024
run_cases
