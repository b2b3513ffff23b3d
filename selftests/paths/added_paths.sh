#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The paths that an operator names.  Our server is told to form no trunk, so that it
# stands for any other.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

FILE=/etc/nfsrdma/paths.conf
QUARANTINE=3
PEER_TIMEOUT=$(by_speed 10 3)

pays_nothing_unasked() {
	mount_afresh vers=3,nolock
	start_bulk load
	paths_carry_data "$NFSRDMA_SERVER"{,,}
	stop_io load
	assert_eq "the connections" "$(count_records conn role=client)" 1
}

adds_and_drains() {
	mount_afresh "vers=$1"
	start_bulk load
	mark_logs
	add_path "$NFSRDMA_SERVER" "${SERVERS[1]}" from "${CLIENTS[1]}"
	paths_carry_data "${SERVERS[@]::2}"
	nfsrdma path del --temporary "$NFSRDMA_SERVER" "$NFSRDMA_SERVER"
	patiently rail_is 0 off
	paths_carry_data "${SERVERS[1]}"
	nfsrdma path add --temporary "$NFSRDMA_SERVER" "$NFSRDMA_SERVER"
	nfsrdma path del --temporary "$NFSRDMA_SERVER" "${SERVERS[1]}" from "${CLIENTS[1]}"
	patiently rail_is_unused 1
	paths_carry_data "$NFSRDMA_SERVER"
	stop_io load
	assert_eq "the paths and the rules that are left" \
		"$(count_records path) $(count_records rule)" "1 0"
	assert_steady
	assert_fails logged nfsrdma:
}

# Each rail in turn.  Without a session, a WRITE keeps its connection for the peer timeout, and
# then waits before it comes from another address.
fails_over() {
	local rail since stall

	set_sysctl client rdma_peer_timeout "$PEER_TIMEOUT"
	add_path "$NFSRDMA_SERVER" "${SERVERS[1]}"
	mount_afresh "vers=$1"
	start_io load "$MNT" --depth 1 --max 4K --writes "$2"
	for rail in 0 1; do
		since=$(epoch_ms)
		break_rail "$rail" both:drop
		patiently rail_is_unused "$rail"
		io_advances load
		stall=$(longest_stall load "$since")
		figure "NFS ${1%,*} with $2% writes pauses, ms" "$stall" \
			$(($3 + ($3 > 0) * PEER_TIMEOUT * 1000 + $(by_speed 6000 2000)))
		assert_number "the pause" "$stall" -ge "$3"
		mend_rail "$rail" both:drop
		# The mount would go back to its first path by itself.
		((rail)) || nfsrdma path del --temporary "$NFSRDMA_SERVER" "$NFSRDMA_SERVER"
	done
	stop_io load
}

# The server's reply cache knows a copy that comes between the same two addresses.
same_addresses_need_no_quarantine() {
	local since

	spare_addresses 1
	set_sysctl client rdma_path_quarantine 60
	add_path "$NFSRDMA_SERVER" 192.0.2.101 from "$NFSRDMA_CLIENT"
	mount_afresh vers=3,nolock
	start_io load "$MNT" --depth 1 --max 4K --writes 100
	since=$(epoch_ms)
	force_disconnect
	io_advances load
	figure "a WRITE pauses, ms" "$(longest_stall load "$since")" 10000
	stop_io load
}

# The other address may be another node of a pool, with a reply cache of its own.
other_destination_needs_quarantine() {
	local since

	spare_addresses 1
	filter_ingress server
	add_path "$NFSRDMA_SERVER" 192.0.2.101 from "$NFSRDMA_CLIENT"
	mount_afresh vers=3,nolock,actimeo=600
	exec 9>"$MNT/pool"
	trace_events server sunrpc/svc_defer
	defer kill_job writer
	stall_exports
	host_start_job writer bash -c 'exec dd if=/dev/zero bs=512 count=1 oflag=direct >&9'
	exec 9>&-
	patiently has_events server svc_defer:
	defer on_server tc filter delete dev "$NFSRDMA_NETDEV" ingress
	on_server tc filter add dev "$NFSRDMA_NETDEV" ingress protocol ip u32 \
		match ip dst "$NFSRDMA_SERVER/32" action drop
	since=$(epoch_ms)
	force_disconnect
	resume_exports
	job_succeeds writer
	assert_eq "the connection" "$(status_field peer conn use=main)" "192.0.2.101:$PORT"
	assert_number "the WRITE's wait, in ms," $(($(epoch_ms) - since)) -ge "${QUARANTINE}000"
}

waits_for_a_lost_reply() {
	set_peer_timeouts 60
	add_path "$NFSRDMA_SERVER" "${SERVERS[1]}"
	mount_afresh vers=3,nolock,noacl,actimeo=600
	mkdir_outlasts_a_blip unkept MKDIR
}

sixteen_paths_of_both_families() {
	spare_addresses 14
	seq -f "add server 192.0.2.%g" 101 114 >"$TMP/paths"
	echo "add server 2001:db8:1::1 from 2001:db8:1::2" >>"$TMP/paths"
	defer nfsrdma path load --config /dev/null
	nfsrdma path load --config "$TMP/paths"
	mount_afresh vers=3,nolock
	start_io load "$MNT" --depth 32 --min 16K --max 32K
	paths_carry_data 192.0.2.{1,{101..114}} 2001:db8:1::1
	stop_io load
}

