#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Process 1 of the initramfs, under busybox.  The lab snapshots the guest once
# this is done, so nothing here may depend on one run's settings.
set -e

/bin/busybox mkdir -p /dev /image /new
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in /modules/*; do
	[ ! -e "$module" ] || insmod "$module"
done
while [ ! -e /dev/vda ] || [ ! -e /dev/vport0p1 ] && [ $((tries += 1)) -lt 600 ]; do
	sleep 0.1
done
mount -t ext4 -o ro /dev/vda /image

# The root itself is a tmpfs, because NFSv4 cannot export a path through an overlay.
mount -t tmpfs -o mode=755 root /new
cd /new
mkdir dev lab mnt out proc root run srv sys tmp
chmod 1777 tmp
cp -d /image/bin /image/sbin /image/lib /image/lib64 .
for dir in etc usr var; do
	mkdir -p $dir .changes/$dir .changes/$dir.work
	mount -t overlay overlay $dir \
		-o "lowerdir=/image/$dir,upperdir=.changes/$dir,workdir=.changes/$dir.work"
done
mount --move /dev dev
mkdir dev/pts dev/shm
mount -t devpts devpts dev/pts
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t debugfs debugfs sys/kernel/debug
mount -t tracefs tracefs sys/kernel/tracing
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
ln -sf /proc/self/mounts etc/mtab
rm -rf usr/lib/modules
ln -s /lab/modules usr/lib/modules
cp /bin/lab-channel usr/local/bin/
: >etc/resolv.conf

export HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
exec /bin/switch_root /new /usr/local/bin/lab-channel relay /dev/vport0p1
