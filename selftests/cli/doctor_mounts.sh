#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "nfsrdma doctor" on exports and mounts: it passes none that is in trouble, and names
# the cause.  doctor.sh has the faults of a host and of its link.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"

NFSD_THREADS=2
OTHER=$EXPORT-other
OTHER_MNT=$MNT-other
# Nothing is sent there: the case first makes it unreachable.
UNROUTED=198.51.100.1
# For a case that waits out a silence.
SHORT=(--timeout "$(by_speed 10 2)")
DATE='[0-9-]{10} [0-9:]{8}'

# Those of earlier tests stay in that list.
listed_mounts() {
	on_server sed -n "\|$EXPORT:0x0*[1-9a-f]|p" /var/lib/nfs/rmtab
}

an_export() {
	local before

	before=$(listed_mounts)
	is_healthy client "$NFSRDMA_SERVER:$EXPORT/"
	finds ok ok "NFSv3 can mount $EXPORT:"
	finds ok ok "NFSv4 can mount $EXPORT:"
	assert_eq "the mounts that mountd lists" "$(listed_mounts)" "$before"
	examine client "$NFSRDMA_SERVER:/var/tmp"
	diagnoses not_exported "NFSv3 cannot mount /var/tmp: it is not exported to" "exportfs -v"
	diagnoses not_exported "NFSv4 cannot mount /var/tmp" "exportfs -v"
}

foreign_export() {
	EXPORTED_TO=$UNROUTED
	export_fs tmpfs "$EXPORT-foreign"
	examine client "$NFSRDMA_SERVER:$EXPORT-foreign"
	diagnoses not_exported "NFSv3 cannot mount $EXPORT-foreign" "this host's address"
	diagnoses not_exported "NFSv4 cannot mount $EXPORT-foreign" "this host's address"
}

restricted_exports() {
	export_fs tmpfs "$EXPORT-kerberos" sec=krb5
	is_healthy client "$NFSRDMA_SERVER:$EXPORT-kerberos"
	finds note kerberos "NFSv3 can mount $EXPORT-kerberos, but only with Kerberos"
	finds note kerberos "NFSv4 can mount $EXPORT-kerberos, but only with Kerberos"

	# The export is 'secure', which says nothing of what root could do.
	examine nobody "$NFSRDMA_SERVER:$EXPORT"
	finds unknown not_root "NFSv3 may mount" "as root"
	finds unknown not_root "NFSv4 may mount" "as root"
	assert_eq "the exit status" "$STATUS" 3
}

on_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

a_mount() {
	examine client "$MNT"
	diagnoses not_mounted "$MNT is not on an NFS mount" "mount it"
	mount_nfs vers=4.2 "$MNT" "$NFSRDMA_SERVER:$OTHER"
	is_healthy client "$MNT/absent/../file"
	finds ok ok "$MNT is up: $NFSRDMA_SERVER:$OTHER, NFSv4.2 over RDMA"
	finds ok ok "NFSv4 can mount $OTHER:"
	full_effort || return 0

	on_server exportfs -u "$EXPORTED_TO:$OTHER"
	defer on_server exportfs -o "rw,no_root_squash,no_subtree_check,fsid=$OTHER_FSID" \
		"$EXPORTED_TO:$OTHER"
	examine client "$MNT"
	diagnoses not_exported "NFSv4 cannot mount $OTHER:" "exportfs -v"
}

# block PORT: as a firewall does, which at full effort drops and otherwise rejects.
block() {
	local end=client rule=(ipproto tcp dport "$1" prohibit)

	if full_effort; then end=server rule=(ipproto tcp sport "$1" blackhole); fi
	"on_$end" ip rule add "${rule[@]}"
	defer "on_$end" ip rule delete "${rule[@]}"
}

