#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Turns a guest that has just woken into this run's client or server.
# Usage: setup.sh HOSTNAME NUMBER PROVIDER, with the run's disk mounted on /lab.
set -eu

name=$1 number=$2 provider=$3

echo "$name" >/proc/sys/kernel/hostname
echo 7 >/proc/sys/kernel/printk
echo "<6>lab: setting up the $name" >/dev/kmsg
# A scan takes an emulated guest a long time, so only left_clean.sh asks for one.
[[ $(</proc/cmdline) != *kmemleak=on* ]] || echo scan=off >/sys/kernel/debug/kmemleak
printf '%s\n' "127.0.0.1 localhost" "::1 localhost" "192.0.2.1 server" "192.0.2.2 client" \
	>/etc/hosts
cp -r /lab/root/. /
mount --bind /lab/tmp /var/tmp
mount -t 9p -o trans=virtio,msize=262144 out /out

echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
ip -batch - <<-EOF
	link set lo up
	link set eth0 address 52:54:00:00:00:0$number mtu 9000 up
	address add 192.0.2.$number/24 dev eth0
	address add 2001:db8::$number/64 dev eth0 nodad
EOF

# Loaded only now, since the connection manager draws its identifiers as it loads.
modprobe rdma_ucm
[[ $provider == none ]] || rdma link add "${provider}0" type "$provider" netdev eth0
echo "<6>lab: the $name is ready" >/dev/kmsg
