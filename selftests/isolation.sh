#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# One client's trouble is not another's, and one RPC's is not its neighbours'.

# shellcheck source=selftests/lib_faults.sh
source "$(dirname "$0")/lib_faults.sh"

QUICK_TIMEOUT=$(by_speed 10 3)
READ_SIZE=$(by_speed 8192 "$(by_effort 262144 1048576)")
read -ra BYSTANDERS <<<"$(by_effort rdma "rdma tcp")"
SHARED_VARIABLES+=(BYSTANDERS MNT QUICK_TIMEOUT)
# With bs=$((N * READ_SIZE)), NFS sends N READs at once.
READ_FILE=(dd if="$MNT/file" of=/dev/null iflag=direct status=none)

# Opening the file a second time needs no RPC.
mount_for_reads() {
	mount_nfs "vers=3,nolock,rsize=$READ_SIZE,nocto,actimeo=600"
	"${READ_FILE[@]}" bs=$((64 * READ_SIZE))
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
		host_start_io "$proto" "$MNT-$proto" --depth 1 --max 4K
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

# The server's packets are lost first, so that it is left holding every READ.
vanish_amid_reads() {
	local sends=$1

	mark_logs
	silence server
	start_job reader "${READ_FILE[@]}" bs=$((64 * READ_SIZE))
	wait_until $((QUICK_TIMEOUT + 2)) has_sent $((sends + 32))
	silence client
}

# A client whose device gave up before it was silenced has said goodbye.
vanished_in_time() {
	[[ $(rdma resource show qp type RC) == *"state RTS"* ]]
}

vanishing_client() {
	local since sends tries

	hasten_timeouts "$QUICK_TIMEOUT"
	defer on_server host_stop_bystanders
	on_server host_mount_bystanders
	mount_for_reads
	on_server host_start_bystanders
	for ((tries = 4; tries > 0; tries--)); do
		since=$(on_server epoch_ms)
		sends=$(xprt_stat sends)
		vanish_amid_reads "$sends"
		if ((tries == 1)) || vanished_in_time; then break; fi
		note "the client gave up too soon, so once more"
		unsilence client server
		job_succeeds reader
	done
	figure "READs in flight when the client vanishes" $(($(xprt_stat sends) - sends))
	sleep "$(by_effort $((QUICK_TIMEOUT - 1)) 12)"
	on_server host_judge_bystanders "$since"
	if notices_silence; then says_why server "did not answer"; fi
	unsilence client server
	job_succeeds reader
}

# A greedy client

# Milliseconds of processor time: that of nfsd's threads, then the whole host's.
host_cpu_ms() {
	local pid ns total=0

	for pid in $(pgrep -x nfsd); do
		if [[ -e /proc/$pid/schedstat ]]; then
			read -r ns _ <"/proc/$pid/schedstat"
		else
			ns=$(($(cut -d ' ' -f 15 "/proc/$pid/stat") * 10000000))
		fi
		total=$((total + ns))
	done
	echo "$((total / 1000000)) $(host_busy_ms)"
}

# cost_of_reads DEPTH: sets NFSD_MS and SERVER_MS.
cost_of_reads() {
	local nfsd server

	read -r nfsd server <<<"$(on_server host_cpu_ms)"
	"${READ_FILE[@]}" bs=$(($1 * READ_SIZE))
	read -r NFSD_MS SERVER_MS <<<"$(on_server host_cpu_ms)"
	NFSD_MS=$((NFSD_MS - nfsd)) SERVER_MS=$((SERVER_MS - server))
	figure "processor time of nfsd at depth $1, ms" "$NFSD_MS"
	figure "processor time of the server at depth $1, ms" "$SERVER_MS"
}

# One measurement can come out five times too high.  An emulated processor is charged while it
# waits for its turn, and on 6.1 rxe sends from a tasklet on top of whichever thread is running.
# So the least of several counts.  A thread that spins does so every time.
concurrent_reads_cost_no_more() {
	local nfsd server least_nfsd least_server round factor=4 READ_SIZE

	# Only the largest READs fill the send queue, which is where a thread could spin.
	READ_SIZE=$(by_speed 8192 1048576)
	on_server host_fill $((64 * READ_SIZE)) file
	mount_for_reads
	cost_of_reads 1
	nfsd=$NFSD_MS server=$SERVER_MS
	for ((round = 0; round < 8; round++)); do
		cost_of_reads 64
		((round && least_nfsd < NFSD_MS)) || least_nfsd=$NFSD_MS
		((round && least_server < SERVER_MS)) || least_server=$SERVER_MS
		((least_nfsd > factor * nfsd || least_server > factor * server)) || break
	done
	if server_is_ours && ((READ_SIZE == 1048576)); then
		assert_number "the send queue's stalls" \
			"$(on_server status_sum send_queue_stalls conn role=server)" -gt 0
	fi
	# The server's total shows work that has only moved out of nfsd.
	figure "the server's cost at depth 64, % of depth 1" $((100 * least_server / server))
	figure "nfsd's cost at depth 64, % of depth 1" $((100 * least_nfsd / nfsd)) $((100 * factor))
	assert_number "the server's cost" "$least_server" -le $((factor * server))
}

# A slow RPC

# start_slow_write VERSION: it waits for a frozen file system, beside busy READs.
start_slow_write() {
	mount_nfs "vers=$1,timeo=5,retrans=1"
	on_server host_fill 64K slow
	start_io reader "$MNT" --writes 0 --depth 2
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
	start_slow_write "$1"
	sleep "$(by_effort 2 15)"
	io_advances reader
	finish_slow_write
	assert_op WRITE total_ms -ge 1000
	figure "connects beside a slow RPC" "$(xprt_stat connects)" 1
}

# The client cannot tell a slow Call from a lost one.  The READs need not go on meanwhile: after
# any reconnect, NFSv4.1 waits for all its Calls before it binds the new connection.
slow_call_is_sent_again() {
	set_sysctl client rdma_slow_call_timeout 1
	mark_logs
	start_slow_write "$1"
	says_why client "has had no Reply"
	finish_slow_write
	assert_op WRITE transmissions -ge 2
}

# A stock server drops the copy of a Call that is still running.  Each resend waits twice as long.
resends_slow_down() {
	start_slow_write 4.0
	patiently in_flight_reaches 1
	mark_logs
	force_disconnect
	says_why client "has had no Reply"
	sleep 4
	io_advances reader
	finish_slow_write
	assert_op WRITE transmissions -ge 3
	figure "connects after a resend" "$(xprt_stat connects)" 6
}

serve ext4
on_server host_fill $((64 * READ_SIZE)) file
run_case "a client that vanishes amid 64 READs delays no other" vanishing_client
run_case "64 READs at once cost no more than one at a time" concurrent_reads_cost_no_more
for version in $(by_effort 3,nolock "3,nolock 4.2"); do
	run_case "a slow RPC of NFS ${version%,*} keeps its connection" \
		slow_rpc_keeps_connection "$version"
done
if client_is_ours; then
	run_case "an NFS 4.2 Call that is long unanswered is sent again" slow_call_is_sent_again 4.2
	run_case "a resent Call is sent again, ever more rarely" resends_slow_down
fi
finish
