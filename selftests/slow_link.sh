#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A transfer that takes seconds keeps its connection, although the ends hear
# no message meanwhile and so probe each other.  So do Calls that are acknowledged late.

# shellcheck source=selftests/lib_faults.sh
source "$(dirname "$0")/lib_faults.sh"

# 1 MiB then takes over two of the intervals after which a silent peer is probed.
RATE=1600kbit
TCP_BUFFERS=/proc/sys/net/ipv4/tcp_wmem

# slow_transfer client|server DD_OPTION...: that end sends the data.
slow_transfer() {
	local since

	# Or TCP, under soft-iWARP, would take the whole transfer at once.
	defer "on_$1" write_to "$TCP_BUFFERS" "$("on_$1" cat "$TCP_BUFFERS")"
	"on_$1" write_to "$TCP_BUFFERS" "4096 65536 65536"
	mount_nfs vers=3,nolock
	defer unsilence "$1"
	"on_$1" host_netem rate "$RATE"
	since=$(now_ms)
	dd bs=1M count=1 status=none "${@:2}"
	assert_number "the transfer's time, in ms," $(($(now_ms) - since)) -ge 4000
	assert_steady
}

slow_read() {
	slow_transfer server if="$MNT/old" iflag=direct of="$TMP/data"
	pipe_to_server cmp - "$EXPORT/old" <"$TMP/data"
}

slow_write() {
	quietly iocheck fill --size 1M "$TMP/data"
	slow_transfer client if="$TMP/data" of="$MNT/new" oflag=direct
	pipe_to_server cmp - "$EXPORT/new" <"$TMP/data"
}

# If Soft-RoCE took the first Call for lost, it would repeat the second's registration
# and fail the queue pair.
late_acknowledgements() {
	mount_nfs vers=3,nolock,rsize=32768,actimeo=600
	defer unsilence server
	# Open the file first, as the answer to an earlier resend would restart the timer.
	{
		on_server host_netem delay 1s
		timeout 30 dd iflag=direct of="$TMP/data" bs=128K count=1 status=none
	} <"$MNT/old"
	pipe_to_server cmp --bytes 128K - "$EXPORT/old" <"$TMP/data"
	assert_op READ round_trip_ms -ge 4000
	assert_steady
}

serve tmpfs
on_server host_fill 1M old
run_case "a READ over a slow link keeps its connection" slow_read
run_case "a WRITE over a slow link keeps its connection" slow_write
run_case "READs that are acknowledged a second late keep their connection" late_acknowledgements
finish
