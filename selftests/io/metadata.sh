#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Directories, symlinks, ACLs and xattrs of every size cross intact, both ways.

# shellcheck source=selftests/lib/traffic.sh
source "$(dirname "$0")/lib/traffic.sh"

# cross MAKER CHECKER KIND MAX [STEP THRESHOLD...]: one end makes the objects, and
# the other checks them.  Sets OBJECTS to their number.
cross() {
	local -A dirs=([client]=$CLIENT_DIR/$1-$3 [server]=$SERVER_DIR/$1-$3)

	quietly "on_$1" metacheck make "$3" "${dirs[$1]}" "${@:4}"
	OBJECTS=$(result_field objects "$("on_$2" metacheck check "$3" "${dirs[$2]}" "${@:4}")")
}

# both_ways KIND MAX GET SET: GET and SET are the operations that must carry them.
both_ways() {
	cross server client "$1" "$2" "${DENSE[@]}"
	assert_op "$3" calls -ge "$OBJECTS"
	cross client server "$1" "$2" "${DENSE[@]}"
	assert_op "$4" calls -ge "$OBJECTS"
}

directories() {
	local operation=READDIR

	[[ $VERSION != 3 ]] || operation=READDIRPLUS
	cross server client directory "$(by_effort 24K 128K)"
	assert_op "$operation" bytes_received -ge $((48 * 1024))
	assert_used reply_chunks
}

# NFSv3 ACLs are a protocol of their own, which mountstats does not show.
acls() {
	local before

	before=$(xprt_stat sends)
	# Linux cannot return a list of more than a page, even over TCP.
	cross server client acl 7200 "${DENSE[@]}"
	cross client server acl 7200 "${DENSE[@]}"
	assert_number "the number of RPCs for ACLs" $(($(xprt_stat sends) - before)) \
		-ge $((3 * OBJECTS))
}

xattrs() {
	local longest_list=56K

	both_ways xattr 64K GETXATTR SETXATTR
	assert_used long_calls
	# ext4 keeps a file's names in one block.
	[[ $FILE_SYSTEM != ext4 ]] || longest_list=3K
	cross server client xattr-list "$longest_list" "${DENSE[@]}"
	assert_op LISTXATTRS calls -ge "$OBJECTS"
}

# tmpfs has had them since Linux 6.6, and a distribution may have added them to an older kernel.
has_user_xattrs() {
	local complaint

	complaint=$(on_server env LC_ALL=C setfattr --name user.probe "$SERVER_DIR" 2>&1) && return
	[[ $FILE_SYSTEM == tmpfs && $complaint == *"Operation not supported"* ]] ||
		fail "cannot set a user xattr on the server: $complaint"
	return 1
}

all_kinds() {
	mapfile -t DENSE < <(by_effort 61 7; inline_thresholds)
	directories
	both_ways symlink 4095 READLINK SYMLINK
	[[ $VERSION != 3 ]] || acls
	if [[ $VERSION == 4.2 ]] && has_user_xattrs; then
		xattrs
	fi
}

add_across "metadata" all_kinds tmpfs/{3,4.2}/1024 ext4/4.2/default \
	full: {tmpfs/3,ext4/4.2}/default {ext4/3,tmpfs/4.2,tmpfs/4.0}/1024
run_cases
