#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "nfsrdma ping" needs none of the modules, and foretells what a mount gets.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

PING=(nfsrdma ping --timeout 20 --interval 0.01)

without_modules() {
	local output

	if two_hosts; then host_unload_modules; fi
	output=$("${PING[@]}" --count 3 "$NFSRDMA_SERVER")
	note "$output"
	assert_match "the output" "$output" "Reply 3: [0-9.]+ [um]?s, [1-9][0-9]* credits granted"
	assert_match "the output" "$output" "3 sent, 3 answered"
	if two_hosts; then
		[[ ! -d /sys/module/nfsrdma_core && ! -d /sys/module/rpcrdma ]] ||
			fail "a module was loaded"
	fi
}

foretells_a_mount() {
	local json key value

	set_sysctl client rdma_slot_table_entries 50
	set_sysctl client rdma_max_inline_write 2048
	set_sysctl client rdma_max_inline_read 65536
	set_sysctl client rdma_max_inbound_read_requests 5
	json=$("${PING[@]}" --count 1 --json "$NFSRDMA_SERVER")
	mount_nfs vers=3
	for key in {credits,ird,ord,send_inline,recv_inline}{,_by}; do
		value=$(status_field "$key" conn role=client state=established)
		assert_match "ping's $key" "$json" "\"$key\": \"?$value\"?,"
	done
}

# fails_with REGEX ARGUMENT...
fails_with() {
	local output status=0

	output=$(nfsrdma ping "${@:2}" 2>&1) || status=$?
	assert_match "the output" "$output" "$1"
	assert_eq "the exit status" "$status" 1
}

host_received_bytes() {
	status_sum received_bytes conn role=server state=established
}

host_has_received() {
	has_record conn role=server state=established "$2" && (($(host_received_bytes) >= $1))
}

# server_sees BYTES KEY=VALUE ARGUMENT...: the first Call, while the ping waits to send the second.
server_sees() {
	local pid

	nfsrdma ping --timeout 20 --interval 60 --json "${@:3}" >"$TMP/ping" &
	pid=$!
	defer end_process "$pid"
	wait_until 30 grep -q time_us "$TMP/ping"
	! server_is_ours || on_server host_has_received "$1" "$2" ||
		fail "the server has: $(on_server status_records conn)"
	end_process "$pid"
	OUTPUT=$(<"$TMP/ping")
}

end_process() {
	kill "$1" 2>/dev/null || true
}

sizes() {
	server_sees 900 long_calls=0 --size 897 "$NFSRDMA_SERVER"
	assert_match "the output" "$OUTPUT" '"size": 900,[[:space:]]+"inline": true'
	server_sees 1048576 long_calls=1 --size 1M "$NFSRDMA_SERVER"
	assert_match "the output" "$OUTPUT" '"size": 1048576,[[:space:]]+"inline": false'
}

other_source() {
	local source=${NFSRDMA_CLIENT%.*}.77

	ip address add "$source/24" dev "$NFSRDMA_NETDEV"
	defer ip address delete "$source/24" dev "$NFSRDMA_NETDEV"
	server_sees 40 "client=$source" --source "$source" "$NFSRDMA_SERVER"
	assert_match "the output" "$OUTPUT" "\"local\": \"$source\""
}

# The RDMA core can miss a quick ARP reply.
cold_neighbour() {
	for _ in {1..6}; do
		ip neighbour flush dev "$NFSRDMA_NETDEV"
		quietly "${PING[@]}" --count 1 "$NFSRDMA_SERVER"
	done
}

absent_host() {
	local start

	# A link of our own, on which ARP gets no answer.
	ip link add nfsrdma0 type veth peer name nfsrdma1
	defer ip link delete nfsrdma0
	ip address add 198.51.100.2/24 dev nfsrdma0
	ip link set nfsrdma0 up
	ip link set nfsrdma1 up
	start=$(now_ms)
	fails_with "no host answers" --timeout 1 198.51.100.1
	assert_number "the milliseconds taken" $(($(now_ms) - start)) -ge 1000
}

silent_server() {
	local start

	# The server's adapter ignores frames for another link address.
	ip neighbour replace "$NFSRDMA_SERVER" dev "$NFSRDMA_NETDEV" lladdr 02:00:00:00:00:99
	defer ip neighbour delete "$NFSRDMA_SERVER" dev "$NFSRDMA_NETDEV"
	start=$SECONDS
	fails_with "did not answer" --timeout 1 "$NFSRDMA_SERVER"
	assert_number "the seconds taken" $((SECONDS - start)) -le 15
}

serve tmpfs
add_case "it gets Replies with no module loaded" without_modules
if client_is_ours; then
	add_case "it foretells what a mount negotiates" foretells_a_mount
fi
add_case "its Calls have the size that is asked for" sizes
if [[ $NFSRDMA_LAB ]]; then
	add_case "it connects from the source that is asked for" other_source
fi
add_case "a port with no listener is named" fails_with \
	"$NFSRDMA_SERVER:20050: nothing listens there" --port 20050 "$NFSRDMA_SERVER"
if two_hosts && [[ $NFSRDMA_NETDEV ]]; then
	add_case "it finds a server whose link address is not known yet" cold_neighbour
	if full_effort; then add_case "it seeks an absent host until its timeout" absent_host; fi
	add_case "it gives up on a silent server in time" silent_server
fi
run_cases
