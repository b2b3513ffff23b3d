#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "nfsrdma verify" passes on a healthy pair and on no other, and leaves nothing behind.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"

SOURCE=$NFSRDMA_SERVER:$EXPORT
OTHER=$EXPORT-other
DATA_STEPS=(inline read_chunk write_chunk reply_chunk odd_sizes buffered parallel reread)
VERIFY=(nfsrdma verify --timeout 60 --seconds 1)

# verify STATUS ARGUMENT...: set REPORT.
verify() {
	local status=0

	REPORT=$("${VERIFY[@]}" "${@:2}" 2>&1) || status=$?
	((status == $1)) || fail "the exit status is $status, not $1: $REPORT"
}

has_passed() {
	assert_job_runs verify
	[[ $(job_output verify) == *$'\n'"ok    $1 "* ]]
}

# start_verify CHECK ARGUMENT...: returns once that check has passed.
start_verify() {
	start_job verify "${VERIFY[@]}" "${@:2}" "$SOURCE"
	patiently has_passed "$1"
}

# verify_ends STATUS: set REPORT.
verify_ends() {
	local status

	status=$(job_status verify)
	REPORT=$(job_output verify)
	((status == $1)) || fail "the exit status is $status, not $1: $REPORT"
}

# says MARK CHECK [REGEX]: the report has that line.
says() {
	assert_match "the report" "$REPORT" "(^|"$'\n'")$1 +$2 +[^"$'\n'"]*${3:-}"
}

passes() {
	local check

	for check; do says ok "$check"; done
}

# A mount in any namespace is listed there.
nothing_is_mounted() {
	[[ ! -e /proc/fs/nfsfs/volumes || $(</proc/fs/nfsfs/volumes) != *$'\n'* ]]
}

# By its arguments, as on Linux 6.1 a workqueue's thread has the command's name.
nothing_runs() {
	! quietly pgrep -f '^(nfsrdma verify|mount.nfs) '
}

# leaves_only [DIR [NAMES]]
leaves_only() {
	assert_eq "what the export holds" "$(on_server ls -A "${1:-$EXPORT}")" "${2:-}"
	assert_eq "what is left in /tmp" "$(compgen -G '/tmp/nfsrdma-verify*' || true)" ""
	patiently nothing_is_mounted
	nothing_runs || fail "a process is left"
}

healthy() {
	local inline

	mount_nfs vers=4.2
	inline=$(status_field send_inline conn role=client)
	echo precious >"$MNT/data"
	defer on_server rm "$EXPORT/data"
	verify 0 --seed 7 "$SOURCE"
	note "$REPORT"
	passes mount "${DATA_STEPS[@]}" idle connection clean_up
	# Before Linux 6.6, tmpfs has no user xattrs.
	if on_server setfattr -n user.test -v 1 "$EXPORT/data" 2>/dev/null; then
		passes long_call
		[[ $REPORT != *"Not tested"* ]] || fail "a step is said to be untested"
	fi
	assert_match "the report" "$REPORT" "kernel +$(uname -r | sed 's/+/./g').*link_layer +[EI]"
	assert_match "the report" "$REPORT" \
		"version +4.2.*seed +7.*send $inline .*No fault found.$"
	assert_eq "the other mount's file" "$(<"$MNT/data")" precious
	unmount_nfs "$MNT"
	leaves_only "$EXPORT" data
}

# json FILTER
json() {
	jq -cr "$1" <<<"$REPORT"
}

acls_in_json() {
	local source=$SOURCE

	[[ -z $NFSRDMA_SERVER6 ]] || source=[$NFSRDMA_SERVER6]:$EXPORT
	set_sysctl client rdma_max_inline_write 4096
	verify 0 --json -o vers=3,nconnect=2 "$source"
	assert_eq "the summary" "$(json '[.result, .untested, .mount.version, .mount.connections,
		.connection.send_inline, .log]')" '["ok",[],"3",2,4096,[]]'
	assert_match "the Long Calls" "$(json '.checks[] | select(.check == "long_call").text')" SETACL
	leaves_only
}

# The neighbour raises every counter of the connection that they share.
busy_neighbour() {
	set_sysctl client rdma_multipath 0
	set_sysctl client rdma_max_inline_write 9216
	mount_nfs vers=3
	defer on_server rm "$EXPORT/neighbour"
	start_io neighbour "$MNT" --depth 1 --max 32K
	verify 3 -o vers=3,rsize=4096,wsize=4096 "$SOURCE"
	stop_io neighbour
	says skip read_chunk
	says '\?' idle "do not prove"
	assert_match "the report" "$REPORT" "Not tested: .*read_chunk, write_chunk, reply_chunk, .*idle"
	passes odd_sizes reread connection clean_up
}

host_alter_a_byte() {
	local file byte

	file=$(echo "$EXPORT"/nfsrdma-verify-*/data)
	byte=$(od -An -tu1 -j 70001 -N 1 "$file")
	printf %b "\\x$(printf %x $((byte ^ 1)))" |
		dd of="$file" bs=1 seek=70001 conv=notrunc status=none
}

# signal_worker SIGNAL
signal_worker() {
	kill "-$1" "$(pgrep -P "$(<"$JOBS/verify.pid")")"
}

# From the idle step on, nothing is written.
altered_data() {
	start_verify parallel -o vers=3,wsize=65536
	signal_worker STOP
	on_server host_alter_a_byte
	signal_worker CONT
	verify_ends 1
	says FAIL reread "1 of [0-9]+ bytes .* byte 70001 .* the server holds"
	leaves_only
}

