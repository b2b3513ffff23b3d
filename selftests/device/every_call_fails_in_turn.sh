#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each allocation, verb and connection manager call of our modules fails in turn,
# from load to unload.  Each step must succeed in the end, a mount that is up must
# see no error, and nothing may be left behind.  support/modules/shim/faults.c has the method.
# The debug kernel is what finds leaked memory and use after free.

# shellcheck source=selftests/lib/shim.sh
source "$(dirname "$0")/lib/shim.sh"

MODULES=(nfsrdma_core xprtrdma svcrdma)
COPIES=/tmp/nfsrdma-failable
# More than there are calls in any one step.
MOST_TRIES=100
SHARED_VARIABLES+=(MODULES COPIES MOST_TRIES)

# Copies our modules, with their imports renamed to rdma_shim's stand-ins.  The
# table of symbol versions would lack the new names, so it goes, which taints the kernel.
host_make_copies() {
	local module

	mkdir "$COPIES"
	nm "$(modinfo -n rdma_shim)" |
		awk '$2 == "T" && sub(/^shim_import_/, "", $3) { print $3, "shim_import_" $3 }' \
			>"$COPIES/renames"
	for module in "${MODULES[@]}"; do
		modprobe "$module"
		objcopy --strip-debug --remove-section="__version*" \
			--redefine-syms="$COPIES/renames" \
			"$(modinfo -n "$module")" "$COPIES/$module.ko"
	done
	host_unload_modules
}

# Left out: verbs, which fail inside the device, names that cannot fail, and
# operations that only the kernel itself calls.
no_allocator_is_missed() {
	local missed

	missed=$(nm --undefined-only "$COPIES"/*.ko | awk '
		$2 ~ /alloc|dup|create|(^|_)register/ &&
		$2 !~ /^(shim_import|nfsrdma|_*ib|__SC[KT]|__asan|__tracepoint|perf_trace)_|_base$/ &&
		$2 !~ /^(kmalloc_caches|kmalloc_size_roundup|rdma_create_qp|shrinker_register)$/ &&
		$2 !~ /^(init_on_alloc|is_vmalloc_addr|mempool_kmalloc|xprt_alloc_slot)$/ {
			print $2
		}')
	assert_eq "the list of imports with no stand-in in support/modules/shim/imports.c" "$missed" ""
}

count_failures() {
	wc -l <"$SHIM/faults"
}

# retry COMMAND...: until it succeeds.
retry() {
	local try

	for ((try = 0; try < MOST_TRIES; try++)); do
		if "$@" 2>/dev/null; then return; fi
	done
	"$@"
}

# Some failures do not fail the load, as the RDMA core ignores a client's failure
# to add a device.  So only a load during which nothing failed is kept.
host_try_load() {
	local module before

	before=$(<"$SHIM/faults")
	for module in "${MODULES[@]}"; do
		insmod "$COPIES/$module.ko" || break
	done
	[[ $(<"$SHIM/faults") == "$before" && -d /sys/module/$module ]] && return
	host_unload_modules
	return 1
}

host_listen() {
	host_start_nfsd_without_rdma
	retry write_to /proc/fs/nfsd/portlist "rdma $PORT"
	host_end_grace
}

# provoke_callback NAME: under NFSv4, the second write recalls a delegation.
provoke_callback() {
	local fd line

	on_server write_to "$EXPORT/$1" old
	exec {fd}<"$MNT/$1"
	read -r -u "$fd" line
	assert_eq "the file" "$line" old
	on_server write_to "$EXPORT/$1" new
	exec {fd}<&-
}

# Each failure can open a path that has calls of its own.
load_until_nothing_fails() {
	local round before after

	after=$(on_both count_failures)
	for ((round = 0; round < MOST_TRIES; round++)); do
		before=$after
		checked_queue "data$round" --max 256K --count 220
		# A listing takes a Reply chunk.
		ls -l "$MNT" >/dev/null
		provoke_callback "delegated$round"
		rm "$MNT/data$round"
		after=$(on_both count_failures)
		[[ $after != "$before" ]] || return 0
	done
	fail "calls still fail after $round rounds"
}

# assert_failed END CALL...: each was among the calls that failed there.
assert_failed() {
	local call failed

	failed=$("on_$1" cat "$SHIM/faults")
	note "calls that failed on the $1:"$'\n'"$failed"
	for call in "${@:2}"; do
		assert_match "the list of calls that failed on the $1" "$failed" "$call"
	done
}

# whole_life VERSION PLAN CALL...: the calls named must be among those that fail.
whole_life() {
	shrink_devices "" ""
	on_both shim_set faults "$2"
	defer on_both shim_set faults
	defer on_both host_unload_modules
	on_both retry host_try_load
	defer stop_nfsd
	on_server host_listen
	defer unmount_nfs
	retry try_mount "vers=$1,retry=0"
	load_until_nothing_fails
	unmount_nfs "$MNT"
	stop_nfsd
	on_both host_unload_modules
	assert_failed client "${@:3}"
	if two_hosts; then assert_failed server alloc post_send post_recv; fi
}

if ! client_is_ours || ! server_is_ours; then
	skip "needs our modules on both ends"
fi
use_shim
on_both host_make_copies
defer on_both rm -r "$COPIES"
export_fs tmpfs

CALLS=(kmalloc alloc_pd create_cq create_qp modify_qp alloc_mr map_mr_sg post_send post_recv
	post_send_partway rdma_resolve_addr rdma_connect xprt_register_transport)
if shim_bounces; then CALLS+=(dma_map_sg); fi

add_case "every allocator that the modules import can be made to fail" no_allocator_is_missed
add_case "each call fails on its first visit" whole_life 4.2 "visit=1 depth=$(by_effort 1 3)" \
	"${CALLS[@]}"
if full_effort; then
	for visit in 2 3; do
		add_case "each call fails on visit $visit" whole_life 3,nolock "visit=$visit depth=2" \
			kmalloc post_send post_recv
	done
fi
run_cases
