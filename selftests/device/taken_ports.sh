#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Soft-iWARP shares TCP's ports, but the connection manager picks one without asking
# TCP.  A port that is taken costs nothing but another pick.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

PORT_RANGE=/proc/sys/net/ipv4/ip_local_port_range
NFS_PORT=2049
MOST_PORTS=16

# leave_ports TAKEN FREE: until the case ends, only so many local ports can be picked.
leave_ports() {
	# Above the usual range, and not those of the last case, which linger in TIME-WAIT.
	local first=$((61000 + MOST_PORTS * (BASHPID % 277))) port holder

	defer write_to "$PORT_RANGE" "$(<"$PORT_RANGE")"
	for ((port = first; port < first + $1; port++)); do
		write_to "$PORT_RANGE" "$port $port"
		# shellcheck disable=SC2034
		exec {holder}<>"/dev/tcp/$NFSRDMA_SERVER/$NFS_PORT"
	done
	write_to "$PORT_RANGE" "$first $((first + $1 + $2 - 1))"
}

# Without mount.nfs, which would try again.
mount_once() {
	mkdir -p "$MNT"
	mount --internal-only -t nfs "$NFSRDMA_SERVER:$EXPORT" "$MNT" \
		-o "vers=4.2,proto=rdma,port=$PORT,addr=$NFSRDMA_SERVER,clientaddr=$NFSRDMA_CLIENT" \
		-o noresvport &&
		umount "$MNT"
}

ping_once() {
	quietly nfsrdma ping --timeout 20 --count 1 "$NFSRDMA_SERVER"
}

# The same port is never picked twice in a row, so the second time starts with the taken one.
picks_again() {
	leave_ports 1 1
	mark_logs
	"$1"
	wait_until 10 host_holds_no cm_id
	"$1"
	assert_fails logged "^nfsrdma: "
}

mount_says_why() {
	leave_ports "$MOST_PORTS" 0
	mark_logs
	assert_exits "$MOUNT_FAILED" mount_once
	says_why client "TCP holds each local port"
	assert_eq "the number of lines" "$(log_since_mark | grep -c "^nfsrdma: ")" 1
	wait_until 10 host_holds_no cm_id qp cq mr pd
}

ping_says_why() {
	local output status=0

	leave_ports "$MOST_PORTS" 0
	output=$(ping_once 2>&1) || status=$?
	assert_match "the output" "$output" "TCP holds each local port.*ip_local_port_range"
	assert_eq "the exit status" "$status" 1
}

[[ $NFSRDMA_PROVIDER == siw ]] || skip "needs soft-iWARP"
client_is_ours || skip "needs our modules on the client"
serve tmpfs
add_case "a mount passes over a port that TCP holds" picks_again mount_once
add_case "ping passes over a port that TCP holds" picks_again ping_once
add_case "a mount says that TCP holds every port" mount_says_why
add_case "ping says that TCP holds every port" ping_says_why
run_cases
