#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What several rails give, by the wall clock, on the lab's client guest.  Each rail is throttled
# far below what the emulator can move, so the rails set the speed and the host's does not.
# Usage: paths.sh speed|pauses|statfs...  It fails if a figure misses its target.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh" >/dev/null
set -o pipefail

RATE_KBIT=20000
SECONDS_MEASURED=8
ROUNDS=5
MISSED=0
NFSD_LEASE=90

# report WHAT VALUE [OPERATOR TARGET]
report() {
	local verdict=

	if (($# > 2)); then
		verdict=" (target $3 $4)"
		awk "BEGIN { exit !($2 $3 $4) }" || verdict+=" MISSED" MISSED=1
	fi
	echo "$1: $2$verdict" | tee -a /out/paths.txt
}

# use_rails KBIT...: one rate for each rail that the next mount is to use.
use_rails() {
	local rail=0 rate

	nfsrdma path load --config /dev/null
	quietly host_sysctl rdma_interfaces "${NETDEVS[*]::$#}"
	for rate; do
		on_both host_throttle "$rail" "$rate"
		if ((rail)) && ! server_is_ours; then
			nfsrdma path add --temporary "$NFSRDMA_SERVER" "${SERVERS[rail]}"
		fi
		rail=$((rail + 1))
	done
}

# kib_per_second VERSION read|write: one file, in direct I/Os of 32 KiB, fifteen at a time.
# More would overflow the 127 packets that sfq holds of one queue pair, and flatter a second rail.
kib_per_second() (
	begin_scope
	mount_afresh "vers=$1"
	fio --name=paths --filename="$MNT/file" --size=64M --rw="$2" --bs=32k --iodepth=15 \
		--ioengine=libaio --direct=1 --time_based --ramp_time=3 --runtime="$SECONDS_MEASURED" \
		--output-format=json | jq ".jobs[0].$2.bw"
	assert_steady
)

# gain WHAT VERSION DIRECTION TARGET KBIT...: against the first rail alone.
gain() {
	local one="$2 $3" several

	if [[ ! -v ONE_RAIL[$one] ]]; then
		use_rails "$RATE_KBIT"
		ONE_RAIL[$one]=$(kib_per_second "$2" "$3")
		report "one rail, NFS ${2%,*}, $3, KiB/s" "${ONE_RAIL[$one]}"
	fi
	use_rails "${@:5}"
	several=$(kib_per_second "$2" "$3")
	report "$1, NFS ${2%,*}, $3, times one" \
		"$(awk "BEGIN { printf \"%.2f\", $several / ${ONE_RAIL[$one]} }")" ">=" "$4"
}

measure_speed() {
	local rate=$RATE_KBIT version direction
	local -A ONE_RAIL=()

	for direction in read write; do
		for version in 3,nolock 4.2; do
			gain "two equal rails" "$version" "$direction" 1.8 "$rate" "$rate"
		done
		server_is_ours || continue
		gain "four equal rails" 3,nolock "$direction" 3.4 "$rate" "$rate" "$rate" "$rate"
		gain "a second rail a fifth as fast" 3,nolock "$direction" 1.0 "$rate" $((rate / 5))
	done
}

# one_pause FAILURE: prints the longest time with no I/O, and how long the rail took to come back.
# Both rails have connections by then, but each I/O waits for the one before it.
one_pause() (
	local since pause

	begin_scope
	mount_afresh vers=3,nolock
	start_bulk warm
	paths_carry_data "${SERVERS[@]::2}"
	stop_io warm
	start_io load "$MNT" --depth 1 --min 16K --max 16K
	since=$(epoch_ms)
	break_rail 0 "$1"
	patiently rail_is_unused 0
	io_advances load
	pause=$(longest_stall load "$since")
	stop_io load

	start_bulk bulk
	sleep_ms $((2000 + RANDOM % 2000))
	mend_rail 0 "$1"
	since=$(epoch_ms)
	patiently path_has_moved "$NFSRDMA_SERVER" $(($(path_bytes "$NFSRDMA_SERVER") + 32768))
	echo "$pause $(($(epoch_ms) - since))"
	stop_io bulk
)

measure_pauses() {
	local failure round results slowest_return=0

	use_rails "$RATE_KBIT" "$RATE_KBIT"
	for failure in both:drop {client,server}:{port,device}; do
		results=$(for ((round = 0; round < ROUNDS; round++)); do one_pause "$failure"; done)
		report "longest pause, $failure, ms" "$(sort -n <<<"$results" | awk 'END { print $1 }')" \
			"<=" "$([[ $failure == *drop ]] && echo 2000 || echo 500)"
		slowest_return=$(awk -v most="$slowest_return" '$2 > most { most = $2 } END { print most }' \
			<<<"$results")
	done
	report "longest until a returned rail carries data, ms" "$slowest_return" "<=" 10000
}

# The median of a few, beside 32 READs of 1 MiB.  Run it with stock too, to compare.
measure_statfs() (
	local round start

	begin_scope
	on_both host_throttle 0 "$RATE_KBIT"
	if client_is_ours; then use_rails "$RATE_KBIT"; fi
	mount_nfs vers=3,nolock
	start_job reads fio --name=reads --filename="$MNT/file" --size=64M --rw=read --bs=1M \
		--iodepth=32 --ioengine=libaio --direct=1 --time_based --runtime=600 --thread
	sleep 5
	report "statfs beside 32 large READs, $NFSRDMA_CLIENT_MODULES, ms" "$(
		for round in 1 2 3; do
			start=$(op_stat FSSTAT total_ms)
			quietly stat --file-system "$MNT"
			echo $(($(op_stat FSSTAT total_ms) - start))
		done | sort -n | sed -n 2p)"
)

need_rails 4
serve tmpfs
on_server truncate --size 64M "$EXPORT/file"
for measure; do
	case $measure in
	speed) measure_speed ;;
	pauses) measure_pauses ;;
	statfs) measure_statfs ;;
	*) fail "no measure is called '$measure'" ;;
	esac
done
((!MISSED)) || fail "a figure has missed its target"