own_the_file() {
	[[ ! -e $FILE ]] || skip "this host has its own $FILE"
	defer nfsrdma path load --config /dev/null
	defer rm -rf "${FILE%/*}"
}

# With the first rail dead, the mount works only if the rule is there before it.
file_applies_before_the_first_mount() {
	own_the_file
	nfsrdma path add server "${SERVERS[1]}" from "${CLIENTS[1]}"
	assert_eq "the file's rules" "$(grep -v '^#' "$FILE")" \
		"format 1"$'\n'"add server ${SERVERS[1]} from ${CLIENTS[1]}"
	host_unload_modules
	break_rail 0 client:device
	mount_nfs vers=4.2,retry=0 "$MNT" "server:$EXPORT"
	assert_eq "the connection" "$(status_field peer conn use=main)" "${SERVERS[1]}:$PORT"
}

edits_keep_other_lines() {
	local kept=$'# ours\r\n\r\n\tnfsrdma path add\tother.invalid  198.18.9.1 # rack 9\r'

	own_the_file
	mkdir "${FILE%/*}"
	printf '%s\nadd server %s' "$kept" "${SERVERS[1]}" >"$FILE"
	nfsrdma path load
	assert_eq "the rules" "$(count_records rule)" 2
	nfsrdma path add "$NFSRDMA_SERVER" "${SERVERS[1]}"
	nfsrdma path del "$NFSRDMA_SERVER" "${SERVERS[1]}"
	assert_eq "the file" "$(<"$FILE")" "$kept"
	assert_eq "the rule that is left" "$(status_field name rule)" other.invalid
}

# refuses REGEX COMMAND...
refuses() {
	local before message

	before=$(cat "$FILE" && status_records rule)
	if message=$("${@:2}" 2>&1); then fail "'${*:2}' succeeded"; fi
	assert_match "the complaint" "$message" "$1"
	assert_eq "the file and the rules" "$(cat "$FILE" && status_records rule)" "$before"
}

mistakes_change_nothing() {
	local line

	own_the_file
	nfsrdma path add "$NFSRDMA_SERVER" "${SERVERS[1]}"
	refuses "only root" setpriv --reuid 65534 nfsrdma path add "$NFSRDMA_SERVER" 198.18.9.1
	refuses "only root" setpriv --reuid 65534 nfsrdma path del "$NFSRDMA_SERVER" "${SERVERS[1]}"
	refuses "only root" unshare --user --map-root-user --net nfsrdma path load --config /dev/null
	refuses "no such path" nfsrdma path del "$NFSRDMA_SERVER" 198.18.9.1
	printf 'add server 198.18.9.1\nadd server 198.18.9\n' >>"$FILE"
	line=$(wc -l <"$FILE")
	refuses "$FILE:$line: '198.18.9' is not" nfsrdma path load
	refuses "$FILE:$line: " nfsrdma path add "$NFSRDMA_SERVER" 198.18.9.2
	assert_match "doctor's report" "$(nfsrdma doctor || true)" "FAIL +paths +$FILE:$line: "

	mark_logs
	host_unload_modules
	mount_nfs vers=3,nolock
	assert_eq "the rules" "$(count_records rule)" 0
	patiently logged "$FILE:$line: "
}

namespaces_have_their_own_rules() {
	local theirs

	own_the_file
	add_path "$NFSRDMA_SERVER" "${SERVERS[1]}"
	theirs=$(unshare --net sh -ec \
		"nfsrdma path add 198.18.9.1 198.18.9.2 2>/dev/null; cat /proc/net/nfsrdma")
	assert_match "the namespace's records" "$theirs" "^rule [^"$'\n'"]* peer=198.18.9.2 local=-$"
	assert_eq "the host's rules" "$(status_field peer rule)" "${SERVERS[1]}"
	assert_fails test -e "$FILE"
}

need_rails 2
if server_is_ours; then set_sysctl server svc_rdma.multipath 0; fi
set_sysctl client rdma_path_quarantine "$QUARANTINE"
serve tmpfs
add_case "a server gets one connection until a path is added" pays_nothing_unasked
for version in $(by_effort 4.2 "3,nolock 4.0 4.2"); do
	add_case "NFS ${version%,*}: a path is added, and drains with no resend" adds_and_drains "$version"
done
add_case "NFS 4.2 fails over at once" fails_over 4.2 100 0
add_case "NFS 3 fails over at once, to read" fails_over 3,nolock 0 0
add_case "NFS 3 fails over after a quarantine, to write" fails_over 3,nolock 100 "${QUARANTINE}000"
add_case "MKDIR of NFS 3 is not resent after a blip" waits_for_a_lost_reply
add_case "a reconnect between the same addresses has no quarantine" same_addresses_need_no_quarantine
add_case "a resend to another address of a pool waits" other_destination_needs_quarantine
add_case "sixteen paths, over IPv4 and IPv6" sixteen_paths_of_both_families
add_case "a network namespace has rules of its own" namespaces_have_their_own_rules
add_case "edits of the file keep its other lines" edits_keep_other_lines
add_case "the file applies before the first mount" file_applies_before_the_first_mount
add_case "mistakes and ordinary users change nothing" mistakes_change_nothing
run_cases
