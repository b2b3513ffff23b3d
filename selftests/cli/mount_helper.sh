#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# mount -t nfsrdma: which transport it takes, what it says of that, and who can call it.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"
# shellcheck source=selftests/lib/helper.sh
source "$HERE/lib/helper.sh"

OTHER=$MNT-other
SOURCE=$NFSRDMA_SERVER:$EXPORT

listen_to_syslog() {
	[[ ! -e /dev/log ]] || skip "this host has a log daemon of its own"
	defer rm -f /dev/log
	# shellcheck disable=SC2016
	start_job syslog perl -MSocket -e '$| = 1; socket(LOG, AF_UNIX, SOCK_DGRAM, 0);
		bind(LOG, pack_sockaddr_un("/dev/log")) or die; print "$_\n" while sysread(LOG, $_, 4096)'
	patiently test -S /dev/log
}

syslog_has() {
	[[ $(job_output syslog) =~ mount\.nfsrdma\[[0-9]+\]:\ $1 ]]
}

lose_device() {
	need_soft_device
	defer "on_$1" host_restore_device
	"on_$1" host_remove_device
}

host_restore_device() {
	[[ -e /sys/class/infiniband/${NFSRDMA_PROVIDER}0 ]] || host_add_device
}

takes_rdma() {
	listen_to_syslog
	helper_mount vers=4.1,rsize=32768,noexec
	said '^$'
	runs_over rdma
	assert_match "the mount" "$(grep " $MNT " /proc/self/mounts)" "noexec.*vers=4.1,rsize=32768,"
	patiently syslog_has "$SOURCE on $MNT: mounted over rdma"

	helper_mount vers=3,nolock,port=20050 "$OTHER"
	runs_over tcp "$OTHER"
	said "mounted over tcp, as RDMA fails: .*:20050: nothing listens there"
	patiently syslog_has "$SOURCE on $OTHER: mounted over tcp, .*no_listener"
}

takes_names_and_ipv6() {
	[[ $NFSRDMA_LAB ]] || skip "needs the lab's names"
	helper_mount defaults "$MNT" "$(by_hosts client server):$EXPORT"
	runs_over rdma
	helper_mount vers=4.1 "$OTHER" "[$NFSRDMA_SERVER6]:$EXPORT"
	runs_over rdma6 "$OTHER"
	unmount_nfs "$OTHER"
	helper_mount vers=3,nolock,port=20050 "$OTHER" "[$NFSRDMA_SERVER6]:$EXPORT"
	runs_over tcp6 "$OTHER"
}

# by_hosts ONE TWO
by_hosts() {
	if two_hosts; then echo "$2"; else echo "$1"; fi
}

# without_device client|server REASON
without_device() {
	local start

	patiently no_nfs_client_is_left
	lose_device "$1"
	start=$(now_ms)
	helper_mount vers=4.2
	figure "a mount falls back, ms" $(($(now_ms) - start)) "$(by_speed 20000 10000)"
	runs_over tcp
	said "mounted over tcp, as RDMA fails: .*\($2\)"
	[[ $1 == server ]] || helper_fails 32 "proto=rdma fails: .*\($2\)" proto=rdma,vers=4.1 "$OTHER"
}

shared_connection_is_noticed() {
	patiently no_nfs_client_is_left
	helper_mount proto=tcp,vers=4.2 "$OTHER"
	runs_over tcp "$OTHER"
	helper_fails 32 "would run over tcp: NFS 4.2 shares one connection with $OTHER" rdma,vers=4.2
	helper_mount vers=4.2
	said "mounted over tcp: NFS 4.2 shares one connection with $OTHER"
	unmount_nfs
	helper_mount proto=rdma,vers=4.1
	runs_over rdma
}

# from_fstab OPTIONS NETID
from_fstab() {
	local mount=(mount --fstab "$TMP/fstab")

	mkdir -p "$MNT"
	echo "$SOURCE $MNT nfsrdma _netdev,nofail,x-note=1,$1 0 0" >"$TMP/fstab"
	patiently no_nfs_client_is_left
	defer unmount_nfs
	"${mount[@]}" --fake --all
	assert_fails is_mounted
	"${mount[@]}" --all
	"${mount[@]}" --all
	assert_exits "$MOUNT_FAILED" "${mount[@]}" "$MNT"
	runs_over "$2"
	"${mount[@]}" -o remount,ro "$MNT"
	assert_fails touch "$MNT/new" 2>/dev/null
	"${mount[@]}" -o remount,rw "$MNT"
	touch "$MNT/new"
	runs_over "$2"
	umount "$MNT"
	assert_fails is_mounted
}

