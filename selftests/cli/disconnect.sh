#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "nfsrdma disconnect" ends one client's connections on every rail, and can keep it out.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

# ban CLIENT SECONDS: until this scope ends.
ban() {
	defer on_server sh -c "nfsrdma disconnect --lift $1 >/dev/null 2>&1; true"
	quietly on_server nfsrdma disconnect --for "$2" "$1"
}

# host_exits STATUS MESSAGE COMMAND...
host_exits() {
	local status=0 said

	said=$("${@:3}" 2>&1) || status=$?
	assert_eq "the status of '${*:3}', which said '$said'," "$status" "$1"
	assert_match "what it said" "$said" "$2"
}

# host_has_ended ID|ID...
host_has_ended() {
	! grep -Eq "^conn id=($1) " /proc/net/nfsrdma
}

ends_only_that_client() {
	local other own

	# With paths, the number of connections would vary.
	set_sysctl client rdma_multipath 0
	mount_afresh vers=3,nconnect=2
	quietly stat --file-system "$MNT"{,,,}
	# To the server, a mount over the second rail is another client.
	mount_nfs vers=3 "$MNT.other" "${SERVERS[1]}:$EXPORT"
	other=$(on_server status_field id conn "client=${CLIENTS[1]}")
	own=$(on_server status_field id conn "client=$NFSRDMA_CLIENT" | paste -sd '|')
	assert_eq "what it says" "$(on_server nfsrdma disconnect "$NFSRDMA_CLIENT")" \
		"Ended 2 connections of $NFSRDMA_CLIENT"
	wait_until 30 on_server host_has_ended "$own"
	assert_match "the ending" "$(on_server status_records closed reason=disconnected)" "id=($own) "
	assert_eq "the other client's connection" \
		"$(on_server status_field id conn "client=${CLIENTS[1]}")" "$other"
	quietly stat --file-system "$MNT"
}

keeps_it_out_on_every_rail() {
	mount_afresh vers=3
	start_bulk data
	paths_carry_data "${SERVERS[0]}" "${SERVERS[1]}"
	# By the address of its second rail.
	ban "${CLIENTS[1]}" 600
	wait_until 30 has_record xprt state=down reason=banned
	wait_until 30 has_record path "peer=${SERVERS[1]}" reason=banned
	assert_eq "who is kept out" "$(on_server status_field client ban)" "$NFSRDMA_CLIENT"
	assert_eq "its connections" "$(on_server status_records conn state=established)" ""
	assert_match "the client's status" "$(nfsrdma status)" "down .*keeps this client out"
	assert_match "the server's status" "$(on_server nfsrdma status)" \
		"$NFSRDMA_CLIENT is kept out for (9|10) min more; [1-9][0-9]* attempts? refused"

	assert_eq "what --lift says" "$(on_server nfsrdma disconnect --lift "$NFSRDMA_CLIENT")" \
		"$NFSRDMA_CLIENT may connect again"
	io_advances data
	stop_io data
}

ban_is_over() {
	on_server lacks_record ban
}

a_ban_ends_by_itself() {
	local began

	mount_afresh vers=3
	began=$(now_ms)
	ban "$NFSRDMA_CLIENT" 2
	quietly stat --file-system "$MNT"
	assert_number "the wait in ms" $(($(now_ms) - began)) -ge 2000
	wait_until 10 ban_is_over
}

mistakes_change_nothing() {
	local before

	mount_afresh vers=3
	second_rail_is_tested
	patiently holds_connections server 1
	before=$(on_server status_field id conn)
	on_server host_exits 3 "only root" setpriv --reuid 65534 nfsrdma disconnect "$NFSRDMA_CLIENT"
	on_server host_exits 1 "has no connection" nfsrdma disconnect 203.0.113.9
	on_server host_exits 1 "is not kept out" nfsrdma disconnect --lift "$NFSRDMA_CLIENT"
	# A ban holds in its own network namespace, and ends with that.
	quietly on_server unshare --net nfsrdma disconnect --for 600 "$NFSRDMA_CLIENT"
	ban_is_over
	on_server has_record conn "id=$before" state=established
}

need_rails 2
serve tmpfs
add_case "it ends that client's connections, and no other's" ends_only_that_client
add_case "a ban holds on every rail until it is lifted, and no I/O is lost" keeps_it_out_on_every_rail
add_case "a ban ends by itself" a_ban_ends_by_itself
add_case "mistakes change nothing" mistakes_change_nothing
run_cases
