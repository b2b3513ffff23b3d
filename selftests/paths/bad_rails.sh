#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A further rail never makes a mount worse than the mounted rail alone, whatever is wrong with it.
# The mounted rail is throttled far below what an emulator can move, so that it sets the speed.
# A busy host would still spoil a comparison of speeds, so only full effort makes one.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"

KBIT=20000
MEBIBYTES=$(by_effort 6 24)
# Each block of 1 MiB is then four RPCs, and has to wait for the slowest.
OPTIONS=vers=3,nolock,rsize=262144,wsize=262144
declare -A ALONE

# copy read|write: sets SPEED in KiB/s, and PAUSE to the longest time for one block in ms.
copy() {
	read -r SPEED PAUSE < <(timeout 60 fio --name=copy --filename="$MNT/file" --rw="$1" --bs=1M \
		--size="${MEBIBYTES}M" --direct=1 --output-format=json |
		jq -r ".jobs[0].$1 | \"\(.bw) \(.clat_ns.max / 1e6 | floor)\"")
}

measure_the_mounted_rail() (
	local direction

	begin_scope
	set_sysctl client rdma_interfaces "${NETDEVS[0]}"
	mount_afresh "$OPTIONS"
	for direction in read write; do
		copy "$direction"
		echo "$SPEED"
		figure "the mounted rail alone, KiB/s in a $direction" "$SPEED" >&2
		figure "its longest $direction of 1 MiB, ms" "$PAUSE" >&2
	done
)

# is_no_worse [MOUNT_OPTION]
is_no_worse() {
	local direction

	mount_afresh "$OPTIONS${1:+,$1}"
	patiently has_record path "peer=${SERVERS[1]}"
	for direction in read write; do
		copy "$direction"
		figure "the longest $direction of 1 MiB, ms" "$PAUSE" "$(by_effort 2000 1000)"
		full_effort || continue
		figure "the speed of a $direction, in % of the mounted rail's" $((100 * SPEED / ALONE[$direction]))
		assert_number "the speed, in KiB/s," "$SPEED" -ge $((ALONE[$direction] * 95 / 100))
	done
	assert_steady
}

second_rails_rpcs() {
	status_field calls path "peer=${SERVERS[1]}"
}

# small_mtu END: that end's switch port drops the large frames that come to it.
small_mtu() {
	break_rail 1 "$1:mtu"
	mark_logs
	is_no_worse
	patiently has_record path "peer=${SERVERS[1]}" state=down reason=large_transfers
	assert_eq "the RPCs on the second rail" "$(second_rails_rpcs)" 0
	says_why client MTU "${SERVERS[1]}"
	assert_fails logged storage
	examine client
	diagnoses no_redundancy "${SERVERS[1]} from ${CLIENTS[1]}, since" MTU
}

# is_impaired MOUNT_OPTION NETEM_ARGUMENT...
is_impaired() {
	local before

	defer on_both host_rail_netem 1
	on_both host_rail_netem 1 "${@:2}"
	is_no_worse "$1"
	before=$(second_rails_rpcs)
	quietly stat --file-system "$MNT"{,}{,}{,}{,}
	assert_eq "the second rail's RPCs after some small ones" "$(second_rails_rpcs)" "$before"
	assert_eq "the main connections on the second rail" \
		"$(status_records conn use=main "peer=${SERVERS[1]}:$PORT")" ""
	rail_is 1 up || rail_is 1 idle
}

# mtu_shrinks_under_load RAIL: the first rail is not special.
mtu_shrinks_under_load() {
	local since

	mount_afresh vers=3,nolock
	start_bulk load
	paths_carry_data "${SERVERS[@]::2}"
	since=$(epoch_ms)
	break_rail "$1" client:mtu
	patiently has_record path "peer=${SERVERS[$1]}" state=down
	paths_carry_data "${SERVERS[1 - $1]}"
	figure "the pause, ms" "$(longest_stall load "$since")" "$(by_speed 20000 6000)"
	stop_io load
}

# Nothing has used the rail since its probe.
tools_test_each_path() {
	mount_afresh vers=3,nolock
	second_rail_is_tested
	examine client
	finds ok ok "has ${#SERVERS[@]} paths, and large packets pass on each"
	break_rail 1 client:mtu
	DOCTOR=(nfsrdma doctor --json --timeout 3)
	examine client
	diagnoses large_transfers "the path to ${SERVERS[1]} from ${CLIENTS[1]} fails" MTU
	assert_match "verify's report" \
		"$(nfsrdma verify --timeout 60 --seconds 1 -o vers=3 "$NFSRDMA_SERVER:$EXPORT" || true)" \
		"FAIL +paths +the path to ${SERVERS[1]} from ${CLIENTS[1]} fails"
}

set_default_class() {
	local port=/sys/kernel/config/rdma_cm/${NFSRDMA_PROVIDER}0

	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	mkdir "$port"
	defer rmdir "$port"
	defer write_to "$port/ports/1/default_roce_tos" 0
	write_to "$port/ports/1/default_roce_tos" "$1"
}

rdma_packets_sent() {
	cat "/sys/class/infiniband/$NFSRDMA_PROVIDER$1/ports/1/hw_counters/sent_pkts"
}

keeps_to_the_mounted_class() {
	local before

	set_default_class 106
	before=$(rdma_packets_sent 1)
	mount_afresh vers=3,nolock
	start_bulk load
	patiently has_record path "peer=${SERVERS[1]}" state=off reason=other_class
	paths_carry_data "$NFSRDMA_SERVER"
	assert_eq "the classes" "$(status_field traffic_class conn state=established | sort -u)" 106
	assert_eq "the packets of the second port" "$(rdma_packets_sent 1)" "$before"
	assert_match "the mount's state" "$(nfsrdma status)" ": up"
	while_paused load examine client
	finds note other_class "rail of ${NFSRDMA_PROVIDER}1 to ${SERVERS[1]}" "path add"
	add_path "$NFSRDMA_SERVER" "${SERVERS[1]}" from "${CLIENTS[1]}"
	paths_carry_data "${SERVERS[1]}"
	stop_io load
}

need_rails 2
[[ $NFSRDMA_PROVIDER == rxe ]] || skip "over iWARP, TCP finds the MTU"
filter_rails
serve tmpfs
on_server truncate --size "${MEBIBYTES}M" "$EXPORT/file"
add_case "a port with another default traffic class stays unused" keeps_to_the_mounted_class
add_case "doctor and verify test each path with large packets" tools_test_each_path
for rail in 1 0; do
	add_case "rail $rail begins to drop large frames under load" mtu_shrinks_under_load "$rail"
done
throttle_and_measure() {
	on_both host_rail_netem 0 rate "${KBIT}kbit"
	full_effort || return 0
	{ read -r "ALONE[read]" && read -r "ALONE[write]"; } < <(measure_the_mounted_rail)
}
add_step throttle_and_measure
for end in $(by_effort client "client server"); do
	add_case "the second rail drops large frames to the $end" small_mtu "$end"
done
add_case "the second rail is 50 times slower" is_impaired "" rate $((KBIT / 50))kbit
add_case "the same with nconnect=2" is_impaired nconnect=2 rate $((KBIT / 50))kbit
add_case "the second rail is 100 ms late, with nconnect=2" is_impaired nconnect=2 delay 50ms
run_cases
