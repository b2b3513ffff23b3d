# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# rails.sh, an export on a disk that can be made slow, and steady loads.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "${BASH_SOURCE[0]}")/rails.sh"

DISK=/srv/nfsrdma-disk
DISK_MNT=/mnt/nfsrdma-disk
DISK_NAME=nfsrdma-disk
DISK_SECTORS=524288
SHARED_VARIABLES+=(DISK DISK_NAME DISK_SECTORS)

# host_disk_table MS
host_disk_table() {
	echo "0 $DISK_SECTORS delay $(losetup --noheadings --output NAME --associated "$SERVER_STATE/disk") 0 $1"
}

host_make_disk() {
	local device=/dev/mapper/$DISK_NAME

	modprobe dm-delay
	mkdir -p "$DISK"
	truncate --size $((DISK_SECTORS * 512)) "$SERVER_STATE/disk"
	losetup --find "$SERVER_STATE/disk"
	dmsetup --noudevsync create "$DISK_NAME" --table "$(host_disk_table 0)"
	dmsetup mknodes
	mke2fs -q -t ext4 -b 4096 -E nodiscard,lazy_itable_init=0,lazy_journal_init=1 "$device"
	mount -o nobarrier "$device" "$DISK"
	dd if=/dev/zero of="$DISK/file" bs=1M count=16 conv=fsync status=none
	exportfs -o rw,insecure,no_root_squash,no_subtree_check "*:$DISK"
}

host_remove_disk() {
	host_unexport "$DISK"
	wait_until 30 dmsetup --noudevsync remove "$DISK_NAME"
	losetup --detach "$(losetup --noheadings --output NAME --associated "$SERVER_STATE/disk")"
	rm "$SERVER_STATE/disk"
}

# export_disk: $DISK is exported, with a "file" of 16 MiB, until this scope ends.
export_disk() {
	on_server host_make_disk
	defer on_server host_remove_disk
}

# host_delay_disk MS: each request of the disk takes that long.  A synchronous write makes three.
host_delay_disk() {
	dmsetup --noudevsync reload "$DISK_NAME" --table "$(host_disk_table "$1")"
	dmsetup --noudevsync --nolockfs resume "$DISK_NAME"
}

# delay_disk MS: until this scope ends.  Start the load first, so that it can end quickly.
delay_disk() {
	on_server host_delay_disk "$1"
	defer on_server host_delay_disk 0
}

# mount_disk OPTIONS [SERVER]
mount_disk() {
	mount_nfs "$1" "$DISK_MNT" "${2:-$NFSRDMA_SERVER}:$DISK"
}

# has_done_io DIR COUNT: that mount has done so many READs and WRITEs.
has_done_io() {
	(($(mountstats "$1" | awk '$1 ~ /^(READ|WRITE):$/ { sum += $2 } END { print sum }') >= $2))
}

# start_load NAME DIR FIO_OPTION...: I/O on DIR's "file", until this scope ends.
start_load() {
	start_job "$1" fio --name="$1" --thread --filename="$2/file" --size=16M --time_based \
		--runtime=600 --ioengine=libaio --direct=1 "${@:3}"
	patiently has_done_io "$2" 16
}

# The loop ends its round first, so that it neither keeps the mount busy nor leaves its folder.
stop_folders() {
	signal_job folders TERM
	patiently job_has_ended folders
}

# start_folders DIR PAUSE: makes and removes a folder there, until this scope ends.
start_folders() {
	local round="mkdir $1/folder && rmdir $1/folder && sleep $2"

	start_job folders sh -c "trap exit TERM; while ($round); do :; done"
	defer stop_folders
}
