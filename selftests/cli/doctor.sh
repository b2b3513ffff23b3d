#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each case breaks the set-up, sees "nfsrdma doctor" name the cause and the cure,
# and then sees that the cure works.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"

# Nothing is sent there: the case first makes it unreachable.
UNROUTED=198.51.100.1
SPARE=nfsrdma0

only_a_client() {
	is_healthy client
	finds ok ok "a client needs none"
}

healthy_pair() {
	start_nfsd
	mark_logs
	is_healthy client "$NFSRDMA_SERVER"
	finds ok ok "a NULL RPC took"
	finds ok ok "NFSv3 can mount: rpcbind and mountd answer"
	is_healthy server
	finds ok ok "nfsd listens for RDMA on port $PORT"
	if [[ $NFSRDMA_SERVER6 ]]; then
		is_healthy client "[$NFSRDMA_SERVER6]"
		finds ok ok "a Call of 32768 bytes"
		finds ok ok "NFSv3 can mount"
	fi
	on_server assert_fails logged nfsrdma:
}

no_device() {
	examine client "$NFSRDMA_SERVER"
	diagnoses no_device "no RDMA device" "rdma link add"
}

port_down() {
	ip link add "$SPARE" type dummy
	defer ip link delete "$SPARE"
	rdma link add spare0 type "$NFSRDMA_PROVIDER" netdev "$SPARE"
	defer rdma link delete spare0
	examine client "$NFSRDMA_SERVER"
	diagnoses port_down "spare0 port 1 is DOWN" "ip link set [^ ]+ up"

	ip link set "$SPARE" up
	examine client "$NFSRDMA_SERVER"
	finds ok ok "spare0 port 1 is active"
	diagnoses no_device "no RDMA device for this route" "$NFSRDMA_NETDEV has no RDMA device"
}

no_route() {
	ip route add unreachable "$UNROUTED"
	defer ip route delete unreachable "$UNROUTED"
	examine client "$UNROUTED"
	diagnoses no_route "no route to $UNROUTED" "ip route add $UNROUTED"
}

no_listener() {
	examine client "$NFSRDMA_SERVER"
	diagnoses no_listener "serves no NFS over TCP" "rdma=y"

	on_server host_start_nfsd_without_rdma
	defer stop_nfsd
	examine server
	diagnoses no_listener "does not listen for RDMA" "echo rdma $PORT"
	examine client "$NFSRDMA_SERVER"
	diagnoses no_listener "serves NFS over TCP, but has no RDMA listener" "echo rdma $PORT"
	follow_cure server
	is_healthy client "$NFSRDMA_SERVER"
}

# use_nfs_conf FILE TEXT: until the case ends, that is all of nfs-utils' configuration.
use_nfs_conf() {
	local name

	mkdir -p "$TMP/conf/nfs.conf.d" /etc/nfs.conf.d
	defer rm -r "$TMP/conf"
	: >"$TMP/conf/nfs.conf"
	printf '%b' "$2" >"$TMP/conf/$1"
	for name in nfs.conf nfs.conf.d; do
		mount --bind "$TMP/conf/$name" "/etc/$name"
		defer umount "/etc/$name"
	done
}

port_has_no_name() {
	if quietly getent services nfsrdma; then skip "/etc/services knows the port"; fi
	use_nfs_conf nfs.conf '[nfsd]\nrdma=y\n'
	defer host_stop_nfsd
	host_start_nfsd_without_rdma
	examine client
	diagnoses no_port_name "no rdma-port" "nfsconf --set nfsd rdma-port $PORT"
}

# doctor must want a listener exactly when rpc.nfsd would make one.
# agrees_on_nfs_conf yes|no FILE TEXT
agrees_on_nfs_conf() {
	local listens=no

	use_nfs_conf "$2" "$3"
	examine client
	if [[ $1 == yes ]]; then
		diagnoses no_nfsd "asks for RDMA, but nfsd is not running" "restart nfs-server"
	else
		finds ok ok "a client needs none"
	fi
	defer host_stop_nfsd
	host_start_nfsd_without_rdma
	[[ $(</proc/fs/nfsd/portlist) != *rdma* ]] || listens=yes
	assert_eq "whether nfsd listens for RDMA" "$listens" "$1"
}

