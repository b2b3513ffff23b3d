#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Between two of our ends a rail that fails costs a pause, and never an error, a wrong byte
# or an operation that runs twice.  The export admits only the client's first address, and its
# file handles are too long for nfsd's reply cache.
# NFSRDMA_RAIL_FAILURES is how many there are.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

: "${NFSRDMA_RAIL_FAILURES:=$(by_effort 9 27)}"
VERSIONS=("3,nolock" 4.0 4.2)
NFSD_LEASE=90

start_names() {
	mkdir "$2/$1"
	start_job "$1" namecheck "$2/$1" "$JOBS/$1.log"
	io_advances "$1"
}

stop_names() {
	assert_job_runs "$1"
	signal_job "$1" TERM
	job_succeeds "$1"
	assert_eq "what $1 left" "$(on_server ls -A "$EXPORT/$1")" ""
}

# In a scope of its own.  The rail has connections, as the other one has just failed.
fail_once() (
	begin_scope
	echo "<6>selftest: rail $1 fails: $2" >/dev/kmsg
	break_rail "$1" "$2"
	patiently rail_is_unused "$1"
	io_advances "${JOB_NAMES[@]}"
)

outlasts_failures() {
	local version round

	JOB_NAMES=()
	for version in "${VERSIONS[@]}"; do
		mount_nfs "vers=$version" "$MNT-${version%,*}"
		version=${version%,*}
		while_paused "${JOB_NAMES[*]}" start_io "io-$version" "$MNT-$version" --depth 6 \
			--max "$(by_speed 16K 64K)" --pause 100
		while_paused "${JOB_NAMES[*]}" start_names "names-$version" "$MNT-$version"
		JOB_NAMES+=("io-$version" "names-$version")
	done
	trace_events server nfsrdma/nfsrdma_server_repeat
	for ((round = 0; round < NFSRDMA_RAIL_FAILURES; round++)); do
		fail_once $((round % 2)) "${RAIL_FAILURES[round % ${#RAIL_FAILURES[@]}]}"
	done
	for version in "${VERSIONS[@]%,*}"; do
		stop_names "names-$version"
		stop_io "io-$version"
		note "NFS $version: $(job_output "names-$version") $(job_output "io-$version")"
	done
	figure "failures of paths" "$(status_sum failures path)"
	assert_number "the copies that got a kept Reply" "$(count_events server server_repeat:)" -gt 0
}

# pauses_briefly FAILURE LIMIT: one I/O at a time, so that no other hides the pause.
pauses_briefly() {
	local since

	mount_afresh vers=3,nolock
	second_rail_is_tested
	start_io load "$MNT" --depth 1 --max 4K
	since=$(epoch_ms)
	break_rail 0 "$1"
	patiently rail_is_unused 0
	io_advances load
	figure "the pause after $1, ms" "$(longest_stall load "$since")" "$(by_speed 8000 "$2")"
	mend_rail 0 "$1"
	since=$(epoch_ms)
	patiently has_record conn use=main "peer=$NFSRDMA_SERVER:$PORT"
	figure "the rail is in use again after $1, ms" $(($(epoch_ms) - since)) 10000
	stop_io load
}

has_backlog() {
	[[ $(tc -s qdisc show dev "$1") =~ backlog\ [1-9] ]]
}

# A queue alone passes for a slow link, so the connection is ended from outside.
packets_are_stuck() {
	local since

	mount_afresh vers=3,nolock
	second_rail_is_tested
	start_io load "$MNT" --depth 1 --max 4K
	break_rail 0 client:stuck
	patiently has_backlog "${NETDEVS[0]}"
	since=$(epoch_ms)
	force_disconnect
	io_advances load
	figure "the pause, ms" "$(longest_stall load "$since")" "$(by_speed 15000 5000)"
	stop_io load
}

# Nothing tells the two rails apart, so neither is given up before the peer timeout.
a_pause_of_all_rails_costs_none() {
	mount_afresh vers=3,nolock
	start_bulk load
	paths_carry_data "${SERVERS[@]}"
	signal_job load STOP
	defer on_both host_rail_netem 0
	defer on_both host_rail_netem 1
	on_server host_delay_all_rails
	signal_job load CONT
	paths_carry_data "$NFSRDMA_SERVER"
	stop_io load
	assert_eq "the failures of paths" "$(status_sum failures path)" 0
}

host_delay_all_rails() {
	host_rail_netem 0 delay 450ms
	host_rail_netem 1 delay 450ms
}

