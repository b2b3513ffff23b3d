# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# base.sh, and more for tests that check traffic: cases that run across file
# systems, versions and thresholds, checked I/O, and proof of what was sent.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "${BASH_SOURCE[0]}")/base.sh"

# Proof of what was sent

# The columns of an operation's line in mountstats.
declare -A OP_COLUMNS=([calls]=2 [transmissions]=3 [timeouts]=4 [bytes_sent]=5
	[bytes_received]=6 [queue_ms]=7 [round_trip_ms]=8 [total_ms]=9 [errors]=10)

# op_stat OPERATION [COLUMN]: for $MNT; by default, the number of calls.
op_stat() {
	mountstats | awk -v op="$1:" -v column="${OP_COLUMNS[${2:-calls}]}" '
		$1 == op { print $column; found = 1 }
		END { exit !found }'
}

# assert_op OPERATION COLUMN OPERATOR BOUND
assert_op() {
	assert_number "the count of $1 $2" "$(op_stat "$1" "$2")" "$3" "$4"
}

# assert_used FIELD...: each of these XPRT_FIELDS has counted something.
assert_used() {
	local field

	for field; do
		assert_number "the count of $field" "$(xprt_stat "$field")" -gt 0
	done
}

# assert_steady [OPERATION]: each transport of $MNT is on its first connection.
# A resend would hide a reply that was lost or garbled, so there must be none,
# except of the operation named.  Stock counts a failed marshal whenever it waits
# for more MRs.
assert_steady() {
	local faults

	faults=$(mountstats | awk -v names="${XPRT_FIELDS[*]}" -v resent="${1:-}:" \
		-v modules="$NFSRDMA_CLIENT_MODULES" '
		$1 == "xprt:" && $2 == "rdma" {
			transports++
			for (i = split(names, name); i; i--)
				xprt[name[i]] = $(i + 2)
			if (xprt["connects"] != 1)
				print "a transport connected " xprt["connects"] " times"
			if (xprt["bad_xids"] + xprt["bad_replies"] ||
			    (modules == "ours" && xprt["failed_marshals"]))
				print "a transport counted bad messages:" $0
		}
		per_op && NF && $1 != resent && $2 != $3 {
			print $1, $2 " calls took " $3 " transmissions"
		}
		$1 == "per-op" { per_op = 1 }
		END { if (!transports) print "the mount is not over RDMA" }')
	[[ $faults ]] || return 0
	fail "$faults"$'\n'"$(on_both last_complaints)"
}

# last_complaints: what our modules last said on this host.
last_complaints() {
	dmesg | sed -n "/ nfsrdma: /s/^/$HOSTNAME: /p" | tail -n 5
}

# inline_thresholds: the distinct thresholds of the client's connections.
inline_thresholds() {
	local server_limit name size

	if client_is_ours; then
		status_field send_inline conn role=client
		status_field recv_inline conn role=client
	else
		server_limit=$(on_server host_sysctl svc_rdma.max_req_size)
		for name in rdma_max_inline_read rdma_max_inline_write; do
			size=$(host_sysctl "$name")
			echo $((size < server_limit ? size : server_limit))
		done
	fi | sort -un
}

# Kernel trace events, for what mountstats does not count

TRACE_INSTANCES=/sys/kernel/tracing/instances
SHARED_VARIABLES+=(TRACE_INSTANCES)

host_start_trace() {
	local instance=$TRACE_INSTANCES/nfsrdma-$1 event

	mkdir "$instance"
	for event in "${@:2}"; do
		echo 1 >"$instance/events/$event/enable"
	done
}

# trace_events client|server SYSTEM/EVENT...: record these until this scope ends.
trace_events() {
	defer "on_$1" rmdir "$TRACE_INSTANCES/nfsrdma-$1"
	"on_$1" host_start_trace "$@"
}

# count_events client|server REGEX: how many recorded events match.
count_events() {
	"on_$1" grep -Ec -- "$2" "$TRACE_INSTANCES/nfsrdma-$1/trace" || (($? == 1))
}

# has_events client|server REGEX [COUNT]: suits wait_until.
has_events() {
	(($(count_events "$1" "$2") >= ${3:-1}))
}

# Cases across set-ups

# server_runs VERSION: whether the server's kernel is of that series.
server_runs() {
	[[ $(on_server uname -r) == "$1".* ]]
}

declare -A EXPORTED=()
# Waiting for ext4's journal would only take time.
EXPORT_OPTIONS=async

# in_setup SETUP COMMAND...: mount, and run the command with these variables set.
#   FILE_SYSTEM, VERSION, INLINE    from the set-up
#   CLIENT_DIR, SERVER_DIR          one empty directory, as each host sees it
# The command may set RESENT to an operation that it causes to be sent twice.
in_setup() {
	local options host=$NFSRDMA_SERVER

	IFS=/ read -r FILE_SYSTEM VERSION INLINE options <<<"$1"
	if [[ $INLINE != default ]]; then
		set_sysctl client rdma_max_inline_read "$INLINE"
		set_sysctl client rdma_max_inline_write "$INLINE"
	fi
	if [[ $options == *proto=rdma6* ]]; then
		[[ $NFSRDMA_SERVER6 ]] || skip "needs NFSRDMA_SERVER6"
		host=[$NFSRDMA_SERVER6]
	fi
	mount_nfs "vers=$VERSION${options:+,$options}" "$MNT" "$host:$EXPORT-$FILE_SYSTEM"
	CLIENT_DIR=$MNT/$KTAP_TESTNO
	SERVER_DIR=$EXPORT-$FILE_SYSTEM/$KTAP_TESTNO
	mkdir "$CLIENT_DIR"
	defer on_server rm -rf "$SERVER_DIR"
	"${@:2}"
	assert_steady "${RESENT:-}"
}

# add_across NAME FUNCTION SETUP... [full: SETUP...]: one case for each set-up,
# taken from the second list, if there is one, at full effort.  A set-up is
# FILE_SYSTEM/VERSION/INLINE[/MOUNT_OPTIONS], and INLINE is a size or "default".
add_across() {
	local name=$1 function=$2 setups=${*:3} setup file_system

	for setup in $(by_effort "${setups%full:*}" "${setups#*full:}"); do
		file_system=${setup%%/*}
		if [[ ! -v EXPORTED[$file_system] ]]; then
			export_fs "$file_system" "$EXPORT-$file_system" "$EXPORT_OPTIONS"
			((${#EXPORTED[@]})) || start_nfsd
			EXPORTED[$file_system]=yes
		fi
		add_case "$name: $setup" in_setup "$setup" "$function"
	done
}

# Checked I/O, for cases under in_setup

# result_field KEY TEXT: one value from a program's line of key=value words.
result_field() {
	[[ " $2" =~ \ $1=([^ ]*) ]] || fail "no $1 in '$2'"
	echo "${BASH_REMATCH[1]}"
}

# check_on_server NAME: the client's writes reached the server's own file system.
check_on_server() {
	quietly on_server iocheck verify --map "$SERVER_DIR/$1.map" "$SERVER_DIR/$1"
}

# larger_page: of the two hosts.  Its boundaries are boundaries on both.
larger_page() {
	local here there

	here=$(getconf PAGESIZE)
	there=$(on_server getconf PAGESIZE)
	echo $((here > there ? here : there))
}

# checked_sweep NAME IOCHECK_OPTION...: the server writes the file, the client
# sweeps it, and the server checks it.  No read or write may end in a cache.
checked_sweep() {
	local name=$1 seed=--seed=$KTAP_TESTNO options=("${@:2}") threshold reads writes result

	options+=(--page "$(larger_page)")
	for threshold in $(inline_thresholds); do
		options+=(--threshold "$threshold")
	done
	quietly on_server iocheck fill "$seed" --size "$(iocheck plan "$seed" "${options[@]}")" \
		"$SERVER_DIR/$name"
	reads=$(op_stat READ)
	writes=$(op_stat WRITE)
	result=$(iocheck sweep "$seed" "${options[@]}" --filled --map "$CLIENT_DIR/$name.map" \
		"$CLIENT_DIR/$name")
	check_on_server "$name"
	assert_op READ calls -ge $((reads + $(result_field reads "$result")))
	assert_op WRITE calls -ge $((writes + $(result_field writes "$result")))
}

# checked_queue NAME IOCHECK_OPTION...: the same with 200 random I/Os in flight.
checked_queue() {
	local name=$1 seed=--seed=$KTAP_TESTNO result

	quietly on_server iocheck fill "$seed" --size 8M "$SERVER_DIR/$name"
	result=$(iocheck random "$seed" --depth 200 "${@:2}" --filled \
		--map "$CLIENT_DIR/$name.map" "$CLIENT_DIR/$name")
	check_on_server "$name"
	assert_eq "the most I/Os in flight" "$(result_field most_in_flight "$result")" 200
}

# end_process PID: for defer, which cannot wait for a child of the case.
end_process() {
	kill "$1" 2>/dev/null || true
	wait_until 60 has_ended "$1"
}

declare -A LOADS=()

# start_load NAME IOCHECK_OPTION...: random I/O on a file of 2 MiB until stop_loads.
start_load() {
	local name=$1 log=$TMP/$KTAP_TESTNO.$1.log

	quietly on_server iocheck fill --size 2M "$SERVER_DIR/$name"
	iocheck random --seconds 600 "${@:2}" --filled --log "$log" \
		--map "$CLIENT_DIR/$name.map" "$CLIENT_DIR/$name" >/dev/null &
	LOADS[$name]=$!
	defer end_process $!
	wait_until 30 test -s "$log"
}

# stop_loads: fails unless every load ran until now with every byte right.
stop_loads() {
	local name

	kill "${LOADS[@]}"
	for name in "${!LOADS[@]}"; do
		wait "${LOADS[$name]}"
		check_on_server "$name"
	done
	LOADS=()
}
