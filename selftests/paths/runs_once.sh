#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A Call whose Reply is lost with its connection runs once, although nfsd's own cache takes no
# Reply with file handles as long as these.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

NFSD_LEASE=90
FOLDERS=24
SHARED_VARIABLES+=(FOLDERS)

mount_with_two_paths() {
	mount_afresh "vers=$1,actimeo=600"
	second_rail_is_tested
}

# was_resent OPERATION COUNT
was_resent() {
	assert_op "$1" transmissions -ge $(($(op_stat "$1") + $2))
}

# reply_is_lost VERSION OPERATION
reply_is_lost() {
	mount_with_two_paths "$1"
	start_unanswered_mkdir "lost-$1"
	job_succeeds mkdir
	was_resent "$2" 1
}

# nfsd ends the first copy only after its connection has gone, while the second waits.
reply_comes_late() {
	mount_with_two_paths 4.0
	quietly stat "$MNT"
	defer kill_job mkdir
	freeze "$EXPORT"
	host_start_job mkdir mkdir "$MNT/late"
	patiently on_server has_record client running=1
	force_disconnect
	patiently on_server has_record client running=1 queued=1
	thaw "$EXPORT"
	job_succeeds mkdir
	was_resent CREATE 1
}

host_count_made() {
	find "$EXPORT"/many -name new | wc -l
}

# credits_are_used_up SINCE: Replies have been lost since that value of SECONDS.  Meanwhile a
# membership Call has taken one of the credits every 3 s.
credits_are_used_up() {
	has_record xprt "requests=$FOLDERS" &&
		(($(on_server host_count_made) >= FOLDERS - 1 - (SECONDS - $1) / 3))
}

# The connection has carried more Calls than it has credits, and has let go of those Replies.
many_replies_are_lost() {
	local folders made since

	set_sysctl client rdma_slot_table_entries "$FOLDERS"
	set_sysctl server svc_rdma.max_requests "$FOLDERS"
	set_sysctl client rdma_path_timeout_ms 3600000
	hold_connections
	mount_with_two_paths 4.0
	mapfile -t folders < <(seq -f "$MNT/many/%g" "$FOLDERS")
	mkdir -p "${folders[@]/%//before}"
	quietly stat "${folders[@]}"
	since=$SECONDS
	break_rail 0 server:drop
	start_job mkdir xargs --arg-file <(printf '%s/new\n' "${folders[@]}") -n 1 -P "$FOLDERS" mkdir
	patiently credits_are_used_up "$since"
	made=$(on_server host_count_made)
	assert_number "the count of lost Replies" "$made" -ge $((FOLDERS * 3 / 4))
	force_disconnect
	job_succeeds mkdir
	was_resent CREATE "$made"
}

need_rails 2
admit_only_the_client
# With this option, the handles of NFSv3 are too long as well.
serve subfolder "$EXPORT" async,subtree_check
add_case "MKDIR of NFS 4.0 runs once across a failover" reply_is_lost 4.0 CREATE
add_case "MKDIR of NFS 3 runs once across a failover" reply_is_lost 3,nolock,noacl MKDIR
add_case "a MKDIR that ends after its connection runs once" reply_comes_late
add_case "a MKDIR for each credit runs once" many_replies_are_lost
run_cases
