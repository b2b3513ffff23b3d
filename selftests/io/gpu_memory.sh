#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A device's memory moves only in a Read or a Write chunk, or that RPC fails.  It never gives
# wrong bytes, never costs the connection, and never waits for ever.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"
# shellcheck source=selftests/lib/gpu.sh
source "$HERE/lib/gpu.sh"
# shellcheck source=selftests/lib/realm.sh
source "$HERE/lib/realm.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"

every_size() {
	local size total=0

	use_gpus
	mount_nfs "vers=$1,nolock"
	for size in 4096 8192 69632 1052672 $(($(by_speed 2 16) << 20)); do
		gpu_round_trip 0 "size-$size" 4096 "$size"
		total=$((total + 2 * size))
	done
	assert_eq "the count of device bytes" "$(status_sum device_bytes xprt)" "$total"
	assert_eq "the count of connects" "$(xprt_stat connects)" 1
}

# After a short transfer, NFS asks for the rest at any offset and length.
odd_pieces() {
	local piece

	use_gpus
	mount_nfs "vers=$1,nolock"
	for piece in 1/0 1/4095 2/4095 4093/3 70001/1021; do
		gpu_round_trip 0 odd 7 "${piece%/*}" "${piece#*/}"
	done
}

end_of_file() {
	use_gpus
	mount_nfs "vers=$1,nolock"
	random_file "$TMP/short" 70001
	cp "$TMP/short" "$MNT/short"
	: >"$TMP/back"
	gpu read 0 "$MNT/short" 0 2097152 0 "$TMP/back"
	gpu read 0 "$MNT/short" 73728 4096 0 "$TMP/back"
	cmp "$TMP/short" "$TMP/back"
	assert_eq "the count of refusals" "$(status_sum device_refusals xprt)" 0
}

# host_restart_nfsd BLOCK_SIZE
host_restart_nfsd() {
	host_stop_nfsd
	NFSRDMA_BLOCK_SIZE=$1 host_start_fresh_nfsd
}

short_reads() {
	local reads

	use_gpus
	mount_nfs vers=3,nolock,rsize=262144
	random_file "$TMP/long" 256K
	cp "$TMP/long" "$MNT/long"
	defer on_server host_restart_nfsd "$NFSRDMA_BLOCK_SIZE"
	on_server host_restart_nfsd 32768
	: >"$TMP/back"
	reads=$(op_stat READ)
	gpu read 0 "$MNT/long" 0 262144 0 "$TMP/back"
	cmp "$TMP/long" "$TMP/back"
	assert_number "the count of READs" $(($(op_stat READ) - reads)) -ge 8
}

under_kerberos() {
	start_realm
	use_gpus
	mount_nfs vers=4.2,sec=krb5
	gpu_round_trip 0 signed 0 69632
	unmount_nfs
	for flavour in krb5i krb5p; do
		mount_nfs "vers=3,nolock,sec=$flavour"
		gpu_is_refused 0 4096 65536
		examine client
		finds note no_gpu_direct "$MNT .*$flavour"
		unmount_nfs
	done
}

not_on_pci() {
	use_gpus
	mount_nfs vers=4.2
	gpu_is_refused 0 4096 65536
}

adapter_refuses() {
	use_gpus distances=-1
	mount_nfs vers=4.2
	gpu_is_refused 0 4096 65536
	gpu_round_trip 1 other 0 4096
}

peer_pages() {
	use_gpus
	mount_nfs vers=4.2
	gpu_is_refused peer 4096 65536
	gpu_is_refused mixed 8192 65536
}

# With four slots, most of the WRITEs get theirs only after the process has died.
killed_in_an_outage() {
	local sum

	use_gpus poison=0
	set_sysctl client rdma_slot_table_entries 4
	mount_nfs vers=3,nolock,wsize=16384
	random_file "$MNT/orphan" 256K
	random_file "$TMP/new" 256K
	sum=$(server_sum orphan)
	start_job writer write_when_continued orphan 262144
	patiently job_has_stopped writer
	defer on_server host_restart_nfsd "$NFSRDMA_BLOCK_SIZE"
	stop_nfsd
	patiently lacks_record conn role=client state=established
	signal_job writer CONT
	patiently has_record xprt requests=4
	kill_job writer
	patiently gpu_count_is buffers 0
	resume_nfsd
	patiently no_request_is_left
	assert_eq "the count of refusals" "$(status_sum device_refusals xprt)" 16
	assert_eq "the file" "$(server_sum orphan)" "$sum"
}

# The job opens the file before it stops, so that the WRITEs are its only RPCs afterwards.
write_when_continued() {
	GPU_STOPS=1 exec_gpu write 0 "$MNT/$1" 0 "$2" 0 "$TMP/new"
}

