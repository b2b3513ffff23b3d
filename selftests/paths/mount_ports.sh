#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# remoteports= and localports= become paths.  Our server is told to form no trunk, so that
# it offers none itself.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"
# shellcheck source=selftests/lib/helper.sh
source "$HERE/lib/helper.sh"

BOTH=${SERVERS[0]}~${SERVERS[1]-}

# rules_are TEXT: "ADDRESS from SOURCE" for each.
rules_are() {
	assert_eq "the rules" \
		"$(status_records rule | sed -E 's/.* peer=([^ ]*) local=([^ ]*).*/\1 from \2/')" "$1"
}

mount_with_ports() {
	patiently no_transport_is_left
	defer nfsrdma path load --config /dev/null
	defer patiently no_transport_is_left
	helper_mount "$@"
}

both_rails_carry_data() {
	mount_with_ports "vers=3,nolock,spread_reads,remoteports=$BOTH,localports=${NETDEVS[1]}~${CLIENTS[0]}"
	rules_are "${SERVERS[1]} from ${CLIENTS[1]}"
	assert_match "the list" "$(nfsrdma path)" "from ${CLIENTS[1]}  # from a mount option"
	assert_fails test -e /etc/nfsrdma/paths.conf
	nfsrdma path load --config /dev/null
	start_bulk load
	paths_carry_data "${SERVERS[@]::2}"
	stop_io load
}

paths_do_not_outlive_their_mount() {
	mount_with_ports "vers=3,nolock,remoteports=$BOTH"
	rules_are "${SERVERS[1]} from -"
	unmount_nfs "$MNT"
	mount_with_ports vers=3,nolock
	rules_are ""
	unmount_nfs "$MNT"
	patiently no_transport_is_left
	helper_fails 32 "mount.nfs: " "vers=3,nolock,remoteports=$BOTH" "$MNT" "$NFSRDMA_SERVER:/absent"
	rules_are ""
}

dns_names_the_ports() {
	printf '%s pool\n' "${SERVERS[@]::2}" | cat /etc/hosts - >"$TMP/hosts"
	mount --bind "$TMP/hosts" /etc/hosts
	defer umount /etc/hosts
	RESOLV_MULTI=on mount_with_ports vers=4.2,remoteports=dns "$MNT" "pool:$EXPORT"
	runs_over rdma
	assert_eq "the paths" "$(status_field peer path name=pool | sort)" \
		"$(printf '%s\n' "${SERVERS[@]::2}" | sort)"
}

first_rail_may_be_dead() {
	break_rail 0 client:device
	mount_with_ports "vers=4.2,remoteports=$BOTH"
	runs_over rdma
	assert_eq "the connection" "$(status_field peer conn use=main)" "${SERVERS[1]}:$PORT"
}

late_interface_is_used() {
	patiently no_transport_is_left
	defer nfsrdma path load --config /dev/null
	defer patiently no_transport_is_left
	break_rail 1 client:address
	stop_nfsd
	defer on_server host_end_grace
	helper_mount "vers=3,nolock,bg,retry=2,remoteports=$BOTH,localports=${NETDEVS[0]}~${NETDEVS[1]}"
	said "leaving out ${NETDEVS[1]}"
	mend_rail 1 client:address
	resume_nfsd
	patiently is_mounted
	patiently has_record rule "peer=${SERVERS[1]}" "local=${CLIENTS[1]}"
}

need_rails 2
client_is_ours || skip "needs our modules on the client"
if server_is_ours; then set_sysctl server svc_rdma.multipath 0; fi
serve_greeting
add_case "remoteports= and localports= put data on both rails" both_rails_carry_data
add_case "the next mount inherits no path, and a failed one leaves none" paths_do_not_outlive_their_mount
add_case "remoteports=dns takes every address of the name" dns_names_the_ports
add_case "it mounts over RDMA while the first rail is dead" first_rail_may_be_dead
add_case "an interface that gets its address late is used" late_interface_is_used
run_cases