dropped_connection() {
	start_verify folder --seconds 15 -o vers=3
	force_disconnect
	verify_ends 1
	says FAIL connection "was lost"
	assert_match "the report" "$REPORT" "with server [^ ]+: closed"
	leaves_only
}

lands_on_tcp() {
	mount_nfs vers=4.2,proto=tcp
	verify 1 "$SOURCE"
	says FAIL mount "uses 'tcp' instead of RDMA"
	unmount_nfs "$MNT"
	leaves_only
}

interrupted() {
	start_verify folder --seconds 600
	assert_match "what the export holds" "$(on_server ls "$EXPORT")" ^nfsrdma-verify-
	[[ $(</proc/self/mounts) != *nfsrdma-verify* ]] || fail "we can see the mount"
	signal_job verify "$1"
	if [[ $1 == KILL ]]; then
		verify_ends 137
		patiently nothing_runs
		patiently nothing_is_mounted
	else
		verify_ends 3
		says '\?' run "SIG$1"
	fi
	leaves_only
}

killed_worker() {
	start_verify folder --seconds 600
	defer on_server find "$EXPORT" -mindepth 1 -delete
	signal_worker KILL
	verify_ends 3
	says '\?' run "signal 9"
	says '\?' clean_up "$(on_server ls "$EXPORT") may be left"
	patiently nothing_is_mounted
}

dead_server() {
	local start

	start_verify folder --seconds 600 --timeout 8 -o vers=3
	defer on_server find "$EXPORT" -mindepth 1 -delete
	defer on_server host_end_grace
	defer resume_nfsd
	stop_nfsd
	start=$SECONDS
	verify_ends 1
	assert_number "the seconds taken" $((SECONDS - start)) -le 25
	says FAIL connection "was lost"
	says '\?' clean_up "$(on_server ls "$EXPORT") may be left"
	assert_match "the report" "$REPORT" "Kernel log.*nfsrdma: "
	patiently nothing_is_mounted
}

squashed_root() {
	local folder=$'a b;\e[2J"'

	export_fs tmpfs "$OTHER" root_squash
	on_server chmod 755 "$OTHER"
	on_server mkdir -m 1777 "$OTHER/$folder"
	on_server ln -s /var/tmp "$OTHER/$folder/out"
	verify 3 "$NFSRDMA_SERVER:$OTHER"
	says '\?' folder "Permission denied"
	says '' cure: "root_squash.*--folder"
	verify 3 --folder "$folder/out" "$NFSRDMA_SERVER:$OTHER"
	says '\?' folder 'a b;\\x1b\[2J"/out. leads out of the export'
	verify 0 --json --folder "$folder" "$NFSRDMA_SERVER:$OTHER"
	[[ $(json '.checks[1].text') == *"'$folder'"* ]] || fail "the folder is not named: $REPORT"
	leaves_only "$OTHER/$folder" out
}

unusable_exports() {
	export_fs tmpfs "$OTHER" ro
	verify 3 "$NFSRDMA_SERVER:$OTHER"
	says '\?' folder read-only
	on_server exportfs -o rw,insecure,no_root_squash,no_subtree_check,fsid=77 "*:$OTHER"
	on_server mount -o remount,size=1M "$OTHER"
	verify 3 "$NFSRDMA_SERVER:$OTHER"
	says '\?' folder "only 1.0 MiB free"
	verify 1 "$SOURCE/absent"
	says FAIL mount "mount.nfs: "
	verify 1 --port 20050 "$SOURCE"
	assert_match "the report" "$REPORT" "FAIL +mount .*device .*:20050: nothing listens there"
	leaves_only "$OTHER"
}

fills_up() {
	start_verify folder --seconds 15
	defer on_server mount -o remount,size=75% "$EXPORT"
	signal_worker STOP
	on_server host_shrink_export
	signal_worker CONT
	verify_ends 3
	says '\?' '[a-z_]+' "No space left"
	leaves_only
}

host_shrink_export() {
	mount -o "remount,size=$(($(du -sk "$EXPORT" | cut -f 1) + 64))K" "$EXPORT"
}

not_root() {
	local VERIFY=(setpriv --reuid 65534 "${VERIFY[@]}")

	verify 3 "$SOURCE"
	assert_match "the complaint" "$REPORT" "needs root"
}

on_stock() {
	verify 1 "$SOURCE"
	says FAIL modules "own rpcrdma module"
	leaves_only
}

serve tmpfs
if client_is_ours; then
	add_case "a healthy pair passes, beside another mount" healthy
	add_case "data altered on the server fails it" altered_data
	add_case "a connection that drops fails it" dropped_connection
	add_case "a mount that lands on TCP fails it" lands_on_tcp
	for signal in TERM KILL $(by_effort "" "INT HUP"); do
		add_case "SIG$signal leaves nothing behind" interrupted "$signal"
	done
	add_case "NFS 3 makes Long Calls of ACLs, in JSON" acls_in_json
	add_case "a busy neighbour's chunks pass no step" busy_neighbour
	add_case "root_squash needs a folder, which must be in the export" squashed_root
	add_case "read-only, full and absent exports are named" unusable_exports
	add_case "an export that fills up is named" fills_up
	add_case "a killed worker is no pass" killed_worker
	add_case "a server that stops gives a verdict in time" dead_server
	add_case "it needs root" not_root
else
	add_case "stock's module fails it" on_stock
fi
run_cases
