# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Direct I/O with the memory of gpu_standin's GPUs.  Source it after traffic.sh.

GPU_CONTROL=/sys/kernel/debug/gpu_standin/control
# shellcheck disable=SC2034 # The tests read it.
GPU_PROVIDER=/sys/module/xprtrdma/parameters/gpu_provider

# exec_gpu WORD...: becomes a process that gives the stand-in a line in one write, and prints its
# error.  A read or write names the NFS file here, and the stand-in gets its descriptor.  If
# GPU_STOPS is set, the process stops itself once that file is open.
exec_gpu() {
	exec perl -MFcntl -e 'open(my $control, ">", shift) or die $!;
		if (@ARGV > 1) {
			my $access = $ARGV[0] eq "write" ? O_WRONLY : O_RDONLY;
			sysopen(FILE, $ARGV[2], $access | Fcntl::O_DIRECT) or die "$!\n";
			$ARGV[2] = fileno FILE;
		}
		kill STOP => $$ if $ENV{GPU_STOPS};
		syswrite($control, "@ARGV") or die "$!\n"' "$GPU_CONTROL" "$@"
}

gpu() {
	(exec_gpu "$@")
}

gpu_count() {
	awk -v name="$1" '$1 == name { print $2 }' "$GPU_CONTROL"
}

# gpu_count_is NAME VALUE; suits wait_until.
gpu_count_is() {
	(($(gpu_count "$1") == $2))
}

gpu_has_mappings() {
	(($(gpu_count mappings)))
}

no_connection_is_left() {
	[[ ! -e /proc/net/nfsrdma ]] || { lacks_record conn && lacks_record xprt; }
}

# recreate_devices COMMAND...: runs it while this host has no Soft-RoCE device.
recreate_devices() {
	local links device netdev

	links=$(rdma link show | awk '{ sub("/.*", "", $2); print $2, $NF }')
	while read -r device netdev; do
		rdma link delete "$device"
	done <<<"$links"
	wait_until 60 "$@"
	while read -r device netdev; do
		rdma link add "$device" type rxe netdev "$netdev"
	done <<<"$links"
}

# nvidia-fs serves only PCI devices.  The client's look like such until this scope ends.
put_devices_on_pci() {
	wait_until 60 no_connection_is_left
	defer recreate_devices rmmod rxe_swiotlb
	recreate_devices modprobe rxe_swiotlb pci=1
}

unload_gpus() {
	local faults

	[[ -e $GPU_CONTROL ]] || return 0
	wait_until 60 gpu_count_is buffers 0
	faults=$(gpu_count faults)
	rmmod gpu_standin
	assert_eq "the stand-in's count of faults" "$faults" 0
}

# use_gpus [PARAMETER...]: loads and registers the stand-in until this scope ends.
use_gpus() {
	# The last case's transport would mislead this one.
	wait_until 60 no_connection_is_left
	modprobe xprtrdma
	defer unload_gpus
	modprobe gpu_standin "$@"
	gpu register
}

# random_file FILE BYTES
random_file() {
	head --bytes "$2" /dev/urandom >"$1"
}

# server_sum NAME [POSITION LENGTH]: of a file in the export, as the server has it.
server_sum() {
	on_server host_sum "$EXPORT/$1" "${2:-0}" "${3:-1G}"
}

host_sum() {
	dd if="$1" bs=1M iflag=skip_bytes,count_bytes skip="${2:-0}" count="${3:-1G}" status=none | cksum
}

# gpu_round_trip GPU NAME POSITION LENGTH [SKEW]: writes new data, and reads it back.
gpu_round_trip() {
	local sent=$TMP/$2.sent back=$TMP/$2.back

	random_file "$sent" "$4"
	: >"$back"
	[[ -e $MNT/$2 ]] || : >"$MNT/$2"
	gpu write "$1" "$MNT/$2" "$3" "$4" "${5:-0}" "$sent"
	assert_eq "the server's $4 bytes at $3" "$(server_sum "$2" "$3" "$4")" "$(host_sum "$sent")"
	gpu read "$1" "$MNT/$2" "$3" "$4" "${5:-0}" "$back"
	cmp "$sent" "$back"
}

# gpu_is_refused GPU: a READ and a WRITE fail with EIO, and cost neither the file nor the connection.
gpu_is_refused() {
	local way size sum connects refusals

	random_file "$TMP/old" 64K
	cp "$TMP/old" "$MNT/refused"
	random_file "$TMP/new" 64K
	sum=$(server_sum refused) connects=$(xprt_stat connects)
	refusals=$(status_sum device_refusals xprt)
	for size in "${@:2}"; do
		for way in write read; do
			assert_eq "the result of a $way of $size bytes" \
				"$(gpu "$way" "$1" "$MNT/refused" 0 "$size" 0 "$TMP/new" 2>&1 || :)" \
				"Input/output error"
		done
	done
	assert_eq "the file" "$(server_sum refused)" "$sum"
	assert_number "the count of refusals" "$(status_sum device_refusals xprt)" -ge \
		$((refusals + 2 * ($# - 1)))
	dd if="$MNT/refused" iflag=direct bs=64K status=none | cmp - "$TMP/old"
	assert_eq "the count of connects" "$(xprt_stat connects)" "$connects"
}
