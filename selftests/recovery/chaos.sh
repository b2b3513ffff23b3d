#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Checked I/O runs on several hard mounts while faults strike at random.  None of
# it may fail, stop for good or move a wrong byte.
#
# NFSRDMA_SEED chooses the faults, their order, their strength and the I/O; the
# scheduler still has its say.  A round has every fault once, and the next round takes
# the next seed.  There are NFSRDMA_CHAOS_ROUNDS, and more until NFSRDMA_CHAOS_SECONDS
# have passed.  NFSRDMA_FAULTS can name some of the faults.  Those of rails need two,
# and the other faults of a link strike the first.
#
# An emulated network is too slow for anyone to poll, so here each end that is ours polls a thousand
# times as long.

# Unless a seed is given, each day tries another order.
: "${NFSRDMA_SEED:=$((EPOCHSECONDS / 86400))}"

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

ALL_FAULTS=(loss delay reordering outage disconnect nfsd_restart power_cut client_device
	server_device client_address server_address kill_9 soft_timeout umount_f memory_pressure
	failed_allocations rail_failure rail_delay rail_flapping rail_drained rail_withdrawn rail_mtu
	rail_slow rail_lossy all_rails)
: "${NFSRDMA_CHAOS_ROUNDS:=$(by_effort 1 2)}" "${NFSRDMA_CHAOS_SECONDS:=1}"
: "${NFSRDMA_FAULTS:=${ALL_FAULTS[*]}}"
CHECKED=(v3 v40 v42)
POLL_STRETCH=1000
VICTIM=$MNT-victim
FAULT_INJECTION=/sys/kernel/debug
LEASES=/proc/sys/fs/leases-enable
SHARED_VARIABLES+=(FAULT_INJECTION)

# The nfsd of Linux 6.12 warns whenever it revokes a delegation of NFSv4.0, over any
# transport.  recovery.sh covers callbacks after faults.
forbid_delegations() {
	on_server write_to "$LEASES" 0
}

# $RANDOM follows the seed only in the shell that set it, so no $(...) may draw from it.

# Sets END.
pick_end() {
	if ((RANDOM % 2)); then END=client; else END=server; fi
}

linger() {
	sleep_ms $((200 + RANDOM % ${1:-1500}))
}

# The faults

impair() {
	pick_end
	"on_$END" host_netem "$@"
	linger
	unsilence "$END"
}

fault_loss() { impair loss "$((1 + RANDOM % 20))%"; }
fault_delay() { impair delay "$((1 + RANDOM % 200))ms"; }
fault_reordering() { impair delay "$((1 + RANDOM % 20))ms" reorder 25% duplicate 2%; }

# Half of them last long enough for the ends to give up on each other.
fault_outage() {
	silence client server
	linger "$(by_effort 4000 20000)"
	unsilence client server
}

fault_disconnect() {
	force_disconnect
}

fault_nfsd_restart() {
	stop_nfsd
	linger 500
	resume_nfsd
}

fault_power_cut() {
	cut_server_power
	linger
	boot_server
	on_server host_stretch_polls "$POLL_STRETCH"
	on_server host_keep_ipv6_addresses
	forbid_delegations
	on_server host_export ext4 "$EXPORT"
	resume_nfsd
}

lose_device() {
	remove_device "$1"
	linger 500
	restore_device "$1"
}

fault_client_device() { lose_device client; }
fault_server_device() { lose_device server; }

host_move_address() {
	printf 'address %s/24 dev %s\n' "delete $1" "$NFSRDMA_NETDEV" "add $2" "$NFSRDMA_NETDEV" |
		ip -batch -
}

