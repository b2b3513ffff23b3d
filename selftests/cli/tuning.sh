#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A mount is tuned only where the administrator has set nothing, and doctor names what is too low.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"
# shellcheck source=selftests/lib/helper.sh
source "$HERE/lib/helper.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"

readahead() {
	udevadm settle
	cat "/sys/class/bdi/$(mountpoint --fs-devno "$MNT")/read_ahead_kb"
}

# has_readahead KIB MOUNT_COMMAND...
has_readahead() {
	"${@:2}"
	assert_eq "the readahead" "$(readahead)" "$1"
	unmount_nfs
	wait_until 30 no_nfs_client_is_left
}

# place_file PATH LINE...: until this scope ends.
place_file() {
	mkdir -p "${1%/*}"
	printf '%s\n' "${@:2}" >"$1"
	defer rm "$1"
}

raises_readahead() {
	has_readahead 1024 mount_nfs vers=3,nolock
	has_readahead 1024 helper_mount vers=4.2
	has_readahead 128 mount_nfs vers=3,nolock,proto=tcp
}

yields_readahead() {
	place_file /etc/nfs.conf.d/selftest.conf '[nfsrahead]' 'nfs4 = 128'
	has_readahead 128 mount_nfs vers=4.2
	defer udevadm control --reload
	place_file /run/udev/rules.d/99-selftest.rules \
		'ACTION=="add", SUBSYSTEM=="bdi", KERNEL=="0:*", ATTR{read_ahead_kb}="64"'
	udevadm control --reload
	has_readahead 64 mount_nfs vers=3,nolock
}

# pretend FILE TEXT: programs read that in a file of sysfs, until this scope ends.
pretend() {
	local stand_in

	stand_in=$(mktemp -p "$TMP")
	echo "$2" >"$stand_in"
	mount --bind "$stand_in" "$1"
	defer umount "$1"
}

# be_large PROCESSORS GIGABITS
be_large() {
	pretend /sys/devices/system/cpu/online "0-$(($1 - 1))"
	pretend "/sys/class/infiniband/${NFSRDMA_PROVIDER}0/ports/1/rate" "$2 Gb/sec (4X NDR)"
}

# has_transports COUNT OPTIONS
has_transports() {
	helper_mount "vers=3,nolock$2"
	assert_eq "the transports" "$(mountstats | grep -c xprt:)" "$1"
	unmount_nfs
	wait_until 30 no_nfs_client_is_left
}

# chooses PROCESSORS GIGABITS COUNT
chooses() {
	be_large "$1" "$2"
	has_transports "$3" ""
}

yields_transports() {
	be_large 64 400
	has_transports 2 ,nconnect=2
	has_transports 1 ,proto=tcp
	place_file /etc/nfsmount.conf.d/selftest.conf '[ NFSMount_Global_Options ]' 'Nconnect=3'
	has_transports 3 ""
}

# follow_note REASON: runs the first command that this finding's cure quotes.
follow_note() {
	local cure=${REPORT#*\"reason\": \""$1"\"}

	cure=${cure#*\"cure\": *\'}
	bash -ec "${cure%%\'*}"
}

names_low_settings() {
	local slots=/sys/module/nfs/parameters/max_session_slots reason

	mount_nfs vers=4.2
	assert_eq "the readahead" "$(readahead)" 1024
	is_healthy client
	lacks '"check": "tuning"'

	be_large 32 200
	defer write_to "$slots" "$(<"$slots")"
	defer rpc.nfsd "$NFSD_THREADS"
	write_to "/sys/class/bdi/$(mountpoint --fs-devno "$MNT")/read_ahead_kb" 128
	is_healthy client
	finds note low_readahead "$MNT reads only 128 KiB ahead" "echo 1024 >"
	finds note few_transports "$MNT has 1 transport" "nconnect=4"
	finds note few_session_slots "only 64 requests" "max_session_slots=256"
	finds note few_threads "only 8 threads" "rpc.nfsd 128"
	for reason in low_readahead few_session_slots; do follow_note "$reason"; done
	is_healthy client
	lacks 'low_readahead|few_session_slots'
}

if two_hosts; then skip "needs a host that serves itself"; fi
client_is_ours || skip "needs our modules"
need_soft_device
start_udev
serve_greeting
add_case "a mount over RDMA reads 1 MiB ahead, and one over TCP is left alone" raises_readahead
add_case "nfs.conf and the administrator's own rule win" yields_readahead
add_case "the processors limit nconnect" chooses 24 400 3
add_case "the ports limit nconnect" chooses 128 100 2
add_case "a small host keeps one transport" chooses 8 400 1
add_case "the options and nfsmount.conf win, and TCP is left alone" yields_transports
add_case "doctor names each setting that is too low, with its cure" names_low_settings
run_cases
