#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For each reason why a mount is slow, doctor names that cause and no other.  A mount that is only
# busy gets no fault.

# shellcheck source=selftests/lib/slow.sh
source "$(dirname "$0")/lib/slow.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"
# shellcheck source=selftests/lib/helper.sh
source "$HERE/lib/helper.sh"

client_is_ours || skip "needs our client"
need_rails 2

TIME='[0-9.]+ [mu]?s'
RATE='[0-9.]+ [KM]iB/s'
V3=vers=3,nolock,noacl

# faults_are END REASONS: plain doctor finds these faults on that end, and no others.
faults_are() {
	examine "$1"
	note "$(jq -r '.checks[] | select(.check | test("speed|threads|fabric")) | .text' <<<"$REPORT")"
	assert_eq "the list of faults in $REPORT"$'\n' \
		"$(jq -r '[.checks[] | select(.result == "fail").reason] | unique | join(" ")' <<<"$REPORT")" "$2"
}

# blames END REASON TEXT CURE
blames() {
	faults_are "$1" "$2"
	diagnoses "${@:2}"
}

use_one_rail() {
	set_sysctl client rdma_multipath 0
}

host_clear_rail() {
	tc qdisc delete dev "${NETDEVS[$1]}" root
	host_rail_netem "$1"
}

# throttle RAIL KBIT: until this scope ends.
throttle() {
	defer on_both host_clear_rail "$1"
	on_both host_throttle "$@"
}

# impair RAIL NETEM_ARGUMENT...: the client's end of it, until this scope ends.
impair() {
	defer host_rail_netem "$1"
	host_rail_netem "$@"
}

both_rails_are_measured() {
	(($(nfsrdma path --json | jq '[.servers[].paths[] | select(.probe_rate > 0)] | length') == 2))
}

# blames_rail RAIL ROUND_TRIP
blames_rail() {
	mount_afresh "$V3"
	start_load load "$MNT" --rw=randread --bs=64k --iodepth=8
	patiently both_rails_are_measured
	blames client slow_path "the path to ${SERVERS[$1]} from ${CLIENTS[$1]}, on [a-z]+$1, is slow, with \
$RATE and a round trip of $2, while ${SERVERS[1 - $1]} has $RATE and a round trip of $TIME" "cable"
	assert_match "the paths" "$(nfsrdma path)" "RTT +RATE.*"$'\n'"  ${SERVERS[$1]} [^"$'\n'"]* $2 +$RATE"$'\n'" +far slower"
	assert_match "the slow paths" "$(nfsrdma metrics --brief | grep '^nfsrdma_path_slow.* 1$')" \
		"^[^"$'\n'"]*peer=\"${SERVERS[$1]}\"[^"$'\n'"]*$"
}

# slow_rail RAIL
slow_rail() {
	throttle "$1" 1000
	throttle $((1 - $1)) 20000
	blames_rail "$1" "$TIME"
}

# late_rail RAIL
late_rail() {
	impair "$1" delay 100ms
	blames_rail "$1" '1[0-9]{2}\.[0-9] ms'
}

late_network() {
	use_one_rail
	impair 0 delay 100ms
	mount_afresh "$V3"
	start_load load "$MNT" --rw=randread --bs=4k --iodepth=4
	blames client slow_network "$MNT: the network's round trip is 1[0-9]{2}\.[0-9] ms" "link"
}

lost_packets() {
	use_one_rail
	mount_afresh "$V3"
	start_load load "$MNT" --rw=randwrite --bs=4k --iodepth=16
	impair 0 loss 2%
	blames client packet_loss "the fabric loses packets: .* port 1 of rxe0 has counted [0-9]+ signs of loss .*; \
on ${NETDEVS[0]}, traffic class 0 is not lossless" "rdma_traffic_class"
}

host_forget_file() {
	dd if="$DISK/file" iflag=nocache count=0 status=none
}

# slow_disk reads|writes|metadata VERSION
slow_disk() {
	mount_disk "vers=$2"
	case $1 in
	writes) start_load load "$DISK_MNT" --rw=randwrite --bs=64k --iodepth=2 ;;
	reads) start_load load "$DISK_MNT" --rw=randread --bs=4k --iodepth=2 ;;
	metadata) start_folders "$DISK_MNT" 0 ;;
	esac
	case $1 in
	writes) delay_disk 500 ;;
	reads) delay_disk 1500 && on_server host_forget_file ;;
	metadata) delay_disk 750 ;;
	esac
	if ! server_is_ours; then
		blames client slow_server "the server takes $TIME for $1; the network's round trip is [0-9.]+ [mu]s" iostat
		return
	fi
	blames client slow_storage "$DISK_MNT: the time is spent in nfsd, which takes $TIME for $1" iostat
	assert_eq "the count of slow operations" "$(grep -c slow_storage <<<"$REPORT")" 1
	full_effort || return 0
	blames server slow_storage "this server: the time is spent in nfsd, which takes $TIME for $1" iostat
}

