# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Part of base.sh: modules, sysctls, nfsd, exports and mounts.  Call these on the
# client.  Those named host_* act on the host that runs them and undo nothing.

PORT=20049
EXPORT=/srv/nfsrdma
MNT=/mnt/nfsrdma
# The status with which mount and umount fail.
MOUNT_FAILED=32
NFSD_THREADS=8
NFSD_LEASE=10
# Holds what must outlive a power cut of the server.
SERVER_STATE=/var/tmp/nfsrdma
EXPORTED_TO="*"
EXPORTED_AS=insecure
SHARED_VARIABLES+=(MOUNT_FAILED)
SHARED_VARIABLES+=(EXPORTED_TO EXPORTED_AS PORT EXPORT NFSD_THREADS NFSD_LEASE SERVER_STATE)

# Modules and sysctls

host_try_unload() {
	local module

	for module in xprtrdma svcrdma rpcrdma nfsrdma_core; do
		[[ ! -d /sys/module/$module ]] || rmmod "$module" 2>/dev/null || return
	done
}

# Our own rpcrdma.ko has a version, and the kernel's has none.
stock_is_loaded() {
	[[ -d /sys/module/rpcrdma && ! -e /sys/module/rpcrdma/version ]]
}

# host_load_stock: whether or not our modules are installed.
host_load_stock() {
	modprobe -a sunrpc rdma_cm
	insmod "/lib/modules/$(uname -r)"/kernel/net/sunrpc/xprtrdma/rpcrdma.ko*
}

# host_unload_modules: ours or stock.  A transport outlives its mount by a moment.
host_unload_modules() {
	wait_until "$NFSRDMA_UNLOAD_SECONDS" host_try_unload
}

# sysctl_path NAME: the file of sunrpc.NAME, once the module that has it is loaded.
sysctl_path() {
	local path=/proc/sys/sunrpc/${1//.//}

	if [[ ! -e $path ]]; then
		if [[ $1 == svc_rdma.* ]]; then modprobe svcrdma; else modprobe xprtrdma; fi
	fi
	echo "$path"
}

# host_sysctl NAME [VALUE]: print sunrpc.NAME, then set it if a value is given.
host_sysctl() {
	local path

	path=$(sysctl_path "$1")
	echo "$(<"$path")"
	(($# == 1)) || write_to "$path" "$2"
}

# set_sysctl client|server NAME VALUE: set sunrpc.NAME until this scope ends.
set_sysctl() {
	local old

	old=$("on_$1" host_sysctl "$2" "$3")
	defer quietly "on_$1" host_sysctl "$2" "$old"
}

# set_file FILE TEXT: a setting of this host, until this scope ends.
set_file() {
	defer write_to "$1" "$(<"$1")"
	write_to "$1" "$2"
}

# set_peer_timeouts SECONDS: on each end that is ours, until this scope ends.
set_peer_timeouts() {
	if client_is_ours; then set_sysctl client rdma_peer_timeout "$1"; fi
	if server_is_ours; then set_sysctl server svc_rdma.peer_timeout "$1"; fi
}

quietly() {
	"$@" >/dev/null
}

has_ended() {
	[[ ! -e /proc/$1 ]]
}

# start_udev: until this scope ends, unless the host runs it anyway.
start_udev() {
	[[ ! -e /run/udev/control ]] || return 0
	/lib/systemd/systemd-udevd --daemon --resolve-names=never &>/dev/null </dev/null
	defer rm -f /run/udev/control
	defer udevadm control --exit
}

# nfsd

# host_daemon PROGRAM [ARGUMENT...]: start it unless it runs already.
host_daemon() {
	pidof -q "$1" || "$@" </dev/null >/dev/null 2>&1
}

# host_start_nfsd_without_rdma: nfsd and its daemons, listening on TCP alone.
host_start_nfsd_without_rdma() {
	local pipefs=/run/rpc_pipefs

	if [[ ! -e /proc/fs/nfsd/threads ]]; then
		modprobe nfsd
		mount -t nfsd nfsd /proc/fs/nfsd
	fi
	if [[ ! -d $pipefs/nfsd ]]; then
		mkdir -p "$pipefs"
		mount -t rpc_pipefs sunrpc "$pipefs"
	fi
	[[ -d $SERVER_STATE/clients ]] || mkdir -p "$SERVER_STATE/clients"
	host_daemon rpcbind
	host_daemon rpc.statd --no-notify
	host_daemon rpc.mountd
	host_daemon nfsdcld --pipefsdir "$pipefs" --storagedir "$SERVER_STATE/clients"
	# The default follows the size of memory, and in a guest allows no 1 MiB RPC.
	[[ $(</proc/fs/nfsd/threads) != 0 ]] ||
		echo "$NFSRDMA_BLOCK_SIZE" >/proc/fs/nfsd/max_block_size
	rpc.nfsd -G "$NFSD_LEASE" -L "$NFSD_LEASE" "$NFSD_THREADS"
}

# host_start_nfsd: NFSv4 clients get their grace period to reclaim state.
host_start_nfsd() {
	host_start_nfsd_without_rdma
	echo "rdma $PORT" >/proc/fs/nfsd/portlist
}

host_end_grace() {
	[[ $(</proc/fs/nfsd/v4_end_grace) == Y ]] || echo Y >/proc/fs/nfsd/v4_end_grace
	# While lockd is in its own grace period, nfsd grants no lock and no delegation.
	echo Y >/proc/fs/lockd/nlm_end_grace
}

# Left without nfsd, nfsdcld spins.  The host's own has other arguments, and stays.
host_stop_nfsd() {
	local pid

	[[ ! -e /proc/fs/nfsd/threads ]] || echo 0 >/proc/fs/nfsd/threads
	for pid in $(pidof nfsdcld); do
		if grep -qF "$SERVER_STATE/clients" "/proc/$pid/cmdline"; then
			kill "$pid"
			wait_until 30 has_ended "$pid"
		fi
	done
}

host_start_fresh_nfsd() {
	[[ ! -e /proc/fs/nfsd/threads || $(</proc/fs/nfsd/threads) == 0 ]] ||
		fail "nfsd is running already, and these tests need it to themselves"
	host_start_nfsd
	host_end_grace
}

# start_nfsd: run nfsd, with no grace period, until this scope ends.
start_nfsd() {
	on_server host_start_fresh_nfsd
	defer stop_nfsd
}

stop_nfsd() { on_server host_stop_nfsd; }

# resume_nfsd: undo stop_nfsd or a power cut.
resume_nfsd() { on_server host_start_nfsd; }

restart_nfsd() {
	stop_nfsd
	resume_nfsd
}

# Exports

# An image that a power cut left is reused.
host_mount_ext4() {
	local image=$SERVER_STATE/${1//\//_}.img device

	[[ -e $image ]] || mke2fs -q -t ext4 -b 4096 -O ea_inode -E lazy_journal_init=1 "$image" 2G \
		>/dev/null
	# "mount -o loop" keeps the device open for writing, which some kernels refuse.
	device=$(losetup --find --show "$image")
	mount -o noinit_itable "$device" "$1"
	losetup --detach "$device"
}

# Only the subfolder stays mounted, in the place of the whole file system.
host_mount_subfolder() {
	host_mount_ext4 "$1"
	mkdir -p "$1/subfolder" "$1.new"
	mount --bind "$1/subfolder" "$1.new"
	umount "$1"
	mount --bind "$1.new" "$1"
	umount "$1.new"
	rmdir "$1.new"
}

# host_export tmpfs|ext4|subfolder DIR [OPTIONS]: a subfolder of ext4 is exported without fsid=,
# as most users do, and so has long file handles.
host_export() {
	local type=$1 dir=$2 options=${3:+,$3} fsid

	mkdir -p "$dir" "$SERVER_STATE"
	case $type in
	tmpfs) mount -t tmpfs -o size=75% nfsrdma "$dir" ;;
	ext4) host_mount_ext4 "$dir" ;;
	subfolder) host_mount_subfolder "$dir" ;;
	*) fail "cannot export a file system of type '$type'" ;;
	esac
	read -r fsid _ < <(cksum <<<"$dir")
	[[ $type == subfolder ]] || options=,fsid=$((fsid >> 1))$options
	exportfs -o "rw,$EXPORTED_AS,no_root_squash,no_subtree_check$options" "$EXPORTED_TO:$dir"
}

