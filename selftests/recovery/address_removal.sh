#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A server that loses its address cannot say goodbye.  When the address is back, I/O
# resumes long before the peer timeout, and the server's log has the true cause.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

GAP_SECONDS=3
SHARED_VARIABLES+=(GAP_SECONDS)

host_address() {
	ip address "$1" "$NFSRDMA_SERVER/24" dev "$NFSRDMA_NETDEV"
}

host_lose_address() {
	host_address delete
	sleep "$GAP_SECONDS"
	host_address add
}

resumes_soon() {
	local reads_only=()

	# Stock keeps no Replies, so without a session a WRITE waits for the whole peer timeout.
	server_is_ours || [[ $1 == 4.2 ]] || reads_only=(--writes 0)
	mount_nfs "vers=$1"
	start_io load "$MNT" --depth 4 --pause "$(by_effort 100 0)" "${reads_only[@]}"
	mark_logs
	defer on_server host_address replace
	on_server host_lose_address
	# Stock says goodbye from the address that has gone, which Soft-RoCE may not survive.
	if ! server_is_ours && on_server host_handshakes_have_failed; then
		note "the server's device has to be made anew"
		remove_device server
		restore_device server
	fi
	figure "NFS ${1%,*} resumes after the address is back, ms" \
		"$(resumed_after load "$(epoch_ms)")" "$(by_speed 4000 2500)"
	stop_io load
	if server_is_ours; then says_why server "address was removed"; fi
}

# A goodbye from an address that has just gone would end Soft-RoCE's handshakes for good.
device_survives() {
	local round

	mount_nfs vers=3,nolock,nconnect=4
	defer on_server host_address replace
	for ((round = 0; round < $(by_effort 6 30); round++)); do
		quietly stat --file-system "$MNT"{,}{,}
		GAP_SECONDS=0.1 on_server host_lose_address
		on_server assert_fails host_handshakes_have_failed
		force_disconnect
	done
}

host_handshakes_have_failed() {
	[[ $(rdma resource show qp type GSI) == *"state ERR"* ]]
}

serve tmpfs
for version in $(by_effort 3,nolock "3,nolock 4.2"); do
	add_case "NFS ${version%,*} resumes when the server's address returns" resumes_soon "$version"
done
if server_is_ours; then
	add_case "the server's device survives each removal" device_survives
fi
run_cases
