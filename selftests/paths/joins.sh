#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Nobody joins a group without its secret, and a client sends nothing to a host that lacks it.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

# The numbers of include/nfsrdma/reason.h, which are part of the protocol.
UNKNOWN_GROUP=40 WRONG_PROOF=41 REPLAYED_JOIN=42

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
	local group

	group=$(joincheck found "$NFSRDMA_SERVER")
	admits "${SERVERS[1]}" "$group" 3
	admits "$NFSRDMA_SERVER" "$group" 2
	assert_fails test "$(joincheck found "$NFSRDMA_SERVER")" = "$group"
}

wrong_proofs() {
	local group

	group=$(joincheck found "$NFSRDMA_SERVER")
	refuses "$WRONG_PROOF" "was wrong" "${SERVERS[1]}" "$(flip "$group" 47)" 2
	refuses "$WRONG_PROOF" "was wrong" "${SERVERS[1]}" "$group" 2 "$NFSRDMA_SERVER"
	refuses "$UNKNOWN_GROUP" "does not exist" "${SERVERS[1]}" "$(flip "$group" 0)" 2
	admits "${SERVERS[1]}" "$group" 2
}

replayed_proofs() {
	local group

	group=$(joincheck found "$NFSRDMA_SERVER")
	refuses "$REPLAYED_JOIN" "is a copy" "${SERVERS[1]}" "$group" 1
	admits "${SERVERS[1]}" "$group" 100
	refuses "$REPLAYED_JOIN" "is a copy" "${SERVERS[1]}" "$group" 100
	refuses "$REPLAYED_JOIN" "out of date" "${SERVERS[1]}" "$group" 36
	admits "${SERVERS[1]}" "$group" 37
}

proof_from_before_a_restart() {
	local group

	group=$(joincheck found "$NFSRDMA_SERVER")
	restart_nfsd
	refuses "$UNKNOWN_GROUP" "does not exist" "${SERVERS[1]}" "$group" 2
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
add_case "a proof from before a restart is refused and logged" proof_from_before_a_restart
add_case "a host with no proof gets no Call" impostor_gets_nothing plain other_server
add_case "a host with a wrong proof gets no Call" impostor_gets_nothing admit wrong_proof
run_cases
