#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Up to 16 connections share a deep queue, over IPv4 and IPv6, and none stalls
# when it has few slots.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "$0")/lib/traffic.sh"

spread_load() {
	local wanted busy

	# A long backlog makes Soft-RoCE resend, and a resent registration ends its connection.
	checked_queue queue --count "$(by_effort 600 3000)" --max "$(by_speed 16K 64K)"
	[[ $(mountstats) =~ nconnect=([0-9]+) ]]
	wanted=${BASH_REMATCH[1]}
	busy=$(mountstats | awk '$1 == "xprt:" && $8 >= 10 { n++ } END { print n + 0 }')
	assert_eq "the number of connections that sent 10 Calls or more" "$busy" "$wanted"
}

# The RPCs that find no slot wait in a backlog that has no timeout.
wait_for_slots() {
	spread_load
	assert_used backlog_use
}

V42=$(begin_scope; serve tmpfs >&2; nconnect_version 4.2)
V41=${V42/4.2/4.1}

add_across "a deep queue" spread_load "tmpfs/$V41/default/nconnect=16,proto=rdma6" \
	full: tmpfs/3/1024/nconnect=2 "tmpfs/$V41/default/nconnect=16" \
	"ext4/$V42/default/nconnect=8,proto=rdma6"
add_step set_sysctl client rdma_slot_table_entries 4
# A slow client may submit no faster than it is answered, and then never fills 64 slots.
add_across "4 slots each" wait_for_slots "tmpfs/3/1024/nconnect=$(by_speed 2 16)" \
	full: tmpfs/3/1024/nconnect=16 "tmpfs/$V42/default/nconnect=2"
run_cases
