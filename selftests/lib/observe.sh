# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Part of base.sh: the status file, mountstats and the kernel log.  These read the
# host that runs them, so put on_server in front to read the server.

# The "xprt: rdma" line of mountstats.
XPRT_FIELDS=(port binds connects connect_time idle_time sends receives bad_xids
	request_use backlog_use read_chunks write_chunks reply_chunks
	rdma_request_bytes rdma_reply_bytes pullup_bytes fixup_bytes hardway_bytes
	failed_marshals bad_replies long_calls mrs_recovered mrs_orphaned mrs_allocated
	local_invalidations empty_send_queue reply_waits_for_send)

# status_records TYPE [KEY=VALUE...]: the lines of /proc/net/nfsrdma that match.
status_records() {
	local type=$1 line filter

	shift
	while read -r line; do
		[[ $line == "$type "* ]] || continue
		for filter; do
			[[ "$line " == *" $filter "* ]] || continue 2
		done
		echo "$line"
	done <<<"$(</proc/net/nfsrdma)"
}

# has_record TYPE [KEY=VALUE...]: whether any line matches; suits wait_until.
# The status is 2 if there is no status file.
has_record() {
	[[ -r /proc/net/nfsrdma ]] || return 2
	[[ $(status_records "$@") ]]
}

# lacks_record TYPE [KEY=VALUE...]: whether the status file is there and no line matches.
lacks_record() {
	[[ -r /proc/net/nfsrdma && -z $(status_records "$@") ]]
}

# status_field KEY TYPE [KEY=VALUE...]: that field of each matching record, one a
# line.  Fails if there is none.  Example: status_field credits conn role=client
status_field() {
	local pattern=" $1=(\"([^\"]*)\"|([^ ]*))" line

	while read -r line; do
		[[ $line =~ $pattern ]] || fail "no $1 in a status record '${*:2}': $line"
		echo "${BASH_REMATCH[2]}${BASH_REMATCH[3]}"
	done <<<"$(status_records "${@:2}")"
}

# status_sum KEY TYPE [KEY=VALUE...]: the sum of what status_field prints.
status_sum() {
	local values

	values=$(status_field "$@")
	echo $((${values//$'\n'/+}))
}

# mountstats [DIR]: the section of /proc/self/mountstats for DIR, or for $MNT.
mountstats() {
	awk -v dir="${1:-$MNT}" '$1 == "device" { ours = $5 == dir } ours' \
		/proc/self/mountstats
}

# xprt_stat NAME [DIR]: one of XPRT_FIELDS, summed over the mount's transports.
xprt_stat() {
	local i

	for i in "${!XPRT_FIELDS[@]}" none; do
		[[ $i != none ]] || fail "mountstats has no field named '$1'"
		[[ ${XPRT_FIELDS[i]} != "$1" ]] || break
	done
	mountstats "${2:-$MNT}" | awk -v column=$((i + 3)) '
		$1 == "xprt:" && $2 == "rdma" { sum += $column; found = 1 }
		END { if (found) printf "%.0f\n", sum; exit !found }'
}

# mark_logs: on both hosts, make log_since_mark start here.
mark_logs() {
	on_both write_to /dev/kmsg "<6>selftest: mark"
}

# log_since_mark: the kernel's messages since mark_logs, without their times.
log_since_mark() {
	dmesg --notime | awk '
		$0 == "selftest: mark" { n = 0 }
		!/^selftest: / { lines[n++] = $0 }
		END { for (i = 0; i < n; i++) print lines[i] }'
}

# logged REGEX: whether a message since mark_logs matches; suits wait_until.
# The status is 2 if the log cannot be read.
logged() {
	local log

	log=$(set -o pipefail; log_since_mark) || return 2
	[[ $log ]] && grep -Eq -- "$1" <<<"$log"
}