# Leaves a WRITE of $TMP/new in the frozen export, with its pages mapped.
start_frozen_write() {
	mount_nfs vers=3,nolock
	random_file "$MNT/frozen" 64K
	random_file "$TMP/new" 64K
	start_job writer write_when_continued frozen 65536
	patiently job_has_stopped writer
	freeze "$EXPORT"
	signal_job writer CONT
	patiently gpu_has_mappings
}

unregisters_under_io() {
	use_gpus
	start_frozen_write
	gpu unregister
	assert_eq "the provider" "$(<"$GPU_PROVIDER")" idle
	thaw "$EXPORT"
	job_succeeds writer
	assert_eq "the file" "$(server_sum frozen)" "$(host_sum "$TMP/new")"
	gpu_is_refused 0 4096
	gpu register
	gpu_round_trip 0 again 0 8192
}

# unloads_under_io unregister|leave: what the provider does inside the unmap of its last buffer.
unloads_under_io() {
	use_gpus "on_last_unmap=$1"
	start_frozen_write
	kill_job writer
	assert_eq "the stand-in's count of faults" "$(gpu_count faults)" 0
	start_job unloader rmmod gpu_standin
	patiently test ! -e "$GPU_CONTROL"
	assert_job_runs unloader
	thaw "$EXPORT"
	job_succeeds unloader
	assert_eq "the provider" "$(<"$GPU_PROVIDER")" none
	assert_eq "the file" "$(server_sum frozen)" "$(host_sum "$TMP/new")"
	dd if="$MNT/frozen" iflag=direct bs=64K status=none | cmp - "$TMP/new"

	modprobe gpu_standin
	gpu register
	gpu_round_trip 0 again 0 8192
}

lacks_a_feature() {
	use_gpus
	rmmod gpu_standin
	modprobe gpu_standin features=4
	assert_eq "the result" "$(gpu register 2>&1 || :)" "Operation not supported"
	examine client
	finds fail gpu_provider_refused nvidia-fs
}

tools_know() {
	use_gpus
	mount_nfs vers=4.2
	mount_nfs vers=3,nolock,proto=tcp "$MNT-tcp"
	gpu_round_trip 0 shown 0 1048576
	gpu unregister
	gpu_is_refused 0 4096
	gpu register

	assert_match "the status" "$(nfsrdma status)" "device memory: 2.0 MiB moved, 2 RPCs refused"
	assert_match "the JSON" "$(nfsrdma status --json | jq -c '.mounts[0]')" \
		'"device_bytes":2097152,"device_refusals":2'
	assert_match "the metrics" "$(nfsrdma metrics --brief)" \
		'mount_device_bytes_total\{[^}]*\} 2097152.*mount_device_refusals_total\{[^}]*\} 2'
	examine client
	assert_match "the report" "$REPORT" "nvidia-fs is registered"
	finds note no_gpu_direct "$MNT-tcp .*TCP"
	assert_eq "the provider in the report" \
		"$(nfsrdma verify --json --seconds 1 "$NFSRDMA_SERVER:$EXPORT" | jq -r .gpu.provider)" \
		registered
}

# A core of another build makes the switch look for what is in its way.
switch_names_it() {
	local core offset

	use_gpus
	core=$(modinfo -n nfsrdma_core)
	cp "$core" "$TMP/core.ko"
	defer cp "$TMP/core.ko" "$core"
	offset=$(LC_ALL=C grep -aboP -m 1 '\x03\x00\x00\x00GNU\x00' "$core" | cut -d : -f 1)
	printf XXXX | dd of="$core" bs=1 seek=$((offset + 8)) conv=notrunc status=none
	assert_match "the output" "$(nfsrdma switch --dry-run 2>&1 || :)" "nvidia-fs holds xprtrdma"
}

# With further paths, each refusal would first wait for those.
set_sysctl client rdma_multipath 0
serve ext4 "$EXPORT" "$EXPORT_OPTIONS"
add_case "an adapter that is not on PCI is refused" not_on_pci
if [[ $(uname -r) == 7.* ]]; then
	add_case "peer-to-peer pages that the adapter cannot reach are refused" peer_pages
fi
add_step put_devices_on_pci
for version in 3 4.2; do
	add_case "NFS $version: 4 KiB to 16 MiB" every_size "$version"
	add_case "NFS $version: pieces down to one byte" odd_pieces "$version"
	add_case "NFS $version: the end of a file" end_of_file "$version"
done
add_case "short READs are continued" short_reads
add_case "krb5 works, and krb5i and krb5p are refused" under_kerberos
add_case "an adapter that cannot map one GPU still serves the other" adapter_refuses
add_case "a killed process's WRITEs leave the file unchanged" killed_in_an_outage
add_case "the provider unregisters while pages are mapped" unregisters_under_io
add_case "it unregisters inside an unmap, and unloads" unloads_under_io unregister
add_case "it unloads without unregistering" unloads_under_io leave
add_case "a provider that cannot map is turned away" lacks_a_feature
add_case "the commands show it all" tools_know
add_case "switch names what holds the client" switch_names_it
run_cases