server_is_disabled() {
	[[ $(systemctl is-enabled nfs-server) == enabled ]] || skip "needs an enabled nfs-server"
	use_nfs_conf nfs.conf '[nfsd]\nrdma=y\nrdma-port=20049\n'
	defer systemctl --quiet enable nfs-server
	systemctl --quiet disable nfs-server
	only_a_client
}

# A name that no resolver will look up, as a label has at most 63 letters.
unknown_host() {
	local name status=0

	name=$(printf 'a%.0s' {1..70}).invalid
	examine client "$name"
	diagnoses unknown_host "has no address" "check the spelling"
	REPORT=$(nfsrdma ping --json "$name") || status=$?
	assert_eq "ping's status and reason" "$status $(jq -r .reason <<<"$REPORT")" "1 unknown_host"
}

# hide_module PATH: as if it were not installed.
hide_module() {
	defer depmod
	mv "$1" "$1.hidden"
	defer mv "$1.hidden" "$1"
}

not_installed() {
	local module

	host_unload_modules
	for module in rpcrdma xprtrdma svcrdma nfsrdma_core; do
		hide_module "/lib/modules/$(uname -r)/updates/$module.ko"
	done
	depmod
	examine client
	diagnoses not_installed "not installed for this kernel" "nfsrdma-dkms"
}