# open_delegated NAME: until this scope ends.  nfsd declines a few, by a Bloom filter.
open_delegated() {
	local try fd

	for try in {1..8}; do
		FILE=$1-$try
		on_server write_to "$EXPORT/$FILE" old
		exec {fd}<"$MNT/$FILE"
		defer eval "exec $fd<&-"
		on_server grep -q "DELEG.*:$(stat -c %i "$MNT/$FILE") " /proc/locks && return
		exec {fd}<&-
	done
	fail "nfsd grants no delegation"
}

is_recalled() {
	on_server timeout 30 bash -c "echo new >$EXPORT/$FILE"
	assert_eq "the file" "$(<"$MNT/$FILE")" new
}

# The first recall is sent into the silence, before either end knows of it.
recalls_delegations() {
	mount_afresh "vers=$1"
	(
		begin_scope
		open_delegated "first-$1"
		break_rail 0 both:drop
		# The server calls an NFSv4.0 client over TCP, at its first address.
		if [[ $1 == 4.0 ]]; then
			patiently rail_is_unused 0
			mend_rail 0 both:drop
		fi
		is_recalled
		open_delegated "second-$1"
		is_recalled
	)
	assert_op DELEGRETURN calls -ge 2
}

host_listen_on_ports() {
	local port

	for ((port = PORT + 1; port < PORT + $1; port++)); do
		echo "rdma $port" >/proc/fs/nfsd/portlist
	done
}

unmount_many() {
	umount "$TMP"/many-*
}

# Each connection takes the next id, as does this rule.
newest_id() {
	nfsrdma path load --config <(echo add 198.18.9.1 198.18.9.2)
	status_field id rule
	nfsrdma path load --config /dev/null
}

has_main_links_on() {
	(($(status_records conn use=main state=established | grep -cF " peer=${SERVERS[$1]}:") == $2))
}

many_mounts_make_no_storm() {
	local count=64 i before start

	patiently no_transport_is_left
	on_server host_listen_on_ports "$count"
	defer unmount_many
	for ((i = 0; i < count; i++)); do
		try_mount "vers=3,nolock,noacl,port=$((PORT + i))" "$TMP/many-$i"
	done
	before=$(newest_id)
	break_rail 0 both:drop
	patiently has_main_links_on 1 "$count"
	figure "attempts while $count mounts change rails" $(($(newest_id) - before)) $((4 * count))
	before=$(newest_id) start=$SECONDS
	sleep 5
	figure "attempts a second while the rail stays down" \
		$((($(newest_id) - before) / (SECONDS - start))) 12
	mend_rail 0 both:drop
	patiently has_main_links_on 0 "$count"
	patiently holds_connections client "$count"
}

swaps_through_a_failure() {
	local mebibytes=8

	mount_afresh vers=4.2
	quietly on_server iocheck fill --size $((4 * mebibytes))M "$EXPORT/swap"
	chmod 600 "$MNT/swap"
	mkswap --quiet "$MNT/swap"
	swapon --priority 32767 "$MNT/swap"
	defer swapoff "$MNT/swap"
	break_rail 0 both:drop
	quietly swapcheck "$mebibytes"
	assert_number "the bytes swapped over the second rail" "$(path_bytes "${SERVERS[1]}")" -ge \
		$((mebibytes << 20))
}

need_number NFSRDMA_RAIL_FAILURES
need_rails 2
admit_only_the_client
serve subfolder "$EXPORT" async
add_case "NFS 3, 4.0 and 4.2 outlast $NFSRDMA_RAIL_FAILURES rail failures" outlasts_failures
# The benchmark holds these to their targets.  Here the host may be busy with other guests.
# Soft-RoCE waits for them as it destroys a queue pair.  That of Linux 6.1 gives up, and crashes.
if [[ $(uname -r) != 6.1.* ]]; then
	add_case "packets that are stuck on a rail delay no failover" packets_are_stuck
fi
for failure in $(by_effort both:drop "${RAIL_FAILURES[*]}"); do
	add_case "a short pause, and back: $failure" pauses_briefly "$failure" 3000
done
add_case "a delay on all rails alike costs none" a_pause_of_all_rails_costs_none
for version in $(by_effort 4.2 "4.0 4.2"); do
	add_case "NFS $version recalls delegations across a failure" recalls_delegations "$version"
done
if full_effort; then
	add_case "swap goes on over the other rail" swaps_through_a_failure
	add_case "64 mounts that lose a rail make no storm" many_mounts_make_no_storm
fi
run_cases
