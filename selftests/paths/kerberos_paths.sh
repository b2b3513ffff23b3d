#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Kerberos over several paths: Calls stay inside nfsd's window of sequence numbers, a resent
# one gets a new number, and a session under SP4_MACH_CRED sees only bound connections.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"
# shellcheck source=selftests/lib/realm.sh
source "$HERE/lib/realm.sh"

NFSD_LEASE=90

# The first rail is so slow that hundreds of Calls could pass one that it carries.  nfsd has one
# thread, since with more, a thread that is held up lets Calls pass whatever the transport does.
stays_in_the_window() {
	defer on_server write_to /proc/fs/nfsd/threads "$NFSD_THREADS"
	on_server write_to /proc/fs/nfsd/threads 1
	mount_afresh "vers=$1,sec=$2"
	server_is_ours || add_path "$NFSRDMA_SERVER" "${SERVERS[1]}"
	defer host_rail_netem 0
	host_rail_netem 0 rate 2mbit
	trace_events server rpcgss/rpcgss_svc_seqno_low
	start_io bulk "$MNT" --depth 4 --min 256K --max 256K --writes 100
	start_io small "$MNT" --depth 64 --max 512
	paths_carry_data "${SERVERS[@]::2}" "${SERVERS[@]::2}"
	sleep "$(by_effort 2 6)"
	stop_io bulk small
	assert_eq "the Calls that came too late" "$(count_events server seqno_low)" 0
	assert_steady
}

fails_over() {
	local rail

	mount_afresh "vers=$1,sec=$2"
	start_bulk load
	for rail in 0 1; do
		paths_carry_data "${SERVERS[@]::2}"
		break_rail "$rail" both:drop
		patiently rail_is_unused "$rail"
		paths_carry_data "${SERVERS[1 - rail]}"
		mend_rail "$rail" both:drop
	done
	stop_io load
}

# Another server would refuse the Calls of a second connection, each time it is used.
binds_one_connection() {
	add_path "$NFSRDMA_SERVER" "${SERVERS[1]}"
	mount_afresh vers=4.2,sec=krb5i
	start_bulk load
	paths_carry_data "$NFSRDMA_SERVER"{,,}
	assert_eq "the connections" "$(count_records conn role=client)" 1
	break_rail 0 both:drop
	paths_carry_data "${SERVERS[1]}"
	stop_io load
}

# They share their sequence numbers, so none may let its Calls overtake each other.
siblings_keep_to_one_path() {
	mount_afresh vers=3,nolock,noacl,sec=krb5,nconnect=2
	start_bulk load
	paths_carry_data "${SERVERS[@]::2}" "${SERVERS[@]::2}"
	patiently holds_connections client 2
	stop_io load
	assert_steady
}

# A resend would run the Call again, as a Reply that is signed for the first copy cannot be kept.
waits_for_a_lost_reply() {
	set_peer_timeouts 60
	mount_afresh vers=4.0,sec=krb5,actimeo=600
	second_rail_is_tested
	mkdir_outlasts_a_blip signed CREATE
}

need_rails 2
start_realm
serve tmpfs "$EXPORT" "$EXPORT_OPTIONS"
add_case "NFS 3 with krb5 stays in the window" stays_in_the_window 3,nolock,noacl krb5
if server_is_ours; then
	add_case "MKDIR of NFS 4.0 is not resent after a blip" waits_for_a_lost_reply
	add_case "with nconnect, each transport keeps to one path" siblings_keep_to_one_path
	for setup in $(by_effort 4.2/krb5p "3,nolock/krb5i 4.0/krb5 4.2/krb5p"); do
		add_case "NFS ${setup%%[,/]*} with ${setup#*/} stripes and fails over" \
			fails_over "${setup%/*}" "${setup#*/}"
	done
else
	add_case "NFS 4.2 under SP4_MACH_CRED only fails over" binds_one_connection
fi
run_cases
