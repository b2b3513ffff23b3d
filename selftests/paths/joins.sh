#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Nobody joins a trunk without its secret, and a client sends nothing to a host that lacks it.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

# The numbers of include/uapi/nfsrdma/reasons.h, which are part of the protocol.
UNKNOWN_TRUNK=40 WRONG_PROOF=41 REPLAYED_JOIN=42 BANNED=45 JOIN_FORBIDDEN=46 UNRESERVED_PORT=47
FORGED_ADDRESS=48

admits() {
	assert_eq "the answer" "$(joincheck join "$@")" admitted
}

# refuses REASON LOG_REGEX JOINCHECK_ARGUMENT...
refuses() {
	mark_logs
	assert_eq "the answer" "$(joincheck join "${@:3}")" "refused $1"
	on_server patiently logged "cannot take a connection from ${CLIENTS[1]}:[0-9]+: .*$2"
}

# flip TEXT INDEX: with that hex digit changed.
flip() {
	printf '%s%x%s' "${1::$2}" $((0x${1:$2:1} ^ 1)) "${1:$2+1}"
}

right_proof() {
	local trunk another

	trunk=$(joincheck create "$NFSRDMA_SERVER")
	admits "${SERVERS[1]}" "$trunk" 3
	admits "$NFSRDMA_SERVER" "$trunk" 2
	another=$(joincheck create "$NFSRDMA_SERVER")
	assert_fails test "$another" = "$trunk"
}

wrong_proofs() {
	local trunk

	trunk=$(joincheck create "$NFSRDMA_SERVER")
	refuses "$WRONG_PROOF" "was wrong" "${SERVERS[1]}" "$(flip "$trunk" 47)" 2
	refuses "$WRONG_PROOF" "was wrong" "${SERVERS[1]}" "$trunk" 2 "$NFSRDMA_SERVER"
	refuses "$UNKNOWN_TRUNK" "does not exist" "${SERVERS[1]}" "$(flip "$trunk" 0)" 2
	admits "${SERVERS[1]}" "$trunk" 2
}

replayed_proofs() {
	local trunk

	trunk=$(joincheck create "$NFSRDMA_SERVER")
	refuses "$REPLAYED_JOIN" "is a copy" "${SERVERS[1]}" "$trunk" 1
	admits "${SERVERS[1]}" "$trunk" 100
	refuses "$REPLAYED_JOIN" "is a copy" "${SERVERS[1]}" "$trunk" 100
	refuses "$REPLAYED_JOIN" "out of date" "${SERVERS[1]}" "$trunk" 36
	admits "${SERVERS[1]}" "$trunk" 37
}

proof_from_before_a_reboot() {
	local trunk

	trunk=$(joincheck create "$NFSRDMA_SERVER")
	restart_nfsd
	admits "${SERVERS[1]}" "$trunk" 2
	stop_nfsd
	on_server host_unload_modules
	resume_nfsd
	refuses "$UNKNOWN_TRUNK" "does not exist" "${SERVERS[1]}" "$trunk" 3
}

trunk_is_idle() {
	on_server lacks_record conn
}

idle_trunk_expires() {
	local trunk

	trunk=$(joincheck create "$NFSRDMA_SERVER")
	admits "${SERVERS[1]}" "$trunk" 2
	patiently trunk_is_idle
	set_sysctl server svc_rdma.trunk_timeout 1
	sleep 1
	refuses "$UNKNOWN_TRUNK" "does not exist" "${SERVERS[1]}" "$trunk" 3
}

# The command finds no connection to end, and says so.
disconnect_ends_an_idle_trunk() {
	local trunk address

	for address in "${CLIENTS[@]::2}"; do
		trunk=$(joincheck create "$NFSRDMA_SERVER")
		admits "${SERVERS[1]}" "$trunk" 2
		patiently trunk_is_idle
		on_server assert_fails nfsrdma disconnect "$address" 2>/dev/null
		refuses "$UNKNOWN_TRUNK" "does not exist" "${SERVERS[1]}" "$trunk" 3
	done
}