other_rdma_stack() {
	local own copy

	host_unload_modules
	own=$(modinfo --filename ib_core)
	copy=/lib/modules/$(uname -r)/updates/${own##*/}
	defer depmod
	defer rm "$copy"
	cp "$own" "$copy"
	depmod
	examine client
	finds unknown other_rdma_stack "not the kernel's own" RDMA_DIR
	assert_eq "the exit status" "$STATUS" 3
}

wrong_port() {
	local port

	# The second is the port of NFS over TCP.
	for port in 20050 $(by_effort "" 2049); do
		examine client --port "$port" "$NFSRDMA_SERVER"
		diagnoses wrong_port "on port $PORT, not $port" "mount with port=$PORT"
	done
}

server_on_another_port() {
	on_server host_start_nfsd_without_rdma
	defer stop_nfsd
	on_server write_to /proc/fs/nfsd/portlist "rdma 20050"
	is_healthy server
	finds note other_port "on port 20050, not $PORT" "mount with port=20050"
	is_healthy client --port 20050 "$NFSRDMA_SERVER"
}

host_set_mtu() {
	ip link set "$NFSRDMA_NETDEV" mtu "$1"
}

mtu_mismatch() {
	local mtu both

	mtu=$(<"/sys/class/net/$NFSRDMA_NETDEV/mtu")
	((mtu >= 4200)) || skip "needs jumbo frames"
	defer on_both host_set_mtu "$mtu"
	on_server host_set_mtu 1500
	both="$NFSRDMA_NETDEV has MTU $mtu, and $NFSRDMA_SERVER has MTU 1500"
	if server_is_ours; then
		examine client "$NFSRDMA_SERVER"
		diagnoses path_mtu "MTU is larger.*$both" "ip link set $NFSRDMA_NETDEV mtu 1500"
	else
		examine client --timeout 5 "$NFSRDMA_SERVER"
		diagnoses large_transfers "MTU mismatch: $both" "ip link set $NFSRDMA_NETDEV mtu 1500"
	fi
	follow_cure client
	is_healthy client "$NFSRDMA_SERVER"
	finds note small_mtu "RoCE packets hold 1024 bytes"
}

# Soft-RoCE fails a queue pair for good if the interface refuses one of its packets.
management_queue_pair_fails() {
	ip neighbour replace "$NFSRDMA_SERVER" dev "$NFSRDMA_NETDEV" nud permanent \
		lladdr "$(on_server cat "/sys/class/net/$NFSRDMA_NETDEV/address")"
	defer ip neighbour delete "$NFSRDMA_SERVER" dev "$NFSRDMA_NETDEV"
	defer host_add_device
	defer host_remove_device
	tc qdisc add dev "$NFSRDMA_NETDEV" root pfifo limit 0
	nfsrdma ping --timeout 0.5 "$NFSRDMA_SERVER" 2>/dev/null || true
	tc qdisc delete dev "$NFSRDMA_NETDEV" root
	assert_match "the queue pair" "$(rdma resource show qp type GSI)" "state ERR"

	examine client "$NFSRDMA_SERVER"
	diagnoses gsi_failed "rxe0 port 1: this host's management queue pair" "rdma link delete rxe0"
	lacks firewall
	assert_eq "ping's reason" "$(nfsrdma ping --json "$NFSRDMA_SERVER" | jq -r .reason)" gsi_failed
	follow_cure client
	is_healthy client "$NFSRDMA_SERVER"
}

# on_container COMMAND...: in a network namespace that has a route to the server, but no link.
on_container() {
	# shellcheck disable=SC2016
	unshare --net --mount sh -ec 'mount -t sysfs sysfs /sys
		ip link add eth0 type dummy
		ip address add "$0/24" dev eth0
		ip link set eth0 up
		exec "$@"' "$NFSRDMA_CLIENT" "$@"
}

other_namespace() {
	local cause="no address of this network namespace"

	[[ $NFSRDMA_PROVIDER != rxe ]] || cause="Soft-RoCE does not work in this network namespace"
	examine container "$NFSRDMA_SERVER"
	diagnoses other_namespace "$cause" "mount on the host"
	lacks "firewall|rdma link add"
}

devices_are_exclusive() {
	# The kernel refuses while any other namespace exists.
	wait_until 30 rdma system set netns exclusive 2>/dev/null
	defer wait_until 30 rdma system set netns shared
	examine container "$NFSRDMA_SERVER"
	diagnoses no_device "this network namespace has no RDMA device" "rdma dev set"
}

stock_loaded() {
	host_unload_modules
	host_load_stock
	defer host_unload_modules
	examine client
	if client_is_ours; then
		diagnoses stock_loaded "own rpcrdma module is loaded" "nfsrdma switch"
		follow_cure client
		is_healthy client
		finds ok ok "nfsrdma is loaded: client and server"
	else
		diagnoses stock_loaded "own rpcrdma module is loaded" "nfsrdma-dkms"
	fi
}

need_soft_device
add_case "a machine that is only a client is healthy" only_a_client
add_case "a working pair is healthy, and the server logs nothing" healthy_pair
add_case "no route" no_route
add_case "no RDMA listener" no_listener
if full_effort; then
	add_case "a listener on another port" server_on_another_port
	add_case "rdma=y, with a port that has no name" port_has_no_name
	add_case "nfs.conf in capitals, with blanks and CRLF" agrees_on_nfs_conf yes nfs.conf \
		'[NFSD]\r\n  RDMA = Yes \r\n\tRdma-Port=20049\r\n'
	add_case "nfs.conf.d, with comments" agrees_on_nfs_conf yes nfs.conf.d/rdma.conf \
		'# fast\n[ nfsd ]\nrdma=on # too\nrdma-port="20049"\n'
	add_case "nfs.conf with rdma in a comment and another section" agrees_on_nfs_conf no \
		nfs.conf '[nfsd]\n# rdma=y\n[mountd]\nrdma=y\n'
	add_case "nfs.conf with the port as the value of rdma" agrees_on_nfs_conf yes nfs.conf \
		'[nfsd]\nrdma=20049\n'
	add_case "nfs.conf with rdma=n" agrees_on_nfs_conf no nfs.conf '[nfsd]\nrdma=n\n'
	add_case "an unknown host" unknown_host
fi
if full_effort && [[ $NFSRDMA_LAB ]] && client_is_ours; then
	add_case "rdma=y on a client whose server is disabled" server_is_disabled
	add_case "the modules are not installed" not_installed
	add_case "a vendor's RDMA stack" other_rdma_stack
fi
if modprobe --config /dev/null --dry-run --quiet rpcrdma; then
	add_case "stock is loaded instead" stock_loaded
fi

add_step start_nfsd
add_case "wrong port" wrong_port
# TCP, under iWARP, settles on the smaller MTU.
if two_hosts && [[ $NFSRDMA_PROVIDER == rxe ]]; then
	add_case "MTU mismatch" mtu_mismatch
	# In Linux 6.1, Soft-RoCE never completes the refused handshake, and its sender cannot exit.
	if [[ $(uname -r) != 6.1.* ]]; then
		add_case "the management queue pair is in error" management_queue_pair_fails
	fi
fi
if full_effort && [[ $NFSRDMA_LAB ]]; then
	add_case "a namespace that sees no device" devices_are_exclusive
fi
add_case "a namespace that cannot use the device" other_namespace

add_step host_remove_device
add_step defer host_add_device
add_case "no device" no_device
add_case "port down, then no device on the route" port_down
run_cases