# change_address END ADDRESS: to another of the lab's, and back.
change_address() {
	local other=${2%.*}.$((${2##*.} + 100))

	"on_$1" host_move_address "$2" "$other"
	linger 3000
	"on_$1" host_move_address "$other" "$2"
}

fault_client_address() { change_address client "$NFSRDMA_CLIENT"; }
fault_server_address() { change_address server "$NFSRDMA_SERVER"; }

# Sets RAIL and FAILURE.
pick_rail_failure() {
	RAIL=$((RANDOM % ${#NETDEVS[@]}))
	FAILURE=${RAIL_FAILURES[RANDOM % ${#RAIL_FAILURES[@]}]}
}

fault_rail_failure() {
	pick_rail_failure
	break_rail "$RAIL" "$FAILURE"
	linger "$(by_speed 8000 3000)"
}

# Packets that were held back arrive after their Calls have been sent again.
fault_rail_delay() {
	pick_rail_failure
	pick_end
	defer "on_$END" host_rail_netem "$RAIL"
	"on_$END" host_rail_netem "$RAIL" delay "$((500 + RANDOM % 4000))ms"
	linger "$(by_speed 8000 3000)"
}

fault_rail_flapping() {
	pick_rail_failure
	for _ in 1 2 3; do
		break_rail "$RAIL" "$FAILURE"
		linger 700
		mend_rail "$RAIL" "$FAILURE"
		linger 700
	done
}

fault_rail_drained() {
	pick_rail_failure
	defer nfsrdma path load --config /dev/null
	nfsrdma path load --config <(echo del "$NFSRDMA_SERVER" "${SERVERS[RAIL]}")
	linger 3000
}

fault_rail_withdrawn() {
	pick_rail_failure
	set_sysctl server svc_rdma.interfaces "!${NETDEVS[RAIL]}"
	linger 8000
}

# A power cut would take the filters away, so they last only as long as the fault.
fault_rail_mtu() {
	pick_rail_failure
	pick_end
	filter_rails
	break_rail "$RAIL" "$END:mtu"
	linger "$(by_speed 15000 5000)"
}

impair_rail() {
	pick_rail_failure
	defer on_both host_rail_netem "$RAIL"
	on_both host_rail_netem "$RAIL" "$@"
	linger "$(by_speed 15000 5000)"
}

fault_rail_slow() { impair_rail rate "$((100 + RANDOM % 2000))kbit"; }
fault_rail_lossy() { impair_rail loss "$((1 + RANDOM % 10))%"; }

fault_all_rails() {
	local rail

	for rail in "${!NETDEVS[@]}"; do
		pick_rail_failure
		break_rail "$rail" "$FAILURE"
		linger 700
	done
}

# start_victims OPTIONS: programs that may fail, on a mount that shares its connection
# with the checked NFSv3.  Their chunks are revoked under the server's feet.
start_victims() {
	await_recovery
	mount_nfs "vers=3,nolock,nosharecache,$1" "$VICTIM"
	start_job reader dd if="$VICTIM/victim" of=/dev/null bs=1M iflag=direct
	start_job writer dd if=/dev/zero of="$VICTIM/victim" bs=1M count=16 oflag=direct \
		conv=notrunc
	start_job lister ls -l "$VICTIM/many"
	linger 500
}

try_unmount_victim() {
	umount -i -c "$@" "$VICTIM" 2>/dev/null
}

# end_victims [UMOUNT_OPTION]
end_victims() {
	local job

	for job in reader writer lister; do
		kill_job "$job"
	done
	patiently try_unmount_victim "$@"
}

fault_kill_9() {
	start_victims hard
	end_victims
}

fault_soft_timeout() {
	start_victims soft,timeo=10,retrans=1
	silence server
	sleep_ms $((2000 + RANDOM % 2000))
	unsilence server
	end_victims
}

fault_umount_f() {
	start_victims hard
	silence server
	end_victims -f
	unsilence server
}

# The watermarks rise to just below what is free, so reclaim runs and atomic
# allocations get tight.  This is much quicker than filling memory.
host_squeeze_memory() {
	local watermark=/proc/sys/vm/min_free_kbytes old free

	old=$(<"$watermark")
	free=$(awk '$1 == "MemFree:" { print $2 }' /proc/meminfo)
	write_to "$watermark" $((free > 2 * old + 131072 ? free - 131072 : old))
	sleep_ms "$1"
	write_to "$watermark" "$old"
}

fault_memory_pressure() {
	pick_end
	"on_$END" host_squeeze_memory $((500 + RANDOM % 2000))
}

# host_fail_allocations PERCENT [MODULE]: of those made with that module on the stack.
host_fail_allocations() {
	local start=0 size=0 kind

	if (($1)); then
		read -r size start < <(awk -v name="$2" '$1 == name { print $2, $6 }' /proc/modules)
	fi
	for kind in "$FAULT_INJECTION"/{failslab,fail_page_alloc}; do
		echo 0 >"$kind/probability"
		echo "$start" >"$kind/require-start"
		printf '%#x\n' $((start + size)) >"$kind/require-end"
		echo 0 >"$kind/verbose"
		echo N >"$kind/ignore-gfp-wait"
		echo -1 >"$kind/times"
		[[ ! -e $kind/min-order ]] || echo 0 >"$kind/min-order"
		echo "$1" >"$kind/probability"
	done
}

fault_failed_allocations() {
	local -A role=([client]=xprtrdma [server]=svcrdma)
	local module=nfsrdma_core

	pick_end
	((RANDOM % 2)) || module=${role[$END]}
	defer "on_$END" host_fail_allocations 0
	"on_$END" host_fail_allocations $((1 + RANDOM % 20)) "$module"
	force_disconnect
	linger 3000
}

# The run

can_strike() {
	[[ $1 != *rail* ]] || ((${#NETDEVS[@]} > 1)) || return
	[[ $1 != failed_allocations ]] ||
		{ [[ -d $FAULT_INJECTION/failslab ]] && client_is_ours && server_is_ours; }
}

# Fills DECK with every fault once.
shuffle() {
	local fault place

	DECK=()
	for fault in $NFSRDMA_FAULTS; do
		can_strike "$fault" || continue
		place=$((RANDOM % (${#DECK[@]} + 1)))
		DECK=("${DECK[@]:0:place}" "$fault" "${DECK[@]:place}")
	done
	((${#DECK[@]})) || fail "this set-up allows none of the faults: $NFSRDMA_FAULTS"
}

# strike FAULT SEED: in a scope of its own, which undoes whatever is left of it.
strike() (
	begin_scope
	RANDOM=$2
	"fault_$1"
)

# Soft-RoCE's queue pair for handshakes also fails if it sends from an address that has
# just gone, or finds no memory.  No transport can connect until the device is made anew.
host_revive_devices() {
	local rail

	for rail in "${!NETDEVS[@]}"; do
		host_revive_rail "$rail"
	done
}

# has_recovered SINCE
has_recovered() {
	local load

	for load in "${CHECKED[@]}"; do
		if ! io_completed_after "$load" "$1"; then
			on_both host_revive_devices
			return 1
		fi
	done
}

# Making a device anew can take the debug kernel most of a minute, which is not the mount's.
await_recovery() {
	on_both host_revive_devices
	patiently has_recovered "$(epoch_ms)"
}

# goes_on ROUND START
goes_on() {
	(($1 < NFSRDMA_CHAOS_ROUNDS || SECONDS - $2 < NFSRDMA_CHAOS_SECONDS))
}

strike_at_random() {
	local start=$SECONDS round=0 fault

	while goes_on "$round" "$start"; do
		RANDOM=$((NFSRDMA_SEED + round))
		shuffle
		for fault in "${DECK[@]}"; do
			goes_on "$round" "$start" || break
			note "seed $((NFSRDMA_SEED + round)), at $((SECONDS - start)) s: $fault"
			echo "<6>selftest: fault: $fault" >/dev/kmsg
			strike "$fault" "$RANDOM"
			# Otherwise the next fault lands in the middle of the recovery.
			if ((RANDOM % 2)); then await_recovery; fi
		done
		round=$((round + 1))
	done
	await_recovery
}

every_byte_is_right() {
	local load

	stop_io "${CHECKED[@]}"
	for load in "${CHECKED[@]}"; do
		note "$load: $(job_output "$load") connects=$(xprt_stat connects "$MNT-$load")"
	done
}

has_polled() {
	quietly stat --file-system "$MNT-v3"{,}{,}
	(($(status_sum busy_polls conn role=client) > $1))
}

still_polls() {
	patiently has_polled "$(status_sum busy_polls conn role=client)"
}

# host_stretch_polls FACTOR
host_stretch_polls() {
	modprobe --quiet nfsrdma_core || return 0
	echo "$1" >/sys/module/nfsrdma_core/parameters/poll_stretch
}

host_prepare_files() {
	truncate --size 16M "$EXPORT/victim"
	mkdir "$EXPORT/many"
	touch "$EXPORT"/many/{1..300}
}

need_number NFSRDMA_CHAOS_ROUNDS NFSRDMA_CHAOS_SECONDS
for fault in $NFSRDMA_FAULTS; do
	[[ " ${ALL_FAULTS[*]} " == *" $fault "* ]] ||
		fail "no fault is called '$fault'; choose from ${ALL_FAULTS[*]}"
done
[[ $NFSRDMA_LAB ]] || skip "needs the lab, which can cut the power and has spare addresses"

hasten_timeouts "$(by_speed 10 2)"
defer on_server write_to "$LEASES" "$(on_server cat "$LEASES")"
forbid_delegations
on_both host_stretch_polls "$POLL_STRETCH"
defer on_both host_stretch_polls 1
serve ext4
mount_nfs vers=3,nolock "$MNT-v3"
mount_nfs vers=4.0 "$MNT-v40"
mount_nfs vers=4.2,nconnect=2 "$MNT-v42"
on_server host_prepare_files
# Without pauses, the I/O takes an emulated guest's whole processor, and stretches each fault.
PAUSE=(--pause "$(by_effort 200 0)")
start_io v3 "$MNT-v3" "${PAUSE[@]}" --depth "$(by_speed 4 8)" --max "$(by_speed 64K 1M)"
while_paused v3 start_io v40 "$MNT-v40" "${PAUSE[@]}" --depth 2 --max 16K
while_paused "v3 v40" start_io v42 "$MNT-v42" "${PAUSE[@]}" --depth "$(by_speed 4 8)" \
	--max "$(by_speed 32K 256K)"
# All of it must be on the disk before the first power cut.
while_paused "${CHECKED[*]}" on_server sync
add_case "I/O outlasts every fault, from seed $NFSRDMA_SEED on" strike_at_random
add_case "every byte is right" every_byte_is_right
# Soft-RoCE's own threads would want a lone CPU, so nobody polls there.
if client_is_ours && (($(nproc) > 1)); then add_case "the client still polls" still_polls; fi
run_cases
