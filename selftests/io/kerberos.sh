#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# sec=krb5, krb5i and krb5p, against an MIT KDC that this test runs on the server.
# The last two sign or seal whole messages, so nfsd does not splice their READs
# and their data travels in position-zero and Reply chunks.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"
# shellcheck source=selftests/lib/realm.sh
source "$HERE/lib/realm.sh"

host_count_refusals() {
	awk '$1 == "rpc" { print $5 }' /proc/net/rpc/nfsd
}

host_refused_more_than() {
	(($(host_count_refusals) > $1))
}

host_forget_contexts() {
	local before

	before=$(host_count_refusals)
	echo 1 >/proc/net/rpc/auth.rpcsec.context/flush
	wait_until 20 host_refused_more_than "$before"
}

# The server forgets its contexts, so a READ is refused and then opens a new one.
reads_open_a_context() {
	start_load reads --depth 4 --writes 0 --max 32K
	for _ in $(by_effort 1 "1 2 3"); do
		on_server host_forget_contexts
	done
	stop_loads
}

host_signal_gssproxy() {
	kill -s "$1" "$(pidof gssproxy)"
}

slow_context_fails_no_read() {
	start_load reads --depth 4 --writes 0 --max 32K
	defer on_server host_signal_gssproxy CONT
	on_server host_signal_gssproxy STOP
	on_server host_forget_contexts
	# Longer than both tries would last with rpc.svcgssd, and than the first does here.
	sleep 12
	on_server host_signal_gssproxy CONT
	stop_loads
	RESENT=READ
}

secure_traffic() {
	local flavour=${CASE##*sec=}

	flavour=${flavour%%,*}
	assert_match "the mount's options" "$(mountstats)" "sec=${flavour}[,[:space:]]"
	checked_sweep sweep --io direct --step "$(by_effort 31 5)" --max "$(by_effort 64K 1M)"
	if [[ $flavour == krb5 ]]; then
		assert_used read_chunks write_chunks
	else
		assert_used long_calls reply_chunks
		assert_eq "the count of write_chunks" "$(xprt_stat write_chunks)" 0
	fi
	if full_effort; then
		checked_sweep short --io short --step 31 --max 64K
		checked_queue queue --count 400
	fi
	reads_open_a_context
}

# start_frozen_write MIB: that many WRITEs of 1 MiB, which wait until thaw_and_check.
start_frozen_write() {
	quietly iocheck fill --size "$1M" "$TMP/data"
	: >"$CLIENT_DIR/slow"
	exec 9<>"$CLIENT_DIR/slow"
	freeze "$EXPORT-ext4"
	dd if="$TMP/data" bs="$1M" oflag=direct status=none >&9 &
	WRITER=$!
	exec 9>&-
}

thaw_and_check() {
	thaw "$EXPORT-ext4"
	wait "$WRITER"
	pipe_to_server cmp - "$SERVER_DIR/slow" <"$TMP/data"
}

has_counted() {
	(($(xprt_stat "$1") >= $2))
}

stuck_writes_stop_no_other_call() {
	start_frozen_write 3
	wait_until 30 has_counted read_chunks 3
	timeout 30 stat --file-system "$CLIENT_DIR" >/dev/null
	thaw_and_check
}

# nfsd accepts a Call only within 128 sequence numbers of the newest that it has seen.
waiting_calls_are_not_overtaken() {
	start_load small --depth 8 --writes 0 --max 512
	dd if=/dev/zero of="$CLIENT_DIR/large" bs="$(by_speed 8M 32M)" count=1 oflag=direct \
		status=none
	stop_loads
	assert_number "the count of waits" "$(on_server status_sum budget_stalls conn role=server)" \
		-gt 0
}

# After a timeout, sunrpc signs the Call again, but the Reply answers the first signature.
# After a major timeout it also drops the context, and then a second Call is right.
late_reply_is_accepted() {
	trace_events client sunrpc/xprt_timer
	start_frozen_write 1
	wait_until 30 has_events client xprt_timer: 2
	thaw_and_check
	RESENT=WRITE
	assert_eq "the count of read_chunks" "$(xprt_stat read_chunks)" 1
}

verify_sends_long_calls() {
	local report

	report=$(nfsrdma verify --seconds 1 --timeout 60 -o "vers=$VERSION,sec=krb5i" \
		"$NFSRDMA_SERVER:$EXPORT-$FILE_SYSTEM") || fail "$report"
	assert_match "the report" "$report" \
		"ok +long_call +[0-9]+ WRITEs.*Not tested: read_chunk, write_chunk\."
}

start_realm
add_across "Kerberos" secure_traffic \
	tmpfs/{3/default/sec=krb5,4.2/1024/sec=krb5i,4.1/default/sec=krb5p} \
	full: tmpfs/3/1024/sec=krb5{,p} ext4/4.2/default/sec=krb5{,i}
if client_is_ours; then
	add_across "a Reply after a timeout is accepted" late_reply_is_accepted \
		ext4/3/default/sec=krb5,noacl,timeo=10,retrans=100
fi
if client_is_ours && server_is_ours; then
	add_step set_sysctl server svc_rdma.max_bulk_kb 1024
	add_across "WRITEs that wait for storage stop no other Call" \
		stuck_writes_stop_no_other_call ext4/3/default/sec=krb5,noacl
	add_across "Calls that wait for their chunks are not overtaken" \
		waiting_calls_are_not_overtaken tmpfs/3/default/sec=krb5,noacl
fi
if full_effort && client_is_ours; then
	add_across "nfsrdma verify knows what wrapping does to chunks" verify_sends_long_calls \
		tmpfs/3/default/sec=krb5i
fi
if full_effort; then
	add_across "a context that is slow to come fails no READ" slow_context_fails_no_read \
		tmpfs/3/default/sec=krb5p
fi
run_cases