# only_nfs4 rpcbind|mountd
only_nfs4() {
	local port=111

	[[ $1 == rpcbind ]] ||
		port=$(on_server rpcinfo -p | awk '$2 == 3 && $3 == "tcp" && $5 == "mountd" { print $4 }')
	block "$port"
	examine client "${SHORT[@]}" "$NFSRDMA_SERVER"
	diagnoses "no_$1" "NFSv3 cannot mount, and NFSv4 can: $1, on TCP port $port," firewall
}

no_version() {
	stall_exports
	examine client "${SHORT[@]}" "$NFSRDMA_SERVER"
	diagnoses no_mountd "NFSv3 cannot mount: mountd" "rpc.mountd runs"
	diagnoses no_lookup "NFSv4 cannot mount" "rpc.mountd runs"
}

no_transport_is_left() {
	[[ ! -e /proc/net/nfsrdma ]] || lacks_record xprt
}

tcp_comes_first() {
	local way_out="unmount every NFSv4.2 mount of that server \($MNT, $OTHER_MNT\)"

	patiently no_transport_is_left
	mount_nfs vers=4.2,proto=tcp
	examine client "$NFSRDMA_SERVER"
	diagnoses tcp_first "runs over TCP on $MNT, so every further mount" "another version"

	mount_nfs vers=4.2 "$OTHER_MNT" "$NFSRDMA_SERVER:$OTHER"
	assert_match "the mount's options" "$(findmnt -no OPTIONS "$OTHER_MNT")" proto=tcp
	examine client
	diagnoses tcp_instead "$OTHER_MNT asks for RDMA, but runs over TCP.* that $MNT had made" \
		"$way_out"
	full_effort || return 0

	# A second mount of one export shows the first one's options, so only fstab can tell.
	unmount_nfs "$OTHER_MNT"
	mount_nfs vers=4.2 "$OTHER_MNT"
	examine client "$OTHER_MNT"
	diagnoses not_rdma "$OTHER_MNT runs over TCP.* that $MNT had made" "$way_out"
	echo "$NFSRDMA_SERVER:$EXPORT $OTHER_MNT/ nfs vers=4.2,rdma 0 0" >"$TMP/fstab"
	LIBMOUNT_FSTAB=$TMP/fstab examine client
	diagnoses tcp_instead "$OTHER_MNT asks for RDMA" "$way_out"

	unmount_nfs "$OTHER_MNT"
	mount_nfs vers=4.1 "$OTHER_MNT"
	is_healthy client "$NFSRDMA_SERVER"
	finds ok ok "$OTHER_MNT is up"
	finds note tcp_first "runs over TCP on $MNT,"
}

