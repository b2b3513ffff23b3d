#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "make demo", as the client guest runs it.  Usage: demo.sh SOURCE_TREE

# shellcheck source=selftests/lib/rails.sh
source ./lib/rails.sh >/dev/null

TREE=$1
LARGE_FILE_MIB=32

# show client|server COMMAND: print a shell command, then run it there.
show() {
	echo "$1# $2"
	"on_$1" bash -eo pipefail -c "$2"
}

heading() {
	printf '\n== %s\n' "$1"
}

# checksum DIR: one sum over the names and the contents of all its files.
checksum() {
	cd "$1"
	find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c 1-64
}

# The rails are slowed, so that the copy lasts long enough to be watched.
copy_and_cut() {
	host_rail_netem 0 rate 20mbit
	host_rail_netem 1 rate 20mbit
	start_job copy dd if=large of=/mnt/large bs=4M oflag=direct
	patiently path_has_moved "${SERVERS[1]}" $((4 << 20))
	heading "Both rails carry it"
	show client "nfsrdma path"

	heading "The first rail is cut in mid-copy"
	assert_job_runs copy
	break_rail 0 both:drop
	job_succeeds copy
	show client "dmesg | grep nfsrdma: | head -n 1"
	show client "nfsrdma path"
}

heading "The server exports a folder and listens for RDMA"
on_server host_start_nfsd_without_rdma
on_server host_end_grace
show server "mkdir /export; mount -t tmpfs tmpfs /export"
show server "exportfs -o rw,insecure,no_root_squash,fsid=1 client:/export"
show server "echo rdma 20049 > /proc/fs/nfsd/portlist"

heading "The client mounts it, and names only the first of the two rails"
show client "mount -t nfs -o rdma,port=20049 server:/export /mnt"

heading "It copies a source tree of $(find "$TREE" -type f | wc -l) files, and a large file"
cp -r "$TREE" "$TMP/tree"
head -c "${LARGE_FILE_MIB}M" /dev/urandom >"$TMP/large"
cd "$TMP"
show client "cp -r tree /mnt"
echo "client# cp large /mnt; sync"
if client_is_ours && server_is_ours; then copy_and_cut; else cp large /mnt; fi
sync

heading "The checksums must agree"
original=$(checksum "$TMP")
echo "$original  the original"
stored=$(on_server checksum /export)
echo "$stored  on the server"
echo 3 >/proc/sys/vm/drop_caches
read_back=$(checksum /mnt)
echo "$read_back  read back over the mount"
assert_eq "the server's checksum" "$stored" "$original"
assert_eq "the checksum of what was read back" "$read_back" "$original"

echo "Every byte came back right."

heading "The mount, and how its two ends see it"
show client "grep proto=rdma /proc/mounts"
if client_is_ours; then show client "nfsrdma status"; fi
if server_is_ours; then show server "nfsrdma status"; fi

mend_rail 0 both:drop
quietly umount /mnt
