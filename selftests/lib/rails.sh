# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# faults.sh, and more for hosts with several rails: their faults, and the paths over them.
# Rails count from 0, and the first is the one that is mounted.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "${BASH_SOURCE[0]}")/faults.sh"

NETDEVS=() SERVERS=() CLIENTS=()
for rail in $NFSRDMA_RAILS; do
	IFS=, read -r "NETDEVS[${#NETDEVS[@]}]" "SERVERS[${#SERVERS[@]}]" "CLIENTS[${#CLIENTS[@]}]" \
		<<<"$rail"
done
SHARED_VARIABLES+=(NETDEVS SERVERS CLIENTS)

need_rails() {
	((${#NETDEVS[@]} >= $1)) || skip "needs $1 rails in NFSRDMA_RAILS"
}

# host_rail_netem RAIL [NETEM_ARGUMENT...]
host_rail_netem() {
	NFSRDMA_NETDEV=${NETDEVS[$1]} host_netem "${@:2}"
}

# host_throttle RAIL KBIT: like an adapter's port, it takes turns between queue pairs.
host_throttle() {
	local dev=(dev "${NETDEVS[$1]}")

	tc qdisc replace "${dev[@]}" parent 1:1 handle 2: tbf rate "${2}kbit" burst 10k limit 64m
	[[ $(tc qdisc show "${dev[@]}") == *"sfq 3:"* ]] ||
		tc qdisc add "${dev[@]}" parent 2:1 handle 3: sfq limit 60000 depth 127 quantum 4200
}

host_further_rails() {
	local netdev

	for netdev in "${NETDEVS[@]:1}"; do
		NFSRDMA_NETDEV=$netdev "$@"
	done
}

on_both host_further_rails host_netem
defer on_both host_further_rails host_mend_link

# A failure is END:KIND.  The client's or the server's end of the rail drops all that it
# sends, or loses its port, its device or its address.  With both:drop, both drop.
# With client:stuck, its packets stay in its queue.  With client:mtu, it gets no large frames.
RAIL_FAILURES=(both:drop client:port server:drop client:device client:drop server:port
	server:device client:address server:address)

# host_address_of RAIL client|server
host_address_of() {
	if [[ $2 == client ]]; then echo "${CLIENTS[$1]}/24"; else echo "${SERVERS[$1]}/24"; fi
}

# host_filter_rails add|delete: lets each rail drop what it receives.  Call it while they are quiet.
host_filter_rails() {
	local netdev

	modprobe -a sch_ingress cls_u32 act_gact
	for netdev in "${NETDEVS[@]}"; do
		tc qdisc "$1" dev "$netdev" ingress
	done
}

# filter_rails: the failure END:mtu needs it.
filter_rails() {
	on_both host_filter_rails add
	defer on_both host_filter_rails delete
}

# host_break RAIL END KIND
host_break() {
	case $3 in
	drop) host_rail_netem "$1" loss 100% ;;
	stuck) tc qdisc add dev "${NETDEVS[$1]}" parent 1:1 tbf rate 8bit burst 10k limit 1m ;;
	mtu) NFSRDMA_NETDEV=${NETDEVS[$1]} host_drop_large_frames ;;
	port) ip link set "${NETDEVS[$1]}" down ;;
	device) rdma link delete "$NFSRDMA_PROVIDER$1" ;;
	address) ip address delete "$(host_address_of "$1" "$2")" dev "${NETDEVS[$1]}" ;;
	esac
}

# Soft-RoCE can connect no more once its interface has refused a packet of a handshake.
# In Linux 6.1 its management queue pair then still claims to be ready.
host_may_be_deaf() {
	[[ $NFSRDMA_PROVIDER/$(uname -r) == rxe/6.1.* ||
		$(rdma resource show qp link "$1/1" type GSI) == *"state ERR"* ]]
}

host_revive_rail() {
	local device=$NFSRDMA_PROVIDER$1

	if [[ -e /sys/class/infiniband/$device ]]; then
		host_may_be_deaf "$device" || return 0
		rdma link delete "$device"
	fi
	rdma link add "$device" type "$NFSRDMA_PROVIDER" netdev "${NETDEVS[$1]}"
}

# host_mend RAIL END KIND
host_mend() {
	case $3 in
	drop) host_rail_netem "$1" ;;
	stuck) tc qdisc delete dev "${NETDEVS[$1]}" root && host_rail_netem "$1" ;;
	mtu) NFSRDMA_NETDEV=${NETDEVS[$1]} host_pass_large_frames ;;
	port) ip link set "${NETDEVS[$1]}" up ;;
	address) ip address replace "$(host_address_of "$1" "$2")" dev "${NETDEVS[$1]}" ;;
	esac
	[[ $3 == drop ]] || host_revive_rail "$1"
}

# on_ends FUNCTION RAIL FAILURE
on_ends() {
	local end

	for end in client server; do
		[[ $3 != @(both|"$end"):* ]] || "on_$end" "$1" "$2" "$end" "${3#*:}"
	done
}

