#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Rails that are drained, renumbered or found dead, and what works while the first one is down.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"
# shellcheck source=selftests/lib/helper.sh
source "$HERE/lib/helper.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"

mount_is() {
	[[ $(nfsrdma status) == *"from $NFSRDMA_SERVER:$EXPORT: $1"* ]]
}

# is_drained RAIL busy|idle
is_drained() {
	local since

	mount_afresh vers=4.2
	second_rail_is_tested
	if [[ $2 == busy ]]; then
		start_bulk load
		paths_carry_data "${SERVERS[@]::2}"
	fi
	mark_logs
	since=$(epoch_ms)
	set_sysctl server svc_rdma.interfaces "!${NETDEVS[$1]}"
	patiently rail_is "$1" off
	figure "rail $1 is drained after, ms" $(($(epoch_ms) - since)) "$(by_effort 7000 5000)"
	rail_is_unused "$1"

	# The cable is out for longer than the server's news takes.
	break_rail "$1" server:port
	sleep 4
	mount_is up
	mend_rail "$1" server:port
	quietly on_server host_sysctl svc_rdma.interfaces "*"
	if [[ $2 == busy ]]; then
		paths_carry_data "${SERVERS[@]::2}"
		figure "the longest pause, ms" "$(longest_stall load "$since")" 1000
		stop_io load
	fi
	patiently has_record conn use=main "peer=$NFSRDMA_SERVER:$PORT"
	assert_steady
	assert_eq "the failures of paths" "$(status_sum failures path)" 0
}

# is_renumbered END ADDRESS
is_renumbered() {
	local since

	[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
	mount_afresh vers=3,nolock
	start_bulk load
	paths_carry_data "${SERVERS[1]}"
	since=$(epoch_ms)
	renumber_rail "$1" 1 "$2"
	patiently has_record path "$([[ $1 == client ]] && echo local || echo peer)=$2" state=up
	patiently mount_is "up"
	figure "the mount is up again after, ms" $(($(epoch_ms) - since)) 60000
	stop_io load
	patiently has_paths "${#SERVERS[@]}"
}

has_paths() {
	(($(count_records path) == $1))
}

idle_mount_notices() {
	local since

	mount_afresh vers=3,nolock
	second_rail_is_tested
	since=$(epoch_ms)
	break_rail 1 both:drop
	DOCTOR=(nfsrdma doctor --json --timeout 3)
	examine client
	diagnoses no_answer "the path to ${SERVERS[1]} from ${CLIENTS[1]} fails" "is up"
	full_effort || return 0
	patiently mount_is degraded
	figure "an idle mount is degraded after, ms" $(($(epoch_ms) - since)) 60000
}

lose_the_first_rail() {
	second_rail_is_tested
	break_rail 0 both:drop
	quietly stat --file-system "$MNT"
}

# Only two of the sixteen transports have had an RPC by then.
unused_transports_outlive_the_first_rail() {
	mount_afresh vers=3,nolock,nconnect=16
	patiently holds_connections client 16
	lose_the_first_rail
	start_job statfs stat --file-system "$MNT"{,}{,}{,}{,}{,}
	job_succeeds statfs
}

cure_after_a_reboot_works() {
	local cure

	mount_afresh vers=3,nolock
	lose_the_first_rail
	stop_nfsd
	on_server host_unload_modules
	resume_nfsd
	start_job statfs stat --file-system "$MNT"
	patiently has_record path "peer=${SERVERS[1]}" reason=unknown_group
	examine client
	diagnoses no_redundancy "${SERVERS[1]} from" "export to ${CLIENTS[1]} too"
	lacks "path del"
	assert_job_runs statfs
	defer nfsrdma path load --config /dev/null
	cure=${REPORT#*\'nfsrdma path add }
	# shellcheck disable=SC2086
	nfsrdma path add --temporary ${cure%%\'*}
	job_succeeds statfs
}

helper_mounts_beside_another() {
	mount_afresh vers=4.2
	lose_the_first_rail
	helper_mount vers=4.2,retry=0 "$MNT-second"
	runs_over rdma "$MNT-second"
}

doctor_warns_of_locks() {
	host_daemon rpc.statd
	mount_afresh vers=3
	second_rail_is_tested
	examine client
	finds note locks_need_first_rail "while that rail is down" vers=4.1
	lose_the_first_rail
	examine client
	diagnoses locks_need_first_rail "hang now" vers=4.1
}

# Only the mounted address comes back, as when the server's partner takes it over.
mounted_address_is_found_at_once() {
	local since

	set_sysctl server svc_rdma.multipath 0
	set_peer_timeouts 2
	defer nfsrdma path load --config /dev/null
	nfsrdma path load --config <(seq -f "add $NFSRDMA_SERVER 192.0.2.%g" 101 107)
	mount_afresh vers=3,nolock
	start_io load "$MNT" --depth 1 --max 4K --writes 0
	break_rail 0 both:drop
	patiently rail_is 0 down
	sleep 6
	mend_rail 0 both:drop
	since=$(epoch_ms)
	figure "I/O resumes after, ms" "$(resumed_after load "$since")" "$(by_effort 2500 1500)"
	stop_io load
}

address_changes_during_an_outage() {
	local since

	set_sysctl client rdma_multipath 0
	set_peer_timeouts 2
	mount_afresh vers=3,nolock
	start_io load "$MNT" --depth 16 --max 4K --writes 0
	break_rail 0 both:drop
	patiently has_record xprt state=down
	since=$(epoch_ms)
	timeout -s KILL 10 tee /sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma/dstaddr \
		<<<"${SERVERS[1]}" >/dev/null
	figure "I/O resumes at the new address after, ms" "$(resumed_after load "$since")" 1500
	stop_io load
}

soft_connects_fail_together() {
	local results=/sys/module/soft_calls/parameters

	patiently no_transport_is_left
	modprobe xprtrdma
	break_rail 0 both:drop
	modprobe soft_calls "server=$NFSRDMA_SERVER" count=128
	defer rmmod soft_calls
	assert_eq "the RPCs that failed" "$(<"$results/failed")" 128
	figure "the first RPC fails after, ms" "$(<"$results/first_ms")" 6000
	figure "the last one fails later by, ms" $(($(<"$results/last_ms") - $(<"$results/first_ms"))) 500
}

need_rails 2
serve_greeting
add_case "the server drains the second rail of a busy mount, and brings it back" is_drained 1 busy
add_case "it drains the first rail of an idle mount" is_drained 0 idle
if full_effort; then
	add_case "it drains the first rail of a busy mount" is_drained 0 busy
	add_case "the client's second rail gets a new address" is_renumbered client "${CLIENTS[1]%.*}.77"
fi
add_case "the server's second rail gets a new address" is_renumbered server "${SERVERS[1]%.*}.77"
add_case "a dead second rail is found while the mount is idle" idle_mount_notices
add_case "transports of nconnect that have had no RPC outlive the first rail" \
	unused_transports_outlive_the_first_rail
add_case "without the first rail, doctor's cure for a reboot works" cure_after_a_reboot_works
add_case "without the first rail, the type nfsrdma mounts a server that is mounted" \
	helper_mounts_beside_another
add_case "doctor says that NFSv3's locks need the first rail" doctor_warns_of_locks
add_case "seven dead paths do not delay the mounted one" mounted_address_is_found_at_once
add_case "sysfs changes the address while RPCs wait for a dead server" \
	address_changes_during_an_outage
add_case "128 soft-connect RPCs fail with the first" soft_connects_fail_together
run_cases