ban_on_its_own_address() {
	local trunk

	trunk=$(joincheck create "$NFSRDMA_SERVER")
	quietly on_server nfsrdma disconnect --for 600 "${CLIENTS[1]}"
	defer quietly on_server nfsrdma disconnect --lift "${CLIENTS[1]}"
	assert_eq "the answer" "$(joincheck join "${SERVERS[1]}" "$trunk" 2)" "refused $BANNED"
	admits "$NFSRDMA_SERVER" "$trunk" 3
}

needs_the_first_kind_of_port() {
	local trunk

	trunk=$(JOINCHECK_FROM=$NFSRDMA_CLIENT:600 joincheck create "$NFSRDMA_SERVER")
	refuses "$UNRESERVED_PORT" "reserved port" "${SERVERS[1]}" "$trunk" 2
	JOINCHECK_FROM=${CLIENTS[1]}:601 admits "${SERVERS[1]}" "$trunk" 3
}

obeys_the_servers_settings() {
	local trunk

	trunk=$(joincheck create "$NFSRDMA_SERVER")
	(
		begin_scope
		set_sysctl server svc_rdma.multipath 0
		refuses "$JOIN_FORBIDDEN" "svc_rdma.multipath" "${SERVERS[1]}" "$trunk" 2
	)
	set_sysctl server svc_rdma.interfaces ib0
	refuses "$JOIN_FORBIDDEN" "svc_rdma.interfaces" "${SERVERS[1]}" "$trunk" 3
	admits "$NFSRDMA_SERVER" "$trunk" 4
}

# It has sent only a NULL Call.  discovery.sh shows that a client with a mount is offered them.
stranger_learns_no_rails() {
	assert_eq "the offer" "$(joincheck rails "$NFSRDMA_SERVER")" "addresses=0"
}

# claim ADDRESS: prints the reason for which the server refuses a request that names it, or 0.
claim() {
	modprobe false_request "server=$NFSRDMA_SERVER" "claims=$1"
	cat /sys/module/false_request/parameters/reason
	rmmod false_request
}

false_address_is_refused() {
	mark_logs
	assert_eq "the reason to refuse its own address" "$(claim "$NFSRDMA_CLIENT")" 0
	assert_eq "the reason to refuse another" "$(claim 192.0.2.77)" "$FORGED_ADDRESS"
	on_server logged "GID ::ffff:$NFSRDMA_CLIENT claims to be from 192.0.2.77"
}

has_said() {
	[[ $(job_output "$1") == *"$2"* ]]
}

# impostor_gets_nothing plain|admit REASON: it runs on this host, where the port is free.
impostor_gets_nothing() {
	start_job impostor joincheck pose "${CLIENTS[1]}" "$1"
	patiently has_said impostor listening
	mount_afresh vers=3,nolock
	mark_logs
	add_path "$NFSRDMA_SERVER" "${CLIENTS[1]}"
	patiently has_record path "peer=${CLIENTS[1]}" state=down "reason=$2"
	patiently has_said impostor calls=0
	assert_fails has_said impostor calls=1
	patiently logged "cannot make a connection to ${CLIENTS[1]}:$PORT: .*(proof|did not show)"
}

need_rails 2
serve tmpfs
add_case "the right proof joins, on any rail and in any order" right_proof
add_case "a wrong proof is refused and logged" wrong_proofs
add_case "a replayed or an old proof is refused and logged" replayed_proofs
add_case "a proof outlives a restart of nfsd, but not a reboot" proof_from_before_a_reboot
add_case "an idle trunk ends after its timeout" idle_trunk_expires
add_case "a disconnect of either address ends an idle trunk" disconnect_ends_an_idle_trunk
add_case "a join obeys a ban on its own address" ban_on_its_own_address
add_case "a join needs a reserved port if the first connection had one" needs_the_first_kind_of_port
add_case "a join obeys the server's multipath and interfaces" obeys_the_servers_settings
add_case "a host that no export has admitted learns no rails" stranger_learns_no_rails
if [[ $NFSRDMA_PROVIDER != siw ]]; then
	add_case "a request that names another's address is refused" false_address_is_refused
fi
add_case "a host with no proof gets no Call" impostor_gets_nothing plain other_server
add_case "a host with a wrong proof gets no Call" impostor_gets_nothing admit wrong_proof
run_cases
