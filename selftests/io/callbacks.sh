#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The server calls the client back over the same connection: it recalls
# delegations, offers a lock that came free, and reports the end of a COPY.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "$0")/lib/traffic.sh"

# nfsd revokes a delegation that is not back within a lease, and a slow client's full
# queue can hold up the return for longer than the tests' usual one.
NFSD_LEASE=90

# callbacks_answered: call it while the mount is idle.  Stock has no such counter,
# but its answers are the only Sends that get no reply.
callbacks_answered() {
	if client_is_ours; then
		status_sum callbacks conn role=client
	else
		mountstats | awk '$1 == "xprt:" { print $8 - $9 }'
	fi
}

has_answered() {
	(($(callbacks_answered) >= $1))
}

# write_files DIR COUNT TEXT: each open waits until the file's delegation is returned.
write_files() {
	local i

	for ((i = 0; i < $2; i++)); do
		echo "$3 $i" >"$1/$i"
	done
}

# read_files COUNT TEXT: leaves them open, or the client might give delegations back unasked.
read_files() {
	local i fd line

	for ((i = 0; i < $1; i++)); do
		exec {fd}<"$CLIENT_DIR/$i"
		read -r -u "$fd" line
		assert_eq "file $i" "$line" "$2 $i"
		OPEN_FILES+=("$fd")
	done
}

close_files() {
	local fd

	for fd in "${OPEN_FILES[@]}"; do
		exec {fd}<&-
	done
}

# gain_delegations COUNT: sets GRANTED.  nfsd withholds a few, as it remembers
# the files of recent recalls in a Bloom filter.
gain_delegations() {
	on_server write_files "$SERVER_DIR" "$1" old
	read_files "$1" old
	GRANTED=$(on_server grep -c 'DELEG.*READ' /proc/locks)
	assert_number "the number of delegations granted" "$GRANTED" -gt $(($1 / 4))
	assert_op DELEGRETURN calls -eq 0
}

# were_recalled COUNT
were_recalled() {
	wait_until 10 has_answered "$GRANTED"
	assert_op DELEGRETURN calls -ge "$GRANTED"
	read_files "$1" new
	close_files
}

# More than a client has Receives for, so it must post them again.
recall_delegations() {
	gain_delegations 40
	on_server write_files "$SERVER_DIR" 40 new
	were_recalled 40
}

recall_under_load() {
	local count

	count=$(by_effort 8 24)
	gain_delegations "$count"
	start_load load --max 4K
	on_server write_files "$SERVER_DIR" "$count" new
	stop_loads
	were_recalled "$count"
}

# hold_lock client|server FILE START LENGTH: in the background, until release_lock.
hold_lock() {
	: >"$TMP/$1.lock"
	# shellcheck disable=SC2016
	"on_$1" bash -c 'echo $$; exec rangelock hold "$@"' - "${@:2}" >"$TMP/$1.lock" 2>&1 &
	wait_until 20 test -s "$TMP/$1.lock"
	defer release_lock "$1"
}

holds_lock() {
	[[ $(<"$TMP/$1.lock") == *held* ]]
}

release_lock() {
	local pid

	read -r pid <"$TMP/$1.lock" || return 0
	"on_$1" end_process "$pid"
	: >"$TMP/$1.lock"
}

is_free_on_server() {
	[[ $(on_server rangelock probe "$@") == free ]]
}

was_refused_a_lock() {
	(($(op_stat LOCK errors)))
}

# NFSv4.1 and later queue the request and call back, and NFSv4.0 polls.  NFSv3's
# locks are another protocol, which never travels over RDMA.
contend_for_lock() {
	local here=$CLIENT_DIR/file there=$SERVER_DIR/file

	on_server touch "$there"
	hold_lock server "$there" 100 50
	wait_until 20 holds_lock server
	assert_eq "the lock in the client's way" "$(rangelock probe "$here" 149 10)" "100 50"
	assert_eq "the range beside that lock" "$(rangelock probe "$here" 150 10)" free

	hold_lock client "$here" 120 7
	wait_until 20 was_refused_a_lock
	assert_fails holds_lock client
	release_lock server
	wait_until 20 holds_lock client
	[[ $VERSION == 4.0 ]] || wait_until 10 has_answered 1
	assert_eq "the lock in the server's way" "$(on_server rangelock probe "$there" 0 1K)" "120 7"
	release_lock client
	wait_until 10 is_free_on_server "$there" 0 1K
	assert_op LOCKU calls -ge 1
}

# The client lets a COPY of more than two READs' worth end in a callback.  Linux
# 6.1's nfsd takes that offer, and 6.12's copies at once regardless.
copy_on_server() {
	local size=3333333

	quietly on_server iocheck fill --size "$size" "$SERVER_DIR/original"
	cp "$CLIENT_DIR/original" "$CLIENT_DIR/copy"
	assert_op COPY calls -ge 1
	assert_op WRITE calls -eq 0
	if server_runs 6.1; then
		wait_until 10 has_answered 1
	fi
	quietly on_server iocheck verify --size "$size" "$SERVER_DIR/copy"
}

add_across "delegations are recalled" recall_delegations tmpfs/4.1/default \
	full: tmpfs/4.1/default ext4/4.2/1024
add_across "delegations are recalled past a full queue" recall_under_load tmpfs/4.2/1024 \
	full: tmpfs/4.1/default tmpfs/4.2/1024
add_across "a lock passes between the hosts" contend_for_lock tmpfs/4.1/1024 \
	full: {tmpfs/4.0,ext4/4.1}/default tmpfs/4.2/1024
add_across "server-side COPY" copy_on_server tmpfs/4.2/default \
	full: tmpfs/4.2/default ext4/4.2/1024
run_cases
