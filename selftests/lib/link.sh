# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Part of base.sh: faults of the link and of the server's power, and captures.

# force_disconnect: the client closes each of its connections.
force_disconnect() {
	local address

	for address in /sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma/dstaddr; do
		# The transport of a finished mount may go at any moment.
		{ echo "$NFSRDMA_SERVER" >"$address"; } 2>/dev/null || [[ ! -e $address ]]
	done
}

# The software RDMA device.  These act on the host that runs them.

need_soft_device() {
	[[ $NFSRDMA_PROVIDER && $NFSRDMA_NETDEV ]] ||
		skip "needs NFSRDMA_PROVIDER and NFSRDMA_NETDEV"
}

host_add_device() {
	rdma link add "${NFSRDMA_PROVIDER}0" type "$NFSRDMA_PROVIDER" netdev "$NFSRDMA_NETDEV"
}

host_remove_device() {
	rdma link delete "${NFSRDMA_PROVIDER}0"
}

# Only while the link is quiet: rxe fails a queue pair whose packet a new qdisc drops.
host_mend_link() {
	[[ $(tc qdisc show dev "$NFSRDMA_NETDEV") != *netem* ]] ||
		tc qdisc delete dev "$NFSRDMA_NETDEV" root
}

# What only the lab can do.  Call these on the client.

ask_lab() {
	if [[ -z $NFSRDMA_LAB ]] || ! two_hosts; then
		skip "needs the lab, with two guests"
	fi
	$NFSRDMA_LAB "${*@Q}" </dev/null
}

# cut_server_power: the server stops at once, and the link swallows what is sent.
cut_server_power() {
	ask_lab power-off
}

# boot_server: it returns with its address, its device and $SERVER_STATE.  Follow
# with "on_server host_export ext4 $EXPORT" and resume_nfsd.
boot_server() {
	ask_lab power-on
}

# start_capture: record the link until stop_capture.  Start before mounting, as
# tshark must see a connection made in order to decode it.
start_capture() {
	ask_lab capture-start
	defer stop_capture
}

stop_capture() {
	ask_lab capture-stop
}

# capture_fields FILTER FIELD...: tshark's fields of the last capture's packets
# that match a display filter, one packet a line.
capture_fields() {
	ask_lab capture-fields "$@"
}
