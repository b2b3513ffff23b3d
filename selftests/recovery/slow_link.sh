#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Slow is not dead.  A transfer that takes longer than the peer timeout keeps its
# connection, and so do connections that wait that long behind each other.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

# 1 MiB then takes half as long again as the timeout.
TIMEOUT=$(by_speed 10 "$(by_effort 3 10)")
KBIT=$((5600 / TIMEOUT))
TCP_BUFFERS=/proc/sys/net/ipv4/tcp_wmem

# slow_down client|server KBIT [MOUNT_OPTIONS]: mount, and limit what that end sends.
slow_down() {
	# Or TCP, under soft-iWARP, would take a whole transfer at once.
	defer "on_$1" write_to "$TCP_BUFFERS" "$("on_$1" cat "$TCP_BUFFERS")"
	"on_$1" write_to "$TCP_BUFFERS" "4096 65536 65536"
	set_peer_timeouts "$TIMEOUT"
	mount_nfs "vers=3,nolock${3:+,$3}"
	defer unsilence "$1"
	"on_$1" host_netem rate "$2kbit"
}

# slow_copy DD_OPTION...
slow_copy() {
	local since

	since=$(now_ms)
	timeout $((TIMEOUT * 10)) dd count=1 status=none "$@"
	figure "the transfer's time, ms" $(($(now_ms) - since))
	assert_number "the transfer's time, in ms," $(($(now_ms) - since)) -ge $((TIMEOUT * 1000))
	assert_steady "${RESENT:-}"
}

slow_read() {
	slow_down server "$KBIT" "$@"
	slow_copy bs=1M if="$MNT/old" iflag=direct of="$TMP/data"
	pipe_to_server cmp --bytes 1M - "$EXPORT/old" <"$TMP/data"
}

host_queued_kib() {
	tc -s qdisc show dev "$NFSRDMA_NETDEV" | awk '$1 == "Sent" { print int($2 / 1024) }'
}

# With every setting at its default.  Small frames wait in a token bucket, and one
# acknowledgement covers many seconds of them.
read_through_token_bucket() {
	local TIMEOUT=10

	defer on_both host_set_mtu "$(<"/sys/class/net/$NFSRDMA_NETDEV/mtu")"
	on_both host_set_mtu 1500
	mount_nfs vers=3,nolock
	defer on_server host_netem
	defer on_server host_mend_link
	on_server host_mend_link
	on_server tc qdisc add dev "$NFSRDMA_NETDEV" root tbf rate 600kbit burst 16k limit 2m
	slow_copy bs=1M if="$MNT/old" iflag=direct of="$TMP/data"
	# Resent packets would double this.
	figure "sent through the bucket, KiB" "$(on_server host_queued_kib)" 1400
	pipe_to_server cmp --bytes 1M - "$EXPORT/old" <"$TMP/data"
}

# Nor is its Call lost, while the data is seen to come.
overdue_read() {
	local RESENT=READ

	set_sysctl client rdma_slow_call_timeout $((TIMEOUT + 1))
	slow_read timeo=10,retrans=100
}

slow_write() {
	quietly iocheck fill --size 1M "$TMP/data"
	slow_down client "$KBIT"
	slow_copy bs=1M if="$TMP/data" of="$MNT/new" oflag=direct
	pipe_to_server cmp - "$EXPORT/new" <"$TMP/data"
}

# Each new Call waits behind the data of the others.  If Soft-RoCE took it for lost, it
# would repeat the next one's registration and fail the queue pair.
stream_of_writes() {
	local TIMEOUT=10

	on_server host_fill 2M stream
	slow_down client 1600
	start_job stream iocheck random --seed "$NFSRDMA_SEED" --filled --depth 8 --count 24 \
		--writes 100 --min 100K --max 100K "$MNT/stream"
	job_succeeds stream
	assert_steady
}

# One queue holds all their data, so the last sees none of its own for longer than the timeout.
crowded_writes() {
	quietly iocheck fill --size 4M "$TMP/data"
	slow_down client $((4 * KBIT)) nconnect=16,wsize=262144
	quietly stat --file-system "$MNT"{,}{,}{,}{,}
	slow_copy bs=4M if="$TMP/data" of="$MNT/new" oflag=direct
	pipe_to_server cmp - "$EXPORT/new" <"$TMP/data"
}

host_queue_is_empty() {
	[[ $(tc -s qdisc show dev "$NFSRDMA_NETDEV") == *"backlog 0b 0p"* ]]
}

peer_dies_amid_read() {
	local since

	slow_down server "$KBIT"
	mark_logs
	start_job reader dd if="$MNT/old" of=/dev/null bs=1M count=1 iflag=direct
	sleep $((TIMEOUT / 3))
	silence client server
	# What the server had queued before still arrives.
	on_server patiently host_queue_is_empty
	since=$(now_ms)
	says_why client "did not answer"
	says_why server "did not answer"
	figure "both ends notice the silence, ms" $(($(now_ms) - since)) $((TIMEOUT * 1000 + 4000))
	unsilence client server
	job_succeeds reader
	on_both assert_fails logged MTU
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
add_case "a READ over a slow link keeps its connection" slow_read
add_case "a WRITE over a slow link keeps its connection" slow_write
if notices_silence; then
	if client_is_ours; then
		add_case "a READ that is overdue, but moving, is not sent again" overdue_read
	fi
	add_case "a READ at 600 kbit/s, in small frames, keeps its connection" \
		read_through_token_bucket
	add_case "a stream of WRITEs over a slow link keeps its connection" stream_of_writes
	add_case "16 connections that share a slow link all stay" crowded_writes
	add_case "a peer that dies amid a slow READ is noticed, and no MTU is blamed" \
		peer_dies_amid_read
fi
add_case "READs that are acknowledged a second late keep their connection" late_acknowledgements
run_cases
