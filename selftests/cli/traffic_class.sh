#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The traffic class of the host and of one server, in the status file and on the wire.

# shellcheck source=selftests/lib/figures.sh
source "$(dirname "$0")/lib/figures.sh"

is_roce() {
	[[ $NFSRDMA_PROVIDER != siw ]]
}

is_unconnected() {
	lacks_record conn
}

# connects_with CLIENT_CLASS [SERVER_CLASS [HOST]]
connects_with() {
	on_both patiently is_unconnected
	mount_nfs vers=3,nolock "$MNT" "${3:-$NFSRDMA_SERVER}:$EXPORT"
	dd if=/dev/zero of="$MNT/file" bs=64k count=1 oflag=direct status=none
	dd if="$MNT/file" of=/dev/null bs=64k iflag=direct status=none
	assert_eq "the client's class" "$(status_field traffic_class conn role=client)" "$1"
	assert_eq "the server's class" \
		"$(on_server status_field traffic_class conn role=server)" "${2:-$1}"
	unmount_nfs "$MNT"
}

set_class() {
	defer nfsrdma path load --config /dev/null
	nfsrdma path class "$@"
}

# The packets of the connection manager, opcode 100, are left out.
marks_both_directions() {
	set_sysctl client rdma_traffic_class 106
	start_capture
	connects_with 106
	stop_capture
	assert_eq "the senders and their ToS bytes" \
		"$(capture_fields "infiniband.bth.opcode < 100" ip.src ip.dsfield | sort -u)" \
		"$(printf '%s\t0x6a\n' "$NFSRDMA_SERVER" "$NFSRDMA_CLIENT" | sort)"
}

rule_wins_for_its_server() {
	set_sysctl client rdma_traffic_class 106
	set_class --temporary 198.18.9.1 32
	connects_with 106
	set_class --temporary "$NFSRDMA_SERVER" 160
	connects_with 160
	set_class --temporary "$NFSRDMA_SERVER" 0
	connects_with 0
	set_class --temporary "$NFSRDMA_SERVER" default
	connects_with 106
}

file_keeps_one_line() {
	local file=$TMP/paths.conf

	set_class --config "$file" "$NFSRDMA_SERVER" 32
	set_class --config "$file" "$NFSRDMA_SERVER" 96
	nfsrdma path add --config "$file" "$NFSRDMA_SERVER" 198.18.9.1
	nfsrdma path del --config "$file" "$NFSRDMA_SERVER" 198.18.9.1
	assert_eq "the file" "$(grep -v '^#' "$file")" "format 1"$'\n'"class $NFSRDMA_SERVER 96"
	nfsrdma path load --config /dev/null
	nfsrdma path load --config "$file"
	assert_match "the list" "$(nfsrdma path)" "Rules.  class $NFSRDMA_SERVER 96$"
	connects_with 96
	set_class --config "$file" "$NFSRDMA_SERVER" default
	assert_eq "the file" "$(grep -v '^#' "$file")" "format 1"
	assert_fails has_record rule
}

# server_has_its_own SERVER_CLASS: what the server then shows.
server_has_its_own() {
	defer restart_nfsd
	set_sysctl server svc_rdma.traffic_class 64
	set_sysctl client rdma_traffic_class 106
	restart_nfsd
	connects_with 106 "$1"
}

{ client_is_ours && server_is_ours; } || skip "needs our modules on both ends"
serve tmpfs
modprobe xprtrdma
if is_roce; then
	if two_hosts; then
		add_case "the client's class marks the packets of both ends" marks_both_directions
	fi
	add_case "a rule sets the class of one server" rule_wins_for_its_server
	add_case "the file of paths keeps a server's class" file_keeps_one_line
	add_case "on RoCE the server follows the client" server_has_its_own 106
else
	add_case "on iWARP each end has its own class" server_has_its_own 64
fi
run_cases
