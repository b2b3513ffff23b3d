#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# nfsd knows a trunk by its first address.  That outlasts a dead first rail and a restart of nfsd,
# but not the operator's disconnect, nor a change of that address.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

NEW_ADDRESS=192.0.2.77

# nfsd_sees ADDRESS: as the client of the mount's main connection; suits wait_until.
nfsd_sees() {
	local source

	source=$(status_field local conn use=main state=established 2>/dev/null) &&
		on_server has_record conn "peer=$source" "client=$1"
}

server_answers() {
	stat --file-system "$MNT" >/dev/null
}

mount_on_the_second_rail() {
	mount_afresh vers=3,nolock
	second_rail_is_tested
	break_rail 0 both:drop
	server_answers
}

# fenced_by ADDRESS
fenced_by() {
	mount_on_the_second_rail
	quietly on_server nfsrdma disconnect "$1"
	on_server write_to "$EXPORT/later" secret
	start_job reader cat "$MNT/later"
	patiently has_record path "peer=${SERVERS[1]}" reason=unknown_group
	assert_job_runs reader
	mend_rail 0 both:drop
	job_succeeds reader
}

outlives_nfsd() {
	mount_on_the_second_rail
	restart_nfsd
	start_job statfs stat --file-system "$MNT"
	job_succeeds statfs
	nfsd_sees "$NFSRDMA_CLIENT"
}

renumber() {
	[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
	renumber_rail client 0 "$NEW_ADDRESS"
}

is_refused() {
	! server_answers 2>/dev/null
}

# judged_by_its_new_address INTERFACES: with one rail, or while the second carries the mount.
judged_by_its_new_address() {
	set_sysctl client rdma_interfaces "$1"
	mount_afresh vers=3,nolock
	renumber
	patiently is_refused
	patiently nfsd_sees "$NEW_ADDRESS"
	defer on_server exportfs -u "$NEW_ADDRESS:$EXPORT"
	on_server exportfs -o rw,no_root_squash,no_subtree_check "$NEW_ADDRESS:$EXPORT"
	server_answers
}

# The new trunk would not know the copy of a Call that nfsd still runs.
renumbering_runs_no_call_twice() {
	defer on_server exportfs -u "$NEW_ADDRESS:$EXPORT"
	on_server exportfs -o rw,no_root_squash,no_subtree_check "$NEW_ADDRESS:$EXPORT"
	mount_on_the_second_rail
	defer kill_job mkdir
	freeze "$EXPORT"
	host_start_job mkdir mkdir "$MNT/once"
	patiently on_server has_record client running=1
	renumber
	mend_rail 0 both:drop
	patiently rail_is 0 up
	thaw "$EXPORT"
	job_succeeds mkdir
	patiently server_answers_as "$NEW_ADDRESS"
}

server_answers_as() {
	server_answers && nfsd_sees "$1"
}

# In a shared subnet, routing sends the first path through the second port, from that one's address.
another_port_stands_in() {
	[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
	mount_afresh vers=3,nolock
	defer ip address delete 192.0.2.12/24 dev "${NETDEVS[1]}"
	ip address add 192.0.2.12/24 dev "${NETDEVS[1]}"
	defer on_server ip address delete "$NFSRDMA_SERVER/32" dev "${NETDEVS[1]}"
	on_server ip address add "$NFSRDMA_SERVER/32" dev "${NETDEVS[1]}"
	defer on_server ip route delete 192.0.2.12 dev "${NETDEVS[1]}"
	on_server ip route add 192.0.2.12 dev "${NETDEVS[1]}"
	defer nfsrdma path load --config /dev/null
	nfsrdma path del --temporary "$NFSRDMA_SERVER" "${SERVERS[1]}"
	break_rail 0 client:port
	force_disconnect
	server_answers
	assert_match "the connection's source" "$(status_field local conn use=main)" ^192.0.2.12:
	nfsd_sees "$NFSRDMA_CLIENT"
}

# sunrpc closes a transport after five idle minutes, and the server would then forget the trunk.
idle_mount_keeps_a_connection() {
	mount_on_the_second_rail
	trace_events server nfsrdma/nfsrdma_server_dispatch
	sleep 340
	assert_number "the Calls that keep nfsd from ageing it" "$(count_events server dispatch:)" -ge 2
	has_record conn use=main state=established
	assert_eq "the reconnects" "$(status_field reconnects xprt)" 0
	server_answers
}

need_rails 2
admit_only_the_client
serve subfolder "$EXPORT" async
add_case "a disconnected client cannot return over its second rail" fenced_by "$NFSRDMA_CLIENT"
add_case "the same holds for a disconnect of its second address" fenced_by "${CLIENTS[1]}"
add_case "a trunk outlives a restart of nfsd" outlives_nfsd
add_case "a client with one rail is judged by its new address" judged_by_its_new_address \
	"${NETDEVS[0]}"
add_case "a client with two rails is judged by its new address" judged_by_its_new_address ""
add_case "a new address makes no Call run twice" renumbering_runs_no_call_twice
add_case "another port of the subnet stands in for the first" another_port_stands_in
if full_effort; then
	add_case "an idle mount without its first rail keeps a connection" \
		idle_mount_keeps_a_connection
fi
run_cases