errors_of_mount_nfs_come_through() {
	helper_fails 32 "mount.nfs: .*(No such file|access denied)" vers=4.2 "$MNT" "$NFSRDMA_SERVER:/absent"
	helper_fails 32 "incorrect mount option[^']*rejects 'spread_raeds'; [^']* 'rsize=big'$" \
		vers=4.2,noatime,_netdev,spread_raeds,hard,rsize=big
	helper_fails 1 "remoteports=: '192.0.2' is not" remoteports=192.0.2
	mount -s -t nfsrdma -o vers=4.1,nonsense "$SOURCE" "$MNT"
	runs_over rdma
}

takes_a_vendors_line() {
	listen_to_syslog
	helper_mount "vers=3,nolock,proto=rdma,nconnect=64,spread_reads,forcerdirplus,remoteports=$NFSRDMA_SERVER"
	said '^$'
	runs_over rdma
	assert_match "the mount" "$(grep " $MNT " /proc/self/mounts)" nconnect=16
	patiently syslog_has "$SOURCE on $MNT: passing over the option spread_reads"
	[[ $(grep " $MNT " /proc/self/mounts) == *rdirplus=force* ]] ||
		patiently syslog_has "$SOURCE on $MNT: passing over the option forcerdirplus"
	unmount_nfs
	if try_mount vers=3,nolock,noalignwrite 2>/dev/null; then
		unmount_nfs
		helper_mount vers=3,nolock,noextend
		assert_match "the mount" "$(grep " $MNT " /proc/self/mounts)" noalignwrite
	else
		helper_fails 1 "cannot honour the option noextend: this kernel lacks" vers=3,nolock,noextend
	fi
}

# libibverbs then has no device, while the kernel has.
works_without_user_verbs() {
	[[ -d /etc/libibverbs.d ]] || skip "needs /etc/libibverbs.d"
	mkdir -p "$TMP/empty"
	mount --bind "$TMP/empty" /etc/libibverbs.d
	defer umount /etc/libibverbs.d
	assert_exits 3 nfsrdma ping --count 1 "$NFSRDMA_SERVER" >/dev/null
	helper_mount vers=3,nolock
	runs_over rdma
	helper_mount vers=3,nolock,port=20050 "$OTHER"
	runs_over tcp "$OTHER"
}

waits_for_a_late_device() {
	lose_device client
	mkdir -p "$MNT"
	defer unmount_nfs
	start_job mount mount -v -t nfsrdma -o vers=3,nolock,rdmawait=60 "$SOURCE" "$MNT"
	patiently grep -q "waiting up to 60 s for RDMA" "$JOBS/mount.out"
	host_restore_device
	job_succeeds mount
	runs_over rdma
}

background_waits_for_rdma() {
	lose_device client
	helper_mount vers=3,nolock,proto=rdma,bg,rdmawait=60
	assert_fails is_mounted
	host_restore_device
	patiently is_mounted
	runs_over rdma
}

# With one prefix, the resolver keeps their order.
takes_the_next_address() {
	[[ $NFSRDMA_LAB ]] || skip "needs the lab's spare addresses"
	printf '%s pool\n' 192.0.2.3 "$NFSRDMA_SERVER" | cat /etc/hosts - >"$TMP/hosts"
	mount --bind "$TMP/hosts" /etc/hosts
	defer umount /etc/hosts
	RESOLV_MULTI=on helper_mount vers=4.1,retry=1 "$MNT" "pool:$EXPORT"
	said "waiting for the server: 192.0.2.3"
	runs_over rdma
}

# nfsd answers over TCP a moment before it does over RDMA.
late_server_costs_no_rdma() {
	listen_to_syslog
	stop_nfsd
	defer on_server host_end_grace
	defer on_server host_listen_unless_running
	helper_fails 32 "does not answer over TCP, and RDMA fails" vers=3,nolock,retry=0
	helper_mount vers=3,nolock,bg,retry=1
	said "waiting in the background"
	on_server host_start_nfsd_without_rdma
	patiently syslog_has ".* waiting up to [0-9]+ s for RDMA"
	on_server write_to /proc/fs/nfsd/portlist "rdma $PORT"
	patiently is_mounted
	runs_over rdma
}

host_listen_unless_running() {
	[[ $(</proc/fs/nfsd/threads) != 0 ]] || host_start_nfsd
}

