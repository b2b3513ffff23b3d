#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Turns a guest that has just woken into this run's client or server.
# Usage: setup.sh HOSTNAME NUMBER PROVIDER SUBNET..., with the run's disk mounted on /lab.
set -eu

name=$1 number=$2 provider=$3 subnets=("${@:4}")

echo "$name" >/proc/sys/kernel/hostname
echo 7 >/proc/sys/kernel/printk
echo "<6>lab: setting up the $name" >/dev/kmsg
# A scan takes an emulated guest a long time, so only left_clean.sh asks for one.
[[ $(</proc/cmdline) != *kmemleak=on* ]] || echo scan=off >/sys/kernel/debug/kmemleak
printf '%s\n' "127.0.0.1 localhost" "::1 localhost" "192.0.2.1 server" "192.0.2.2 client" \
	>/etc/hosts
cp -r /lab/root/. /
mount --bind /lab/tmp /var/tmp

for rail in "${!subnets[@]}"; do
	echo 0 >"/proc/sys/net/ipv6/conf/eth$rail/accept_dad"
	echo "link set eth$rail address 52:54:00:00:0$rail:0$number mtu 9000 up"
	echo "address add ${subnets[rail]}.$number/24 dev eth$rail"
	echo "address add 2001:db8:$rail::$number/64 dev eth$rail nodad"
done | { echo "link set lo up" && cat; } | ip -batch -

# Loaded only now, since the connection manager draws its identifiers as it loads.
modprobe rdma_ucm
[[ $provider == none ]] || for rail in "${!subnets[@]}"; do
	rdma link add "$provider$rail" type "$provider" netdev "eth$rail"
done
echo "<6>lab: the $name is ready" >/dev/kmsg
