#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each case breaks the set-up, sees "nfsrdma doctor" name the cause and the cure,
# and then sees that the cure works.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

# Nothing is sent there: the case first makes it unreachable.
UNROUTED=198.51.100.1
SPARE=nfsrdma0
# The lab's guests can be slow to answer.
DOCTOR=(nfsrdma doctor --json --timeout 20)

# examine END [ARGUMENT...]: set REPORT and STATUS.
examine() {
	STATUS=0
	REPORT=$("on_$1" "${DOCTOR[@]}" "${@:2}") || STATUS=$?
}

# finds RESULT REASON TEXT [CURE]: the report has that finding; the last two are regexes.
finds() {
	local gap=',[[:space:]]+' any='[^"]*' pattern

	pattern="\"result\": \"$1\"$gap\"reason\": \"$2\"$gap\"text\": \"$any$3$any\""
	assert_match "the report" "$REPORT" "$pattern${4:+$gap\"cure\": \"$any$4}"
}

# diagnoses REASON TEXT CURE
diagnoses() {
	finds fail "$@"
	assert_eq "the exit status" "$STATUS" 1
}

# follow_cure END: run the first command that the last fault's cure quotes.
follow_cure() {
	local cure=${REPORT##*\"result\": \"fail\",}

	cure=${cure#*\"cure\": *\'}
	"on_$1" bash -ec "${cure%%\'*}"
}

# is_healthy END [ARGUMENT...]: on stock, its module is the one fault.
is_healthy() {
	local -n modules=NFSRDMA_${1^^}_MODULES

	examine "$@"
	if [[ $modules == ours ]]; then
		((STATUS == 0)) || fail "status $STATUS: $REPORT"
	else
		REPORT=${REPORT#*\"reason\": \"stock_}
		[[ $REPORT != *'"result": "fail",'* ]] || fail "$REPORT"
	fi
	[[ $* != *" $NFSRDMA_SERVER"* ]] || finds ok ok "a Call of 32768 bytes and a Reply of 4[0-9]{3}"
}

only_a_client() {
	is_healthy client
	finds ok ok "a client needs none"
}

healthy_pair() {
	start_nfsd
	mark_logs
	is_healthy client "$NFSRDMA_SERVER"
	finds ok ok "a NULL RPC took"
	is_healthy server
	finds ok ok "nfsd listens for RDMA on port $PORT"
	if [[ $NFSRDMA_SERVER6 ]]; then
		is_healthy client "[$NFSRDMA_SERVER6]"
		finds ok ok "a Call of 32768 bytes"
	fi
	assert_fails on_server logged nfsrdma:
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
	for module in xprtrdma svcrdma nfsrdma_core; do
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
	local mtu

	mtu=$(<"/sys/class/net/$NFSRDMA_NETDEV/mtu")
	((mtu >= 4200)) || skip "needs jumbo frames"
	defer on_both host_set_mtu "$mtu"
	on_server host_set_mtu 1500
	if server_is_ours; then
		examine client "$NFSRDMA_SERVER"
		diagnoses path_mtu "MTU is larger" "$NFSRDMA_NETDEV has MTU $mtu"
	else
		examine client --timeout 5 "$NFSRDMA_SERVER"
		diagnoses large_transfers "MTU mismatch" "$NFSRDMA_NETDEV has MTU $mtu"
	fi
	host_set_mtu 1500
	is_healthy client "$NFSRDMA_SERVER"
	finds note small_mtu "RoCE packets hold 1024 bytes"
}

stock_loaded() {
	host_unload_modules
	modprobe --config /dev/null rpcrdma
	defer host_unload_modules
	examine client
	if client_is_ours; then
		diagnoses stock_loaded "own rpcrdma module is loaded" "rmmod rpcrdma"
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
fi

add_step host_remove_device
add_step defer host_add_device
add_case "no device" no_device
add_case "port down, then no device on the route" port_down
run_cases
