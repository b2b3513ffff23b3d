#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Other tests pass when rdma_shim records no violation.  This one shows that it
# does record them, and that it fails a call on request.

# shellcheck source=selftests/lib/shim.sh
source "$(dirname "$0")/lib/shim.sh"

# misuse MISTAKE: fails if the device refused to set the queue pair up.
misuse() {
	modprobe rdma_misuse "mistake=$1" 2>/dev/null && rmmod rdma_misuse
}

counts_correct_use() {
	shim_start
	misuse none
	shim_assert_no_violation
	assert_eq registrations "$(shim_value counters reg_mr)" 2
	assert_eq invalidations "$(shim_value counters local_inv)" 2
	assert_eq doorbells "$(shim_value counters send_doorbells)" 4
}

# notices MISTAKE LIMITS REGEX
notices() {
	shim_start "$2"
	misuse "$1" || true
	assert_match "the record" "$(<"$SHIM/violations")" "$3"
}

fails_the_chosen_call() {
	shim_start
	shim_set faults modify_qp=3
	assert_fails misuse none
	assert_eq "the failed call" "$(<"$SHIM/faults")" modify_qp
	misuse none
}

[[ $NFSRDMA_PROVIDER == rxe ]] || skip "needs rxe"
host_load_shim ours
defer host_unload_shim
add_case "correct use is counted and not blamed" counts_correct_use
add_case "unsignalled requests fill the queue" notices never_signal "" "send queue slots"
add_case "a CQ too small for a flush" notices small_cq "" "put in the CQ"
add_case "a valid key registered" notices register_twice "" "registered while"
add_case "an invalid key invalidated" notices invalidate_twice "" "invalidated while"
add_case "too many SGEs" notices many_sges "" "SGEs in a Receive"
add_case "a Read with no ORD" notices read_without_ord "" "ORD of 0"
add_case "an ORD above the device's" notices large_ord ord=2 "ORD: 3"
add_case "a queue deeper than the device's" notices none qp_wr=3 "send queue size"
add_case "a registration on a device with none" notices none fast_reg=0 "pages in an MR"
add_case "the chosen call fails, once" fails_the_chosen_call
if shim_bounces; then
	add_case "a request beyond its mapping" notices beyond_mapping "" "not mapped"
	add_case "a request against its mapping's direction" notices wrong_way "" "the other way"
	add_case "an unmap too early, and one too many" notices early_unmap "" \
		"before their request completed.*while their key is valid.*matches no mapping"
fi
run_cases
