#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The tools that administrators already use work on our mounts.  mountstats.sh
# covers mountstats(8).

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "$0")/lib/traffic.sh"

WRITES=5
EXPORTER_PORT=19100

write_file() {
	dd if=/dev/zero of="$MNT/file" bs=64k count="$WRITES" oflag=direct status=none
}

nfsiostat_works() {
	local number='[0-9]+\.[0-9]+'

	assert_match "the report of nfsiostat" "$(nfsiostat "$MNT" | tr -s ' \n' ' ')" \
		"mounted on $MNT:.* write: ops/s[^0-9]* $number $number 64\.[0-9]+ 0 "
}

nfsstat_works() {
	assert_match "the mount's flags" "$(nfsstat --mounts)" "proto=rdma,port=$PORT"
	assert_match "the client's counts" "$(nfsstat --client --list -3)" "write: +[1-9]"
	assert_match "the server's counts" "$(on_server nfsstat --server --list -3)" "write: +[1-9]"
}

rdma_resource_works() {
	local owner='comm \[(nfsrdma_core|rpcrdma)\]' line

	line=$(rdma resource show cm_id | grep -F "dst-addr $NFSRDMA_SERVER:$PORT")
	assert_match "the connection" "$line" "(lqpn [0-9]+) qp-type RC state CONNECT .*$owner"
	assert_match "the queue pairs" "$(rdma resource show qp)" \
		"${BASH_REMATCH[1]} (rqpn [0-9]+ )?type RC state RTS"
}

trace_cmd_works() {
	local id report

	id=$(status_field id conn role=client state=established)
	defer trace-cmd reset
	trace-cmd start -e nfsrdma
	write_file
	trace-cmd stop
	if full_effort; then
		quietly trace-cmd extract -o "$TMP/trace.dat"
		report=$(trace-cmd report -i "$TMP/trace.dat")
	else
		report=$(trace-cmd show)
	fi
	assert_eq "the count of traced WRITEs" \
		"$(grep -c "nfsrdma_send: *conn=$id xid=0x.* read_chunks=1" <<<"$report")" "$WRITES"
	assert_match "the trace" "$report" "nfsrdma_recv_completion: *conn=$id status=SUCCESS"
	assert_fails grep -F "FAILED TO PARSE" <<<"$report"
}

# events_of_last_write END REGEX: the events with the XID of the last match, then that XID.
events_of_last_write() {
	local trace xid

	trace=$("on_$1" cat "$TRACE_INSTANCES/nfsrdma-$1/trace")
	xid=$(grep -E "$2" <<<"$trace" | tail -n 1 | grep -o "xid=0x[0-9a-f]*")
	grep -oP "nfsrdma_$1_\K\w+(?=: .*$xid)" <<<"$trace" | xargs
	echo "$xid"
}

one_rpc_can_be_followed() {
	local client server

	trace_events client nfsrdma
	trace_events server nfsrdma
	write_file
	mapfile -t client < <(events_of_last_write client "client_call: .*call=payload")
	mapfile -t server < <(events_of_last_write server server_read:)
	assert_eq "the client's events" "${client[0]}" "call reply state done"
	assert_eq "the server's events" "${server[0]}" \
		"state call state state read state read_done state state dispatch state reply state"
	assert_eq "the server's XID" "${server[1]}" "${client[1]}"
}

promtool_accepts_metrics() {
	nfsrdma metrics >"$TMP/metrics"
	grep -q '^nfsrdma_connection_calls_total{.*} [1-9]' "$TMP/metrics"
	promtool check metrics <"$TMP/metrics"
}

alert_rules_pass() {
	local name

	(cd "$HERE" && quietly promtool test rules ./*alerts_test.yml)
	nfsrdma metrics --brief --expect-paths 2 >"$TMP/metrics"
	on_server nfsrdma metrics --brief >>"$TMP/metrics"
	grep -o 'nfsrdma_[a-z_]*' "$HERE/nfsrdma-alerts.yml" | sort -u >"$TMP/names"
	for name in $(<"$TMP/names"); do
		grep -q "^${name}[{ ]" "$TMP/metrics" || fail "the rules use $name, which is no metric"
	done
}

# What the timer's service runs.
write_textfile() {
	local command

	command=$(sed -n 's/^ExecStart=//p' "$HERE/nfsrdma-metrics.service")
	TEXTFILE_DIR=$TMP sh -c "$command"
}

scrape() {
	{ exec 3<>"/dev/tcp/127.0.0.1/$EXPORTER_PORT"; } 2>/dev/null || return
	printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
	PAGE=$(cat <&3)
}

node_exporter_works() {
	local collectors=(filesystem nfs textfile) name

	if client_is_ours; then write_textfile; fi
	prometheus-node-exporter --web.listen-address="127.0.0.1:$EXPORTER_PORT" \
		--collector.disable-defaults "${collectors[@]/#/--collector.}" --collector.mountstats \
		--collector.filesystem.mount-points-exclude='^$' \
		--collector.textfile.directory="$TMP" 2>"$TMP/log" &
	defer kill $!
	wait_until 120 scrape
	for name in "${collectors[@]}"; do
		assert_match "the page" "$PAGE" "collector_success\{collector=\"$name\"\} 1"
	done
	assert_match "the page" "$PAGE" "node_filesystem_size_bytes\{[^}]*mountpoint=\"$MNT\""
	assert_match "the page" "$PAGE" 'node_nfs_requests_total\{method="Write",proto="3"\} [1-9]'
	if client_is_ours; then
		assert_match "the page" "$PAGE" "nfsrdma_mount_up\{mountpoint=\"$MNT\"[^}]*\} 1"
	fi
	# Releases that know only tcp and udp refuse the line of stock too.
	if [[ $PAGE == *'collector_success{collector="mountstats"} 0'* ]]; then
		assert_match "why the mountstats collector failed" "$(<"$TMP/log")" \
			'invalid NFS protocol \\"rdma\\"'
		note "this node_exporter's optional mountstats collector does not know RDMA"
	fi
}

serve tmpfs
mount_nfs vers=3
write_file
add_case "nfsiostat" nfsiostat_works
add_case "nfsstat" nfsstat_works
add_case "rdma resource" rdma_resource_works
if client_is_ours; then
	add_case "trace-cmd" trace_cmd_works
	add_case "promtool accepts nfsrdma metrics" promtool_accepts_metrics
fi
if client_is_ours && server_is_ours; then
	add_case "promtool tests the alert rules" alert_rules_pass
	add_case "trace events follow one RPC through both ends" one_rpc_can_be_followed
fi
add_case "prometheus-node-exporter" node_exporter_works
run_cases