mend_rail() {
	on_ends host_mend "$@"
}

# break_rail RAIL FAILURE: until mend_rail, or the end of this scope.
break_rail() {
	defer mend_rail "$@"
	on_ends host_break "$@"
}

# An interface that goes down would lose them.
host_keep_ipv6_addresses() {
	local netdev

	for netdev in "${NETDEVS[@]}"; do
		echo 1 >"/proc/sys/net/ipv6/conf/$netdev/keep_addr_on_down"
	done
}

on_both host_keep_ipv6_addresses

host_spare_addresses() {
	seq -f "address $1 192.0.2.%g/24 dev ${NETDEVS[0]}" 101 $((100 + $2)) | ip -batch -
}

# spare_addresses COUNT: the server has 192.0.2.101 and so on, until this scope ends.
spare_addresses() {
	[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
	defer on_server host_spare_addresses delete "$1"
	on_server host_spare_addresses add "$1"
}

# host_renumber RAIL OLD NEW
host_renumber() {
	ip address delete "$2/24" dev "${NETDEVS[$1]}"
	ip address add "$3/24" dev "${NETDEVS[$1]}"
	host_revive_rail "$1"
}

# renumber_rail client|server RAIL ADDRESS: until this scope ends.
renumber_rail() {
	local old

	old=$(host_address_of "$2" "$1")
	defer "on_$1" host_renumber "$2" "$3" "${old%/*}"
	"on_$1" host_renumber "$2" "${old%/*}" "$3"
}

# Paths

# path_is ADDRESS STATE: that of every transport that has it; suits wait_until.
path_is() {
	local states

	has_record path "peer=$1" || return
	states=$(status_field state path "peer=$1" | sort -u)
	[[ $states == "$2" ]]
}

rail_is() {
	path_is "${SERVERS[$1]}" "$2"
}

# rail_is_unused RAIL: no connection of the client's is established on it.
rail_is_unused() {
	lacks_record conn role=client state=established "peer=${SERVERS[$1]}:$PORT"
}

# path_bytes ADDRESS: both ways.
path_bytes() {
	echo $(($(status_sum sent_bytes path "peer=$1") + $(status_sum received_bytes path "peer=$1")))
}

path_has_moved() {
	has_record path "peer=$1" && (($(path_bytes "$1") >= $2))
}

# A probe's Calls are no RPCs, but their bytes count.
second_rail_is_tested() {
	patiently path_has_moved "${SERVERS[1]}" 16384
	patiently rail_is 1 idle
}

# paths_carry_data ADDRESS...: waits until each has moved more than handshakes and a probe could.
paths_carry_data() {
	local address before=()

	for address; do
		before+=("$(lacks_record path "peer=$address" || path_bytes "$address")")
	done
	for address; do
		patiently path_has_moved "$address" $((${before[0]:-0} + 262144))
		before=("${before[@]:1}")
	done
}

count_records() {
	status_records "$@" | wc -l
}

# holds_connections client|server COUNT; suits wait_until.
holds_connections() {
	(($("on_$1" count_records conn "role=$1") == $2))
}

# add_path SERVER ADDRESS [from SOURCE]: until this scope ends.
add_path() {
	defer nfsrdma path load --config /dev/null
	nfsrdma path add --temporary "$@"
}

# start_bulk NAME [DIR]: checked I/O that is enough to call for every path.
start_bulk() {
	start_io "$1" "${2:-$MNT}" --depth 6 --min 32K --max "$(by_speed 48K 128K)"
}

# start_unanswered_mkdir NAME: as the job "mkdir".  It has run, and its Reply is lost on the first
# rail, until mend_rail 0 server:drop.  Mount with actimeo=, lest another Call go first.
start_unanswered_mkdir() {
	mkdir "$MNT/$1.before"
	quietly stat "$MNT"
	break_rail 0 server:drop
	start_job mkdir mkdir "$MNT/$1"
	patiently on_server test -d "$EXPORT/$1"
}

# mkdir_outlasts_a_blip NAME OPERATION: where no Reply is kept, the Call must wait for its own connection.
# The outage is many times the path timeout.
mkdir_outlasts_a_blip() {
	start_unanswered_mkdir "$1"
	sleep 3
	mend_rail 0 server:drop
	job_succeeds mkdir
	assert_eq "the transmissions of $2" "$(op_stat "$2" transmissions)" "$(op_stat "$2")"
}

# The last case's transport must be gone before its records can mislead the next.
no_transport_is_left() {
	[[ ! -e /proc/net/nfsrdma ]] || lacks_record path
}

# mount_afresh MOUNT_NFS_ARGUMENT...
mount_afresh() {
	patiently no_transport_is_left
	mount_nfs "$@"
}

# Where an emulated guest stands still for longer, every path would seem silent in turn.
if client_is_ours; then set_sysctl client rdma_path_timeout_ms "$(by_speed 2000 1200)"; fi