# No RPC is under way when the usual watch of 3 s is over, and too few have ended to be judged.
program_pauses() {
	local pair="mkdir $DISK_MNT/folder && rmdir $DISK_MNT/folder"

	mount_disk "$V3"
	sh -c "$pair"
	delay_disk 500
	start_job folders sh -c "$pair && sleep 2.5 && $pair"
	blames client slow_storage "nfsd, which takes $TIME for metadata" iostat
	job_succeeds folders
}

# waits_in_client VERSION REASON TEXT CURE
waits_in_client() {
	use_one_rail
	patiently no_nfs_client_is_left
	mount_nfs "vers=$1"
	start_load load "$MNT" --rw=randread --bs=4k --iodepth=64
	blames client "$2" "$MNT: Calls wait $TIME in the client for $3, which allow only about [3-9] at once; once sent" "$4"
	finds note largest_part "mostly in the client"
}

four_credits() {
	set_sysctl server svc_rdma.max_requests 4
	waits_in_client 3 few_credits "the server's credits" "svc_rdma.max_requests=128"
}

four_slots() {
	set_sysctl client rdma_slot_table_entries 4
	waits_in_client 3 few_slots "the transport's slots" rdma_slot_table_entries
}

four_session_slots() {
	modprobe nfsv4
	set_file /sys/module/nfs/parameters/max_session_slots 4
	waits_in_client 4.2 small_session "the NFSv4 session's slots" max_session_slots
}

# The other client is this host's address on the second rail.
tcp_client_holds_threads() {
	local holder="${CLIENTS[1]} has [78] over tcp"

	use_one_rail
	mount_afresh "$V3"
	mount_disk "$V3,proto=tcp" "${SERVERS[1]}"
	start_load victim "$MNT" --rw=randread --bs=4k --iodepth=1
	start_load other "$DISK_MNT" --rw=randwrite --bs=4k --iodepth=32
	delay_disk 500
	blames client threads_busy "$MNT: Calls wait $TIME for one of nfsd's threads, which other clients" \
		"on the server"
	blames server threads_busy "Calls wait $TIME for one of its 8 threads.*$holder" "rpc.nfsd 128"
	assert_match "the server's top" "$(on_server nfsrdma top --count 2 --interval 0.5)" \
		"of 8 threads busy: $holder"
	full_effort || return 0
	defer on_server rpc.nfsd "$NFSD_THREADS"
	follow_cure server
	faults_are client ""
}

has_queued_for_long() {
	(($(on_server status_field oldest_queued client) >= 8))
}

busy_is_not_stuck() {
	use_one_rail
	mount_disk "$V3"
	start_load load "$DISK_MNT" --rw=randwrite --bs=4k --iodepth=64
	delay_disk 700
	patiently has_queued_for_long
	blames server threads_busy "nfsd is busy, not stuck: .*$NFSRDMA_CLIENT has [78] over rdma" "rpc.nfsd 128"
	lacks "fsfreeze"
	# The requests have waited for so long that the mount also counts as degraded.
	faults_are client "slow_request slow_storage"
	diagnoses slow_storage "nfsd, which takes $TIME for writes" "Calls also wait for a thread"
}

# A single long RPC falls into the watch.
one_slow_write() {
	mount_disk "$V3"
	quietly on_server cksum "$DISK/file"
	start_load load "$DISK_MNT" --rw=randread --bs=4k --iodepth=1
	delay_disk 700
	start_job write dd if=/dev/zero of="$DISK_MNT/other" bs=4k count=1 oflag=direct
	patiently on_server test -s "$DISK/other"
	faults_are client ""
	finds "(ok|note)" "(ok|largest_part)" "RPCs in"
	job_succeeds write
}

# fell_back VERSION
fell_back() {
	patiently no_nfs_client_is_left
	helper_mount "vers=$1,port=20050"
	blames client fell_back "$MNT runs over TCP, as RDMA failed when it was mounted: .*nothing listens there" \
		"then unmount $MNT, and mount again"
	assert_match "the metrics" "$(nfsrdma metrics --brief)" "mount_fell_back\{mountpoint=\"$MNT\"[^}]*\} 1"

	unmount_nfs
	helper_mount "vers=$1,proto=tcp"
	faults_are client ""
	assert_match "the metrics" "$(nfsrdma metrics --brief)" "mount_fell_back\{mountpoint=\"$MNT\"[^}]*\} 0"
}

