#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# One client's trouble is not another's, and one RPC's is not its neighbours'.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

QUICK_TIMEOUT=$(by_speed 10 3)
READ_SIZE=$(by_speed 4096 "$(by_effort 262144 1048576)")
read -ra BYSTANDERS <<<"$(by_effort rdma "rdma tcp")"
SHARED_VARIABLES+=(BYSTANDERS MNT QUICK_TIMEOUT)
# With bs=$((N * READ_SIZE)), NFS sends N READs at once.
READ_FILE=(dd if="$MNT/file" of=/dev/null iflag=direct status=none)

# Opening the file a second time needs no RPC.
mount_for_reads() {
	# Each Reply must take an RDMA Write, however small.
	set_sysctl client rdma_max_inline_read 1024
	mount_nfs "vers=3,nolock,rsize=$READ_SIZE,nocto,actimeo=600"
	"${READ_FILE[@]}" bs=$((64 * READ_SIZE))
	assert_used write_chunks
}

# A client that vanishes

# The other clients are mounts that the server has of itself.
host_mount_bystanders() {
	local proto

	host_fill 1M "${BYSTANDERS[@]}"
	for proto in "${BYSTANDERS[@]}"; do
		try_mount "vers=3,nolock,proto=$proto" "$MNT-$proto"
	done
}

host_start_bystanders() {
	local proto

	for proto in "${BYSTANDERS[@]}"; do
		host_start_io "$proto" "$MNT-$proto" --depth 1 --max 4K --pause 20
	done
}

host_stop_bystanders() {
	local proto

	for proto in "${BYSTANDERS[@]}"; do
		[[ ! -e $JOBS/$proto.pid ]] || kill_job "$proto"
		unmount_nfs "$MNT-$proto"
	done
}

# host_judge_bystanders SINCE
host_judge_bystanders() {
	local proto stall longest=0

	for proto in "${BYSTANDERS[@]}"; do
		assert_job_runs "$proto"
		stall=$(longest_stall "$proto" "$1")
		figure "longest delay of another client over $proto, ms" "$stall"
		((longest > stall)) || longest=$stall
	done
	host_stop_bystanders
	assert_number "the longest delay, in ms," "$longest" -le $((QUICK_TIMEOUT * 2000 / 3))
}

has_sent() {
	(($(xprt_stat sends) >= $1))
}

# No Reply is acknowledged, so the server is left holding every READ.  Soft-iWARP has no such
# packets, but its TCP waits for as long as the server is silent.
start_unanswered_reads() {
	local sends

	sends=$(xprt_stat sends)
	if notices_silence; then ignore_acks; else silence server; fi
	start_job reader "${READ_FILE[@]}" bs=$((64 * READ_SIZE))
	patiently has_sent $((sends + 32))
}

answer_reads() {
	heed_acks
	unsilence client server
	job_succeeds reader
}

vanishing_client() {
	local since sends

	hasten_timeouts "$QUICK_TIMEOUT"
	defer on_server host_stop_bystanders
	on_server host_mount_bystanders
	mount_for_reads
	on_server host_start_bystanders
	since=$(on_server epoch_ms)
	sends=$(xprt_stat sends)
	mark_logs
	start_unanswered_reads
	silence client
	figure "READs in flight when the client vanishes" $(($(xprt_stat sends) - sends))
	sleep "$(by_effort $((QUICK_TIMEOUT - 1)) 12)"
	on_server host_judge_bystanders "$since"
	if notices_silence; then says_why server "did not answer"; fi
	answer_reads
}

# A greedy client

host_nfsd_cpu_ms() {
	local pid ns total=0

	for pid in $(pgrep -x nfsd); do
		read -r ns _ <"/proc/$pid/schedstat"
		total=$((total + ns))
	done
	echo $((total / 1000000))
}

host_send_queue_stalls() {
	status_sum send_queue_stalls conn role=server
}

host_has_stalled_since() {
	(($(host_send_queue_stalls) > $1))
}

host_nfsd_is_idle() {
	! pgrep --exact --runstates D,R nfsd >/dev/null
}

