#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# When an old acknowledgement arrives amid the response to an RDMA Read, Soft-RoCE
# completes the Read as a success, half done, and then fails the queue pair.  A
# server that believed it would write whatever its pages held before.

# shellcheck source=selftests/lib_jobs.sh
source "$(dirname "$0")/lib_jobs.sh"

# A packet's opcode follows the IP and UDP headers.
RC_ACKNOWLEDGE=0x11

delay_acknowledgements() {
	local device=(dev "$NFSRDMA_NETDEV")

	modprobe -qa sch_prio cls_u32 || skip "needs the prio queue and the u32 classifier"
	tc qdisc add "${device[@]}" root handle 1: prio
	defer tc qdisc delete "${device[@]}" root
	tc qdisc add "${device[@]}" parent 1:3 handle 3: netem delay 15ms 15ms
	tc filter add "${device[@]}" parent 1: protocol ip u32 match ip dport 4791 0xffff \
		match u8 $RC_ACKNOWLEDGE 0xff at 28 flowid 1:3
}

delayed_packets() {
	tc -s -j qdisc show dev "$NFSRDMA_NETDEV" | jq '.[] | select(.kind == "netem").packets'
}

# Each WRITE is one RDMA Read, so whichever is cut short is the last of its transfer.
writes_are_whole() {
	local round

	[[ $NFSRDMA_PROVIDER == rxe ]] || skip "needs Soft-RoCE"
	two_hosts || skip "needs two hosts"
	delay_acknowledgements
	mount_nfs vers=3,nolock,wsize=65536
	for ((round = 1; round <= $(by_effort 4 12); round++)); do
		quietly iocheck fill --seed "$round" --size 2M --direct "$MNT/file"
		quietly on_server iocheck verify --seed "$round" --size 2M "$EXPORT/file"
	done
	assert_number "the acknowledgements delayed" "$(delayed_packets)" -ge 16
	figure "connects" "$(xprt_stat connects)"
}

serve tmpfs
run_case "a late acknowledgement cuts no WRITE short" writes_are_whole
finish
