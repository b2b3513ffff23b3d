#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "nfsrdma status" and "nfsrdma top" tell the truth about live connections.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "$0")/lib/traffic.sh"

# read_status END ARRAY: the one connection of that role, as an associative array.
read_status() {
	local -n fields=$2
	local json pair='"([a-z_]+)": "?([^",]*)' line

	json=$("on_$1" nfsrdma status --json)
	json=${json#*\"connections\": \[}
	json=${json#*\"role\": \""$1"\"}
	while read -r line; do
		# shellcheck disable=SC2004,SC2034
		if [[ $line =~ $pair ]]; then fields[${BASH_REMATCH[1]}]=${BASH_REMATCH[2]}; fi
	done <<<"${json%%\}*}"
}

# inline_size PRIVATE_DATA BYTE: a size in RFC 8797's message, given in hexadecimal.
inline_size() {
	local message=${1#*f6ab0e18}

	[[ $message != "$1" ]] || fail "no RFC 8797 message in '$1'"
	echo $(((16#${message:2 * ($2 - 4):2} + 1) * 1024))
}

least() {
	echo $(($1 < $2 ? $1 : $2))
}

# Sets ASKED, GRANTED, READS, TO_SERVER and TO_CLIENT from the capture alone.
read_capture() {
	local source credits request_ird request answer_ord answer
	local client_ird client_data server_ord server_data

	while IFS=, read -r source credits request_ird request answer_ord answer; do
		if [[ $request ]]; then
			client_ird=$((request_ird)) client_data=$request
		elif [[ $answer ]]; then
			server_ord=$((answer_ord)) server_data=$answer
		elif [[ $source == "$NFSRDMA_SERVER" ]]; then
			GRANTED=$credits
		else
			ASKED=$credits
		fi
	done < <(capture_fields "rpcordma || infiniband.cm.req || infiniband.cm.rep" ip.src \
		rpcordma.flow_control infiniband.cm.req.{responderres,ip_cm.private} \
		infiniband.cm.rep.{initdepth,private} | tr '\t' ,)
	READS=$(least "$client_ird" "$server_ord")
	TO_SERVER=$(least "$(inline_size "$client_data" 6)" "$(inline_size "$server_data" 7)")
	TO_CLIENT=$(least "$(inline_size "$client_data" 7)" "$(inline_size "$server_data" 6)")
	note "on the wire: asked $ASKED, granted $GRANTED, $READS Reads," \
		"$TO_SERVER bytes to the server, $TO_CLIENT to the client"
}

agrees_with_a_capture() {
	local -A client server

	# No two values are alike, and each end decides some.
	set_sysctl client rdma_slot_table_entries 50
	set_sysctl client rdma_max_inline_write 2048
	set_sysctl client rdma_max_inline_read 32768
	set_sysctl server svc_rdma.max_requests 24
	set_sysctl server svc_rdma.max_req_size 6144
	set_sysctl server svc_rdma.max_outbound_read_requests 5
	start_capture
	mount_nfs vers=3
	dd if=/dev/zero of="$MNT/file" bs=16k count=4 oflag=direct status=none
	if client_is_ours; then read_status client client; fi
	if server_is_ours; then read_status server server; fi
	stop_capture
	read_capture

	if client_is_ours; then
		assert_eq "the client's credits" "${client[asked]} ${client[granted]}" "$ASKED $GRANTED"
		assert_eq "the client's IRD" "${client[ird]}" "$READS"
		assert_eq "the client's inline sizes" "${client[send_inline]} ${client[recv_inline]}" \
			"$TO_SERVER $TO_CLIENT"
		assert_eq "what decided them" "${client[send_inline_by]} ${client[recv_inline_by]}" \
			"tunable peer"
	fi
	if server_is_ours; then
		assert_eq "the server's credits" "${server[asked]} ${server[granted]}" "$ASKED $GRANTED"
		assert_eq "the server's ORD" "${server[ord]} ${server[ord_by]}" "$READS tunable"
		assert_eq "the server's inline sizes" "${server[recv_inline]} ${server[send_inline]}" \
			"$TO_SERVER $TO_CLIENT"
	fi
}

json_has_every_key() {
	local json field

	mount_nfs vers=3
	json=$(nfsrdma status --json)
	for field in $(</proc/net/nfsrdma); do
		[[ $field != *=* || $json == *"\"${field%%=*}\": "* ]] || fail "no $field in: $json"
	done
}

names_mounts_and_keeps_the_ending() {
	local id

	mount_nfs vers=3
	id=$(status_field id conn role=client state=established)
	assert_match "the status" "$(nfsrdma status --verbose)" \
		"Connection $id with server $NFSRDMA_SERVER:$PORT: established[^C]*mounts +$MNT"$'\n'
	assert_match "another namespace's status" "$(unshare --net nfsrdma status --verbose)" \
		"^Mounts[^C]*: over rdma, but not with these modules[^C]*$"
	unmount_nfs "$MNT"
	wait_until 30 has_record closed "id=$id"
	assert_match "the status" "$(nfsrdma status --verbose)" \
		"connection $id with server $NFSRDMA_SERVER:$PORT: closed"
}

terminal() {
	tmux -S "$TMP/tmux" -f /dev/null "$@"
}

terminal_shows() {
	[[ $(terminal capture-pane -p) =~ $1 ]]
}

top_in_a_terminal() {
	local busy="$NFSRDMA_SERVER +(server +[1-9] +)?[1-9]"
	local CLIENT_DIR=$MNT SERVER_DIR=$EXPORT

	mount_nfs vers=3
	# It must not pause: a slow guest takes longer to read the screen than a frame lasts.
	start_load data --depth 4 --max 16K
	terminal new-session -d -x 120 -y 10 "nfsrdma top --interval 0.5"
	defer terminal kill-server
	wait_until 60 terminal_shows "LATENCY.*${busy}[0-9.]* +[0-9.]+ [KM]iB .* [um]s "
	terminal resize-window -x 22 -y 10
	wait_until 60 terminal_shows $'\nPEER +RPC/s\n.*'"$busy"
	stop_loads
}

serve tmpfs
# tshark's fields are those of RoCE.
if [[ $NFSRDMA_PROVIDER == rxe ]] && two_hosts; then
	add_case "status agrees with a capture" agrees_with_a_capture
fi
if client_is_ours; then
	add_case "status names the mounts, keeps to its namespace and recalls the ending" \
		names_mounts_and_keeps_the_ending
	add_case "the JSON has every key of the status file" json_has_every_key
	add_case "top shows live rates in a wide and a narrow terminal" top_in_a_terminal
fi
run_cases
