# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# traffic.sh, and measured figures of time, processor use and memory.
#
# Tests print each figure before they judge it, so a run against stock gives
# stock's figures even where it fails.  NFSRDMA_PATIENCE is the number of
# seconds after which they stop waiting for anything.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "${BASH_SOURCE[0]}")/traffic.sh"

: "${NFSRDMA_PATIENCE:=60}" "${NFSRDMA_SEED:=1}"
SHARED_VARIABLES+=(NFSRDMA_PATIENCE NFSRDMA_SEED)

# need_number VARIABLE...: each setting must be a positive number.
need_number() {
	local name

	for name; do
		[[ ${!name} =~ ^[1-9][0-9]{0,9}$ ]] ||
			fail "$name must be a positive number, not '${!name}'"
	done
}

need_number NFSRDMA_PATIENCE NFSRDMA_SEED

# The clock of iocheck's log.
epoch_ms() {
	echo $((${EPOCHREALTIME/./} / 1000))
}

sleep_ms() {
	local seconds

	printf -v seconds %d.%03d $(($1 / 1000)) $(($1 % 1000))
	sleep "$seconds"
}

# figure WHAT VALUE [LIMIT]: report a measurement, and fail if it is over the limit.
figure() {
	note "figure: $1: $2"
	(($# == 2)) || assert_number "$1" "$2" -le "$3"
}

patiently() {
	wait_until "$NFSRDMA_PATIENCE" "$@"
}

# Milliseconds that this host's processors have spent on anything.
host_busy_ms() {
	local user nice system irq softirq

	read -r _ user nice system _ _ irq softirq _ </proc/stat
	echo $(((user + nice + system + irq + softirq) * 10))
}

# host_memory_kib pages|slab: what the kernel holds once every shrinker has run.
# "pages" are those that belong to no file, process, slab or free list.
host_memory_kib() {
	sync
	echo 3 >/proc/sys/vm/drop_caches
	echo 1 >/proc/sys/vm/stat_refresh
	awk -v kind="$1" -v page="$(($(getconf PAGESIZE) / 1024))" '
		$1 == "MemTotal:" { kib["pages"] += $2 }
		$1 ~ /^(MemFree|Buffers|Cached|AnonPages|Slab):/ { kib["pages"] -= $2 }
		$1 == "count:" { kib["pages"] -= $2 * page }
		$1 == "SUnreclaim:" { kib["slab"] = $2 }
		END { print kib[kind] }' /proc/meminfo /proc/zoneinfo
}

# host_memory_returns pages|slab BEFORE SLACK: much is freed late, by RCU or a work item.
host_memory_returns() {
	local growth tries

	for ((tries = 0; tries < 10; tries++)); do
		growth=$(($(host_memory_kib "$1") - $2))
		((growth > $3)) || break
		sleep 1
	done
	figure "growth of $1 on the $HOSTNAME, KiB" "$growth" "$3"
}