# healthy VERSION FIO_OPTION...
healthy() {
	mount_afresh "vers=$1"
	start_load load "$MNT" "${@:2}"
	faults_are client ""
	finds "(ok|note)" "(ok|largest_part)" "$MNT: [0-9]+ RPCs in [0-9]+ s took $TIME each"
	if server_is_ours && full_effort; then faults_are server ""; fi
	assert_job_runs load
}

# part_is NAME LEAST_MS MOST_MS: of the frame of top in FRAME.
part_is() {
	local ms

	ms=$(jq ".rates[0].$1_us / 1000 | round" <<<"$FRAME")
	assert_number "$1, in ms," "$ms" -ge "$2"
	assert_number "$1, in ms," "$ms" -le "$3"
}

# One thread serves four reads of 100 ms in turn, and two more wait for a slot.  So each read waits
# for 200 ms in the client, and is then away for 400 ms, of which the wire has 60.
parts_add_up() {
	use_one_rail
	impair 0 delay 60ms
	set_sysctl client rdma_slot_table_entries 4
	defer on_server rpc.nfsd "$NFSD_THREADS"
	on_server rpc.nfsd 1
	patiently no_nfs_client_is_left
	mount_disk "$V3"
	start_load load "$DISK_MNT" --rw=randread --bs=4k --iodepth=6
	delay_disk 100
	on_server host_forget_file
	sleep 1
	FRAME=$(nfsrdma top --json --count 1 --interval 4)
	note "$(jq -c .rates <<<"$FRAME")"
	part_is mean_client 130 300
	part_is mean_wire 58 110
	part_is mean_thread 170 320
	part_is mean_nfsd 90 150
	part_is p99 520 2100
	assert_match "top" "$(nfsrdma top --count 1)" "CLIENT +WIRE +THREAD +NFSD +P99"
}

verify_reports_everything() {
	local report release=other

	if server_is_ours; then release=$(nfsrdma --version | cut -d ' ' -f 2); fi
	patiently no_transport_is_left
	report=$(nfsrdma verify --json --seconds 1 -o vers=3 "$NFSRDMA_SERVER:$EXPORT") || fail "$report"
	assert_eq "the server's release" "$(jq -r .server.nfsrdma <<<"$report")" "$release"
	assert_eq "the adapters" "$(jq -r '[.adapters[] | .interface, .state] | join(" ")' <<<"$report")" \
		"${NETDEVS[0]} ACTIVE ${NETDEVS[1]} ACTIVE"
	server_is_ours || return 0
	assert_eq "the measured paths" \
		"$(jq -r '[.paths[] | select(.round_trip_us > 0).peer] | join(" ")' <<<"$report")" "${SERVERS[*]::2}"
	assert_match "the report" "$(nfsrdma verify --seconds 1 -o vers=3 "$NFSRDMA_SERVER:$EXPORT")" \
		"Further adapter.*${NETDEVS[1]}.*nfsrdma +$release.*2 paths.*${SERVERS[1]}"
}

serve tmpfs
on_server dd if=/dev/zero of="$EXPORT/file" bs=1M count=16 status=none
export_disk
if server_is_ours; then
	add_case "a further rail at a twentieth of the speed" slow_rail 1
	add_case "the mounted rail at a twentieth of the speed" slow_rail 0
	add_case "a further rail is 100 ms late" late_rail 1
	add_case "the mounted rail is 100 ms late" late_rail 0
	add_case "2% of the packets are lost" lost_packets
	add_case "a disk is slow to read" slow_disk reads 4.2
	add_case "a disk is slow to make folders" slow_disk metadata 4.0
	add_case "a program pauses between its slow RPCs" program_pauses
	add_case "the transport has four slots" four_slots
	add_case "a client over TCP holds nfsd's threads" tcp_client_holds_threads
	add_case "8 threads, 64 writes and a slow disk are busy, not stuck" busy_is_not_stuck
	add_case "one slow write is no fault" one_slow_write
	add_case "NFS 3 fell back to TCP" fell_back 3
	add_case "NFS 4.2 fell back to TCP" fell_back 4.2
	add_case "top divides an RPC's time rightly" parts_add_up
fi
add_case "the only rail is 100 ms late" late_network
add_case "a disk is slow to write" slow_disk writes 3
add_case "the server grants four credits" four_credits
add_case "the session has four slots" four_session_slots
add_case "verify reports each adapter and path, and the server's release" verify_reports_everything
add_case "64 large writes at once are healthy" healthy 3 --rw=write --bs=1M --iodepth=64
add_case "256 small reads at once are healthy" healthy 4.2 --rw=randread --bs=4k --iodepth=256
add_case "buffered writes are healthy" healthy 4.2 --rw=write --bs=1M --ioengine=psync --direct=0 \
	--fsync=16
run_cases
