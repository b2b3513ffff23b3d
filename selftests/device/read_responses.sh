#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The server's RDMA Reads keep clear of faults in Soft-RoCE, which show when the
# client's packets are late, lost or refused.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"

RC_READ_RESPONSE_FIRST=0x0d
RC_READ_RESPONSE_ONLY=0x10
RC_ACKNOWLEDGE=0x11

need_filters() {
	[[ $NFSRDMA_PROVIDER == rxe ]] || skip "needs Soft-RoCE"
	two_hosts || skip "needs two hosts"
	modprobe -qa cls_u32 "$@" || skip "needs the modules cls_u32 $*"
}

# filter_opcode PARENT OPCODE TC_ARGUMENT...: the opcode follows the IP and UDP headers.
filter_opcode() {
	tc filter add dev "$NFSRDMA_NETDEV" parent "$1" protocol ip u32 \
		match ip dport 4791 0xffff match u8 "$2" 0xff at 28 "${@:3}"
}

# impair_opcode OPCODE NETEM_ARGUMENT...
impair_opcode() {
	need_filters sch_prio
	tc qdisc add dev "$NFSRDMA_NETDEV" root handle 1: prio
	defer tc qdisc delete dev "$NFSRDMA_NETDEV" root
	tc qdisc add dev "$NFSRDMA_NETDEV" parent 1:3 handle 3: netem "${@:2}"
	filter_opcode 1: "$1" flowid 1:3
}

# refuse_opcode OPCODE ONE_IN: unlike a queue, the egress hook tells the sender of a drop.
refuse_opcode() {
	local egress=ffff:fff3

	need_filters sch_ingress act_gact
	tc qdisc add dev "$NFSRDMA_NETDEV" clsact
	defer tc qdisc delete dev "$NFSRDMA_NETDEV" clsact
	filter_opcode $egress "$1" action pass random determ drop "$2"
}

# qdisc_count KIND packets|drops
qdisc_count() {
	tc -s -j qdisc show dev "$NFSRDMA_NETDEV" | jq ".[] | select(.kind == \"$1\").$2"
}

# write_and_verify ROUNDS SIZE: one RDMA Read holds each WRITE's bulk.
write_and_verify() {
	local round

	mount_nfs vers=3,nolock,wsize=65536
	for ((round = 1; round <= $1; round++)); do
		quietly iocheck fill --seed "$round" --size "$2" --direct "$MNT/file"
		quietly on_server iocheck verify --seed "$round" --size "$2" "$EXPORT/file"
	done
}

# When an old acknowledgement arrives amid a Read's response, Soft-RoCE completes the
# Read as a success, half done, and then fails the queue pair.  A server that believed
# it would write whatever its pages held before.
late_acknowledgements() {
	impair_opcode $RC_ACKNOWLEDGE delay 15ms 15ms
	write_and_verify "$(by_effort 4 12)" 2M
	assert_number "the acknowledgements delayed" "$(qdisc_count netem packets)" -ge 16
	figure "connects" "$(xprt_stat connects)"
}

# Asked for a whole Read again after an empty RDMA Write, Soft-RoCE warns and fails the
# queue pair.
lost_responses() {
	impair_opcode $RC_READ_RESPONSE_FIRST loss 30%
	write_and_verify "$(by_effort 1 4)" 2M
	assert_number "the responses lost" "$(qdisc_count netem drops)" -ge 1
	assert_eq "connects" "$(xprt_stat connects)" 1
}

# If the interface refuses a response's only packet, Soft-RoCE sends it again as a last
# packet.  The other end then completes the Read as a success, with none of its bytes.
refused_responses() {
	refuse_opcode $RC_READ_RESPONSE_ONLY 7
	write_and_verify "$(by_effort 1 4)" 2M
	assert_number "the responses refused" "$(qdisc_count clsact drops)" -ge 1
	# However soon they break, every few connections complete a WRITE.
	figure "connects" "$(xprt_stat connects)" "$(by_effort 100 400)"
}

serve tmpfs
add_case "a late acknowledgement cuts no WRITE short" late_acknowledgements
add_case "a lost response costs no connection" lost_responses
add_case "a refused response cuts no WRITE short" refused_responses
run_cases