# The server refuses new connections while its MTU is smaller, and keeps the old ones.
one_transport_is_dead() {
	local mtu xprt

	patiently no_transport_is_left
	mount_nfs vers=3,nolock,nconnect=2
	quietly stat --file-system "$MNT" "$MNT"
	xprt=$(status_field xprt xprt state=up | tail -n 1)
	mtu=$(<"/sys/class/net/$NFSRDMA_NETDEV/mtu")
	defer on_server host_set_mtu "$mtu"
	on_server host_set_mtu 1500
	write_to /sys/kernel/sunrpc/xprt-switches/*/"xprt-$xprt-rdma/dstaddr" "$NFSRDMA_SERVER"
	start_job asker stat --file-system "$MNT" "$MNT"
	patiently has_record xprt "xprt=$xprt" state=down
	examine client
	diagnoses transport_down \
		"$MNT: transport $xprt, one of 2, to $NFSRDMA_SERVER:$PORT, is down since $DATE: .*MTU" \
		"nfsrdma doctor $MNT"
	examine server
	finds note path_mtu "a connection with $NFSRDMA_CLIENT:[0-9]+ failed"

	on_server host_set_mtu "$mtu"
	job_succeeds asker
	is_healthy client
	finds ok ok "$MNT is up"
	lacks history
	full_effort || return 0
	is_healthy server
	lacks history
}

history_is_of_the_subject() {
	assert_exits "$MOUNT_FAILED" try_mount vers=3,nolock,port=20050,retry=0 2>/dev/null
	patiently no_transport_is_left
	examine client
	finds note no_listener "a connection with $NFSRDMA_SERVER:20050 failed"
	ip route add unreachable "$UNROUTED"
	defer ip route delete unreachable "$UNROUTED"
	examine client "$UNROUTED"
	lacks history
	full_effort || return 0
	is_healthy client "$NFSRDMA_SERVER"
	lacks history
}

on_user_of_the_mount() {
	timeout "$(by_speed 120 30)" env "PWD=$MNT" "$@"
}

oldest_reaches() {
	(($(on_server status_field oldest_running client) >= $1))
}

frozen_export() {
	local name

	patiently no_transport_is_left
	mount_nfs vers=3,nolock,noacl,actimeo=0
	touch "$MNT"/{a,b}
	for name in a b; do defer kill_job "$name"; done
	freeze "$EXPORT"
	for name in a b; do host_start_job "$name" chmod 600 "$MNT/$name"; done
	patiently on_server host_threads_wait

	examine client "${SHORT[@]}" "$NFSRDMA_SERVER"
	diagnoses nfsd_silent "connected, but nfsd does not answer" "on the server"
	lacks "check the link"
	if full_effort; then
		stays_frozen
	else
		examine server "${SHORT[@]}"
		diagnoses "(no_free_thread|threads_stuck)" "nfsd is stuck" "fsfreeze --unfreeze"
	fi

	thaw "$EXPORT"
	for name in a b; do job_succeeds "$name"; done
	full_effort || return 0
	is_healthy client "$MNT"
	is_healthy server
}

# The records count a request as stuck after ten seconds.
stays_frozen() {
	patiently oldest_reaches 10
	examine server
	diagnoses threads_stuck "hold 2 of its 2 threads, the oldest, from $NFSRDMA_CLIENT, for [0-9]{2} s" \
		"fsfreeze --unfreeze"
	# No attribute is cached, so any look at the mount would hang.
	examine user_of_the_mount "${SHORT[@]}" "$MNT/a"
	diagnoses no_reply "$MNT, of $NFSRDMA_SERVER, is degraded since $DATE: connected, but nfsd" \
		"on the server"
}

# nfsd's threads can be stuck on behalf of clients that no record shows.
frozen_over_tcp() {
	local name

	mount_nfs vers=3,nolock,noacl,proto=tcp
	touch "$MNT"/{a,b}
	for name in a b; do defer kill_job "$name"; done
	freeze "$EXPORT"
	for name in a b; do host_start_job "$name" chmod 600 "$MNT/$name"; done
	patiently on_server host_threads_wait
	examine server "${SHORT[@]}"
	finds fail no_free_thread "none of its 2 threads" "fsfreeze --unfreeze"
	examine client "${SHORT[@]}" "$NFSRDMA_SERVER"
	diagnoses nfsd_silent "connected, but nfsd does not answer" "on the server"
}

host_threads_wait() {
	(($(pgrep --count --exact --runstates D nfsd) == NFSD_THREADS))
}

admit_only_the_client
read -r OTHER_FSID _ < <(cksum <<<"$OTHER")
OTHER_FSID=$((OTHER_FSID >> 1))
export_fs tmpfs "$OTHER"
serve ext4 "$EXPORT" async
add_case "an export, and a folder that is none" an_export
add_case "a mount, and a folder that is none" a_mount
add_case "rpcbind is blocked" only_nfs4 rpcbind
add_case "mountd is blocked" only_nfs4 mountd
add_case "an NFSv4 mount over TCP comes first" tcp_comes_first
add_case "history is only of the server in question" history_is_of_the_subject
if server_is_ours; then
	add_case "one transport is dead, and returns" one_transport_is_dead
	add_case "a frozen export holds every thread" frozen_export
fi
if full_effort || ! server_is_ours; then
	add_case "TCP's Calls hold every thread" frozen_over_tcp
fi
if full_effort; then
	add_case "an export for another host" foreign_export
	add_case "exports for Kerberos, and for root" restricted_exports
	add_case "mountd is stopped" no_version
fi
run_cases
