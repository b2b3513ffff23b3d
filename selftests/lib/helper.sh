# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# What the tests of mount.nfsrdma share.  Source it after jobs.sh, or a file that has that.

# helper_mount OPTIONS [DIR [SOURCE]]: returns mount's status, and sets SAID to its messages.
helper_mount() {
	local dir=${2:-$MNT} status=0

	mkdir -p "$dir"
	defer unmount_nfs "$dir"
	SAID=$(mount -t nfsrdma -o "$1" "${3:-$NFSRDMA_SERVER:$EXPORT}" "$dir" 2>&1) || status=$?
	[[ -z $SAID ]] || note "$SAID"
	return "$status"
}

# helper_fails STATUS REGEX HELPER_MOUNT_ARGUMENT...
helper_fails() {
	local status=0

	helper_mount "${@:3}" || status=$?
	assert_eq "mount's status" "$status" "$1"
	said "$2"
	assert_fails is_mounted "${4:-$MNT}"
}

said() {
	assert_match "what mount said" "$SAID" "$1"
}

is_mounted() {
	[[ $(</proc/self/mounts) == *" ${1:-$MNT} nfs"* ]]
}

# runs_over NETID [DIR]: it is mounted once, the kernel names that transport, and data passes.
runs_over() {
	local dir=${2:-$MNT} table

	table=$(grep " $dir nfs" /proc/self/mounts) || fail "$dir is not mounted"
	assert_match "the mount" "$table" "^[^"$'\n'"]*,proto=$1,[^"$'\n'"]*$"
	assert_eq "the file's content" "$(<"$dir/greeting")" hello
}

serve_greeting() {
	serve tmpfs
	on_server write_to "$EXPORT/greeting" hello
}

# The client shares an NFSv4 connection until a moment after its last unmount.
no_nfs_client_is_left() {
	[[ $(</proc/net/nfsfs/servers) != *$'\n'* ]]
}