host_try_umount() {
	exportfs -f
	umount "$1" 2>/dev/null
}

host_unexport() {
	exportfs -u "$EXPORTED_TO:$1"
	# NFSv4 state that a client left behind pins the files until its lease ends.
	if ! host_try_umount "$1"; then
		[[ ! -e /proc/fs/nfsd/unlock_filesystem ]] ||
			echo "$1" >/proc/fs/nfsd/unlock_filesystem
		umount --lazy "$1"
	fi
	rm -f "$SERVER_STATE/${1//\//_}.img"
}

# admit_only_the_client: later exports are for its first address, and a reserved port.
admit_only_the_client() {
	EXPORTED_TO=$NFSRDMA_CLIENT
	EXPORTED_AS=secure
}

# export_fs tmpfs|ext4|subfolder [DIR [OPTIONS]]: export an empty file system at DIR, by
# default $EXPORT, until this scope ends.  OPTIONS are those of exports(5).
export_fs() {
	on_server host_export "$1" "${2:-$EXPORT}" "${3:-}"
	defer on_server host_unexport "${2:-$EXPORT}"
}

# serve tmpfs|ext4|subfolder [DIR [OPTIONS]]: export_fs and start_nfsd.
serve() {
	export_fs "$@"
	start_nfsd
}

# Mounts

# try_mount [OPTIONS [DIR [SOURCE]]]: mount SOURCE, by default the server's
# $EXPORT, on DIR, by default $MNT.  It goes over RDMA unless OPTIONS has a proto=.
try_mount() {
	local options=${1:-} dir=${2:-$MNT} source=${3:-$NFSRDMA_SERVER:$EXPORT}

	[[ ,$options == *,proto=* ]] || options=proto=rdma${options:+,$options}
	[[ $options != *proto=rdma* || ,$options == *,port=* ]] || options+=,port=$PORT
	[[ -d $dir ]] || mkdir -p "$dir"
	[[ $options != *vers=3* ]] || host_daemon rpcbind
	mount -t nfs -o "$options" "$source" "$dir"
}

# mount_nfs [OPTIONS [DIR [SOURCE]]]: try_mount, until this scope ends.
mount_nfs() {
	try_mount "$@"
	defer unmount_nfs "${2:-$MNT}"
}

# nconnect_version VERSION: prints that NFSv4 version, or 3 if this kernel's NFSv4 client drops
# nconnect before an RDMA transport sees it, as those of Linux 6.1 and RHEL 9.4 do.
nconnect_version() {
	try_mount "vers=$1,nconnect=2"
	if [[ $(findmnt --noheadings --output OPTIONS "$MNT") == *nconnect=2* ]]; then
		echo "$1"
	else
		echo 3
	fi
	unmount_nfs "$MNT"
}

# unmount_nfs [DIR]: does nothing if DIR is not mounted.
unmount_nfs() {
	local dir=${1:-$MNT}

	[[ $(</proc/self/mounts) != *" $dir nfs"* ]] || umount "$dir"
}