# host_nfsd_leaves_full_queue STALLS: a thread that waited for room would be blocked, or would spin.
host_nfsd_leaves_full_queue() {
	local before

	patiently host_has_stalled_since "$1"
	patiently host_nfsd_is_idle
	before=$(host_nfsd_cpu_ms)
	sleep 0.5
	figure "processor time of nfsd in the next 500 ms" $(($(host_nfsd_cpu_ms) - before)) 250
	assert_number "the number of Calls still unanswered" \
		"$(status_sum in_flight conn role=server)" -gt 0
}

# The send queue fills, and stays full for as long as the case needs.  How many RDMA Writes the
# server makes of one segment depends on how recently it has measured the link.  So each READ has
# enough segments for the queue to fill with one Write each.
full_send_queue_keeps_no_thread() {
	local stalls

	hold_connections
	if client_is_ours; then
		set_sysctl client rdma_max_mr_pages $((65536 / $(getconf PAGESIZE)))
		# With a second connection, the congestion window would keep the READs out of the queue.
		set_sysctl client rdma_multipath 0
	fi
	mount_for_reads
	stalls=$(on_server host_send_queue_stalls)
	start_unanswered_reads
	on_server host_nfsd_leaves_full_queue "$stalls"
	answer_reads
}

# A slow RPC

# start_slow_write VERSION: it waits for a frozen file system, beside busy READs.
start_slow_write() {
	mount_nfs "vers=$1,timeo=5,retrans=1"
	on_server host_fill 64K slow
	start_io reader "$MNT" --writes 0 --depth 2 --pause 50
	defer kill_job writer
	freeze "$EXPORT"
	host_start_job writer dd if=/dev/zero of="$MNT/slow" bs=64K count=1 oflag=direct \
		conv=notrunc,nocreat
}

finish_slow_write() {
	assert_job_runs writer
	thaw "$EXPORT"
	job_succeeds writer
	io_advances reader
	on_server cmp -n 65536 /dev/zero "$EXPORT/slow"
	stop_io reader
}

slow_rpc_keeps_connection() {
	trace_events client sunrpc/xprt_timer
	start_slow_write "$1"
	patiently has_events client xprt_timer: "$(by_effort 3 12)"
	io_advances reader
	finish_slow_write
	assert_op WRITE total_ms -ge 1000
	figure "connects beside a slow RPC" "$(xprt_stat connects)" 1
}

# Without a trunk, the client cannot tell a slow Call from a lost one.  The READs need not go on
# meanwhile: after any reconnect, NFSv4.1 waits for all its Calls before it binds the new connection.
slow_call_is_sent_again() {
	set_sysctl client rdma_multipath 0
	set_sysctl client rdma_slow_call_timeout 1
	mark_logs
	start_slow_write "$1"
	says_why client "has had no Reply"
	finish_slow_write
	assert_op WRITE transmissions -ge 2
}

has_connected() {
	(($(xprt_stat connects) >= $1))
}

# A stock server drops the copy of a Call that is still running.  Each resend waits twice as long.
resends_slow_down() {
	set_sysctl client rdma_multipath 0
	start_slow_write 4.0
	patiently in_flight_reaches 1
	mark_logs
	force_disconnect
	says_why client "has had no Reply"
	patiently has_connected 4
	io_advances reader
	finish_slow_write
	assert_op WRITE transmissions -ge 3
	figure "connects after a resend" "$(xprt_stat connects)" 6
}

filter_ingress server
serve ext4
on_server host_fill $((64 * READ_SIZE)) file
add_case "a client that vanishes amid 64 READs delays no other" vanishing_client
# Smaller READs would not fill the queue.
if server_is_ours && ((READ_SIZE >= 262144)); then
	add_case "a full send queue keeps no nfsd thread" full_send_queue_keeps_no_thread
fi
for version in $(by_effort 3,nolock "3,nolock 4.2"); do
	add_case "a slow RPC of NFS ${version%,*} keeps its connection" \
		slow_rpc_keeps_connection "$version"
done
if client_is_ours; then
	add_case "an NFS 4.2 Call that is long unanswered is sent again" slow_call_is_sent_again 4.2
	add_case "a resent Call is sent again, ever more rarely" resends_slow_down
fi
run_cases
