#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The export option "secure" admits reserved ports only, over RDMA as over TCP.  A
# refusal is explained, and the README's commands work with either client.

# shellcheck source=selftests/lib/faults.sh
source "$(dirname "$0")/lib/faults.sh"

OPEN=$EXPORT-open
README_EXPORT=/export
CURE="no reserved port; add 'insecure'"

source_port() {
	local address

	address=$(on_server status_field peer conn role=server state=established | tail -n 1)
	echo "${address##*:}"
}

no_connection() {
	on_server lacks_record conn
}

admitted() {
	patiently no_connection
	mount_nfs "$@"
	assert_number "the source port" "$(source_port)" -lt 1024
	echo hello >"$MNT/file"
}

hold_reserved_ports() {
	start_job holder holdports
	patiently test -s "$JOBS/holder.out"
	assert_job_runs holder
}

# With noresvport, mountd would refuse NFSv3 first.  Stock binds no reserved port anyway.
refused() {
	patiently no_connection
	if [[ $1 != *noresvport* ]] && client_is_ours; then hold_reserved_ports; fi
	mark_logs
	defer unmount_nfs
	assert_exits "$MOUNT_FAILED" try_mount "$1,retry=0"
	says_why server "$CURE"
}

open_export_admits_quietly() {
	mark_logs
	mount_nfs vers=4.2,noresvport "$MNT" "$NFSRDMA_SERVER:$OPEN"
	echo hello >"$MNT/file"
	assert_fails setpriv --reuid 1000 chown 1000 "$MNT/file"
	on_server assert_fails logged nfsrdma:
}

# deferred_call resvport|noresvport OTHER: mountd answers late, and meanwhile each thread
# serves a client with the other kind of port.  The Call is the job "statfs".
deferred_call() {
	on_server exportfs -o "$EXPORTED_AS,insecure" "*:$EXPORT"
	defer on_server exportfs -o "$EXPORTED_AS,secure" "*:$EXPORT"
	mount_nfs "vers=3,nolock,$1"
	mount_nfs "vers=3,nolock,proto=tcp,$2" "$MNT-other" "$NFSRDMA_SERVER:$OPEN"
	on_server exportfs -o "$EXPORTED_AS,secure" "*:$EXPORT"
	quietly stat --file-system "$MNT-other"

	defer kill_job statfs
	trace_events server sunrpc/svc_defer
	defer resume_exports
	on_server host_stop_mountd
	host_start_job statfs stat --file-system "$MNT"
	patiently has_events server svc_defer:
	quietly stat --file-system "$MNT-other"{,}{,}{,}
	resume_exports
}

host_stop_mountd() {
	kill -STOP "$(pidof rpc.mountd)"
}

deferred_call_is_refused() {
	deferred_call noresvport resvport
	assert_eq "the status of stat" "$(job_status statfs)" 1
	assert_match "its output" "$(job_output statfs)" "not permitted"
}

deferred_call_is_admitted() {
	deferred_call resvport noresvport
	job_succeeds statfs
}

ports_run_out() {
	patiently no_connection
	hold_reserved_ports
	mark_logs
	mount_nfs vers=3,nolock "$MNT" "$NFSRDMA_SERVER:$OPEN"
	assert_number "the source port" "$(source_port)" -ge 1024
	logged "no reserved port is free for the connection to $NFSRDMA_SERVER"
}

doctor_names_exports() {
	local report

	on_server mkdir -p "$OPEN/kerberos" "$OPEN/mixed"
	defer on_server exportfs -u "*:$OPEN/kerberos" "*:$OPEN/mixed"
	on_server exportfs -o fsid=71,sec=krb5:krb5p "*:$OPEN/kerberos"
	on_server exportfs -o fsid=72,sec=krb5:sys "*:$OPEN/mixed"
	# On a stock server, the module is a fault.
	report=$(on_server nfsrdma doctor --json) || ! server_is_ours
	assert_eq "the exports concerned" \
		"$(jq -r '.checks[] | select(.reason == "secure_export").text | split(" ")[0]' \
			<<<"$report" | sort | xargs)" "$EXPORT $OPEN/mixed"
	assert_match "the report" "$report" "add 'insecure'"
}

# readme_line WORD: the first command of the README that has it, for a root shell.
readme_line() {
	grep -m 1 -e "sudo $1" "$HERE/README.md" | sed 's/sudo //'
}

readme_commands_work() {
	stop_nfsd
	defer restart_nfsd
	on_server host_start_nfsd_without_rdma
	on_server host_end_grace
	export_fs ext4 "$README_EXPORT"
	defer on_server exportfs "*:$README_EXPORT"
	on_server exportfs -u "*:$README_EXPORT"
	on_server bash -ec "$(readme_line exportfs)"
	defer on_server exportfs -u "client:$README_EXPORT"
	on_server bash -ec "$(readme_line tee)" >/dev/null
	bash -ec "$(readme_line mount)"
	defer umount /mnt
	assert_match "the mount" "$(mountstats /mnt)" proto=rdma
	[[ -d /mnt/lost+found ]]
}

export_fs tmpfs "$OPEN"
serve tmpfs "$EXPORT" secure
EXPORTED_AS=$(on_server exportfs -s | sed -n "s|^$EXPORT .*\\(fsid=[0-9]*\\).*|rw,no_root_squash,\\1|p")
add_case "doctor names the exports that want a reserved port" doctor_names_exports
if server_is_ours; then
	if client_is_ours; then
		add_case "NFS 3 comes from a reserved port" admitted vers=3,nolock
		add_case "NFS 4.2 comes from a reserved port" admitted vers=4.2
	fi
	add_case "NFS 3 from another port is refused, with the cure" refused vers=3,nolock
	add_case "NFS 4.2 from another port is refused, with the cure" refused vers=4.2,noresvport
	add_case "an insecure export admits any port, and logs nothing" open_export_admits_quietly
	add_case "a deferred Call from another port is refused" deferred_call_is_refused
fi
if server_is_ours && client_is_ours; then
	if [[ $NFSRDMA_SERVER6 ]]; then
		add_case "IPv6 comes from a reserved port" admitted vers=4.2,proto=rdma6 "$MNT" \
			"[$NFSRDMA_SERVER6]:$EXPORT"
	fi
	add_case "a deferred Call from a reserved port is admitted" deferred_call_is_admitted
	add_case "with no reserved port left, the client takes another and says so" ports_run_out
fi
if [[ $NFSRDMA_LAB ]]; then
	add_case "the README's commands work" readme_commands_work
fi
run_cases