# The kernel's own client has no reserved port, and the probe cannot see that it needs one.
refused_export_takes_tcp() {
	EXPORTED_AS=secure export_fs tmpfs "$EXPORT-secure"
	on_server write_to "$EXPORT-secure/greeting" hello
	helper_mount vers=3,nolock "$MNT" "$NFSRDMA_SERVER:$EXPORT-secure"
	runs_over tcp
	said "mounted over tcp, as RDMA fails: mount.nfs: "
}

stock_has_no_paths() {
	modprobe rpcrdma
	helper_mount "vers=3,nolock,remoteports=$NFSRDMA_SERVER~$NFSRDMA_SERVER6"
	runs_over rdma
	said "remoteports= or localports= are left out: the kernel's own"
}

autofs_mounts() {
	command -v automount >/dev/null || skip "needs autofs"
	modprobe autofs4
	echo "$TMP/auto file:$TMP/map" >"$TMP/master"
	printf '%s\n' "data -fstype=nfsrdma,vers=4.1 $SOURCE" \
		"slow -fstype=nfsrdma,vers=3,nolock,port=20050 $SOURCE" >"$TMP/map"
	start_job automount setsid automount --foreground --dont-check-daemon "$TMP/master"
	defer job_succeeds automount
	defer signal_job automount TERM
	patiently grep -q " $TMP/auto autofs" /proc/self/mounts
	quietly ls "$TMP"/auto/{data,slow}/
	runs_over rdma "$TMP/auto/data"
	runs_over tcp "$TMP/auto/slow"
	signal_job automount USR1
	patiently no_nfs_client_is_left
}

container_uses_the_hosts_mount() {
	local before

	helper_mount vers=4.1
	before=$(xprt_stat sends)
	mkdir -p "$TMP/volume"
	unshare --mount --net --pid --fork sh -ec \
		"mount --bind $MNT $TMP/volume; echo inside >$TMP/volume/from-container"
	assert_eq "the server's copy" "$(on_server cat "$EXPORT/from-container")" inside
	assert_number "RPCs sent over RDMA" "$(xprt_stat sends)" -gt "$before"
}

container_without_a_device_takes_tcp() {
	local output

	ip netns add nfsrdma
	defer ip netns delete nfsrdma
	ip link add nfsrdma0 up type veth peer name eth0 netns nfsrdma
	ip address add 198.18.200.1/24 dev nfsrdma0
	ip -netns nfsrdma -batch - <<<$'address add 198.18.200.2/24 dev eth0\nlink set eth0 up'
	mkdir -p "$MNT"
	output=$(ip netns exec nfsrdma sh -ec "mount -t nfsrdma -o vers=4.2 198.18.200.1:$EXPORT $MNT
		cat $MNT/greeting; umount $MNT" 2>&1)
	assert_match "the output" "$output" "mounted over tcp, as RDMA fails: .*\(no_device\).hello$"
}

serve_greeting
add_case "it takes RDMA or else TCP, and logs which and why" takes_rdma
add_case "it takes a name, and IPv6" takes_names_and_ipv6
add_case "a client with no device takes TCP, unless proto=rdma" without_device client no_device
if two_hosts; then
	add_case "a server with no device gets TCP within seconds" without_device server no_answer
fi
add_case "an NFSv4 mount over TCP does not pass unnoticed" shared_connection_is_noticed
add_case "fstab, mount -a, remount and umount work over RDMA" from_fstab vers=4.2,port=20049 rdma
add_case "they work over TCP too" from_fstab vers=3,nolock,port=20050 tcp
add_case "errors come through, with mount's exit status" errors_of_mount_nfs_come_through
add_case "a line for VAST's client mounts, or is refused by name" takes_a_vendors_line
add_case "it needs no verbs in user space" works_without_user_verbs
add_case "rdmawait= waits for a late device" waits_for_a_late_device
add_case "with bg, that wait is in the background" background_waits_for_rdma
if two_hosts; then
	add_case "a name's dead address is passed over" takes_the_next_address
fi
add_case "a late server costs no RDMA, also with bg" late_server_costs_no_rdma
if ! client_is_ours && server_is_ours; then
	add_case "stock takes TCP for a secure export" refused_export_takes_tcp
fi
if ! client_is_ours; then
	add_case "stock mounts without the paths, and says so" stock_has_no_paths
fi
add_case "autofs mounts it, and lets it expire" autofs_mounts
add_case "a container uses the host's mount over RDMA" container_uses_the_hosts_mount
if ! two_hosts; then
	add_case "a container with no device takes TCP" container_without_a_device_takes_tcp
fi
run_cases
