#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "nfsrdma status" and "nfsrdma metrics" say how each mount and each client host is.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"

# mount_field JQ_FILTER: of $MNT.
mount_field() {
	nfsrdma status --json "$MNT" | jq -r ".mounts[0] | $1"
}

mount_is() {
	[[ $(nfsrdma status "$MNT") == *"$MNT from $NFSRDMA_SERVER:$EXPORT: $1"* ]]
}

# reaches KEY VALUE RECORD...: suits wait_until.
reaches() {
	has_record "${@:3}" && (($(status_sum "$1" "${@:3}") >= $2))
}

# The names and labels, without the values.
mount_series() {
	nfsrdma metrics | sed -n '/^nfsrdma_mount_trouble/d; s/^\(nfsrdma_mount_.*}\) .*/\1/p'
}

ask_the_server() {
	start_job waiter stat --file-system "$MNT"
}

# host_firewall on|off: the link stays up, and RDMA's packets are lost.
host_firewall() {
	need_soft_device
	tc qdisc replace dev "$NFSRDMA_NETDEV" root handle 1: netem limit 1000000 \
		loss "$([[ $1 == on ]] && echo 100 || echo 0)%"
}

an_outage_shows() {
	local labels="{mountpoint=\"$MNT\",server=\"$NFSRDMA_SERVER\"}" series began since metrics

	set_sysctl client rdma_peer_timeout 2
	set_sysctl client rdma_connect_timeout 2
	mount_nfs vers=3,hard
	assert_match "the status" "$(nfsrdma status)" \
		"^Mounts"$'\n'"  $MNT from $NFSRDMA_SERVER:$EXPORT: up for [0-9]+ s, 1 connection, 0 reconnects"
	series=$(mount_series)

	defer host_mend_link
	defer host_firewall off
	began=$EPOCHSECONDS
	host_firewall on
	ask_the_server
	wait_until 60 has_record xprt state=down
	assert_match "the status" "$(nfsrdma status)" \
		": down for [0-9]+ s, 0 connections.* 1 request waiting, the oldest for [0-9]+ s"$'\n'" +since .*: .*\(no_"
	since=$(mount_field .since)
	assert_number "the outage's start" "$since" -ge "$began"
	assert_number "the oldest request" "$(mount_field .oldest_request)" -ge 2

	metrics=$(nfsrdma metrics)
	assert_match "the metrics" "$metrics" $'\nnfsrdma_connections 0\n'
	[[ $metrics == *"nfsrdma_mount_up$labels 0"* ]] || fail "the mount is not down in: $metrics"
	[[ $metrics != *nfsrdma_connection_* ]] || fail "an attempt has series: $metrics"
	assert_eq "the mount's series" "$(mount_series)" "$series"
	assert_eq "the outage's start, later" "$(mount_field .since)" "$since"

	host_firewall off
	job_succeeds waiter
	assert_eq "the mount" "$(mount_field '[.state, .reconnects, .requests] | join(" ")')" "up 1 0"
	assert_eq "the mount's series" "$(mount_series)" "$series"
}

a_frozen_export_shows_on_both_ends() {
	mount_nfs vers=3
	freeze "$EXPORT"
	start_job writer touch "$MNT/file"
	wait_until 30 reaches oldest_request 10 xprt
	assert_match "the status" "$(nfsrdma status)" \
		": degraded for .*connected, but nfsd has answered nothing for 1[0-9] s \(no_reply\)"
	assert_match "the server's status" "$(on_server nfsrdma status)" \
		"IN NFSD +QUEUED"$'\n'" +$NFSRDMA_CLIENT +1 .* 1 \([0-9]+ s\) +0"$'\n'
	thaw "$EXPORT"
	job_succeeds writer
	mount_is up
	assert_eq "the Calls that nfsd has" "$(on_server status_field running client)" 0
}

# Neither end may forget the wait when its request or its connection goes.
waits_outlast_their_requests() {
	mount_nfs vers=3
	freeze "$EXPORT"
	assert_exits 137 timeout -s KILL 2 touch "$MNT/file"
	assert_eq "the requests" "$(status_field requests xprt)" 0
	assert_number "the time without a Reply" "$(status_field unanswered xprt)" -ge 1
	quietly on_server nfsrdma disconnect "$NFSRDMA_CLIENT"
	wait_until 30 on_server has_record client connections=0 running=1
	thaw "$EXPORT"
	wait_until 30 no_client_is_left
	quietly stat --file-system "$MNT"
	assert_eq "the time without a Reply, after one" "$(status_field unanswered xprt)" 0
}

a_client_host_has_one_line() {
	local before json

	mount_nfs vers=3,nconnect=3
	quietly stat --file-system "$MNT"{,,,,,}
	json=$(on_server nfsrdma status --json "${NFSRDMA_CLIENT%.*}.0/24")
	assert_eq "the clients" "$(jq -c '[.clients[] | .client, .connections]' <<<"$json")" \
		"[\"$NFSRDMA_CLIENT\",3]"
	before=$(on_server status_field calls client)
	assert_eq "its RPCs" "$before" "$(on_server status_sum calls conn role=server)"
	assert_match "the status for another host" "$(on_server nfsrdma status 203.0.113.9)" ": 0 clients"
	assert_eq "the lines of top" \
		"$(on_server nfsrdma top --json -c 1 -i 0.01 | jq -c '[.rates[] | .host, .connections]')" \
		"[\"$NFSRDMA_CLIENT\",3]"

	# The sums outlive a connection.
	echo "$NFSRDMA_SERVER" >"$(find /sys/kernel/sunrpc -path '*-rdma/dstaddr' -print -quit)"
	wait_until 30 on_server has_record client connections=2
	assert_eq "its RPCs, afterwards" "$(on_server status_field calls client)" "$before"
}

a_mount_over_tcp_shows() {
	mount_nfs vers=3,proto=tcp
	mount_is "over tcp, not RDMA"
	assert_match "the metrics" "$(nfsrdma metrics)" "mount_info\{mountpoint=\"$MNT\".*proto=\"tcp\"\} 1"
}

# shellcheck disable=SC2016
another_build_shows() {
	local version

	modprobe xprtrdma
	version=$(nfsrdma --version)
	assert_match "the status" "$(nfsrdma status)" \
		"Modules: ${version#* } loaded, ${version#* } installed($|"$'\n)'
	echo 0123 >"$TMP/srcversion"
	assert_match "the status" "$(unshare --mount sh -c \
		'mount --bind "$0" /sys/module/xprtrdma/srcversion && nfsrdma status' "$TMP/srcversion")" \
		"installed; 'nfsrdma switch'"
}

no_client_is_left() {
	on_server lacks_record client
}

no_transport_is_left() {
	lacks_record xprt && no_client_is_left
}

afresh() {
	wait_until 30 no_transport_is_left
	"$@"
}

two_hosts || skip "needs a server apart from the client"
serve ext4
set_sysctl client rdma_multipath 0
add_case "a busy mount whose link is cut is down, since when and why" afresh an_outage_shows
add_case "a frozen export shows on both ends" afresh a_frozen_export_shows_on_both_ends
add_case "a wait still shows when its request is cut short" afresh waits_outlast_their_requests
add_case "a client host has one line, whatever its connections" afresh a_client_host_has_one_line
add_case "a mount over TCP shows" a_mount_over_tcp_shows
add_case "the loaded and the installed build show" another_build_shows
run_cases
