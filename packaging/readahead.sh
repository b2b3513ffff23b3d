#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# readahead MAJOR:MINOR: udev runs this for each new file system without a block device, after all
# its rules.  If that is an NFS mount over RDMA, and nobody has chosen its readahead, this raises it
# to the size of one RPC.  More would cost a program that maps a file and reads at random.
set -eu

device=$1
setting=/sys/class/bdi/$device/read_ahead_kb
kernels_kib=128
# nfsrdma doctor advises the same size.
raised_kib=1024
PATH=/usr/sbin:/usr/bin:/sbin:/bin

grep -qsw -- "$device" /proc/fs/nfsfs/volumes || exit 0

# The event comes before the mount is in the table.  That of a container never appears there.
tries=20
until mount=$(findmnt --noheadings --raw --output MAJ:MIN,FSTYPE,FS-OPTIONS | grep -m 1 "^$device "); do
	[ $((tries -= 1)) -gt 0 ] && [ -e "$setting" ] || exit 0
	sleep 0.05
done
case $mount in
*,proto=rdma*) ;;
*) exit 0 ;;
esac

# nfs-utils has a setting for each type of mount, and one for both.
type=${mount#* }
for name in "${type%% *}" default; do
	! nfsconf --isset nfsrahead "$name" || exit 0
done
read -r kib <"$setting"
[ "$kib" != "$kernels_kib" ] || echo "$raised_kib" >"$setting"
