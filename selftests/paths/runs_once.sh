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

# mkdir_at_once FOLDER...: each in its own process.  An emulated debug kernel can take seconds to
# start a program, so they are forks of one.
mkdir_at_once() {
	exec perl -e 'fork or exit !mkdir for @ARGV;
		$failed ||= $? while wait > 0; exit !!$failed' "$@"
}

host_has_made_all() {
	(($(find "$EXPORT"/many -name new | wc -l) == FOLDERS))
}

# The connection has carried more Calls than it has credits, and has let go of those Replies.
# The rail breaks only once the server holds every Call, since a membership Call that got no Reply
# would keep one of the credits.
many_replies_are_lost() {
	local folders

	set_sysctl client rdma_slot_table_entries "$FOLDERS"
	set_sysctl server svc_rdma.max_requests "$FOLDERS"
	set_sysctl client rdma_path_timeout_ms 3600000
	hold_connections
	mount_with_two_paths 4.0
	mapfile -t folders < <(seq -f "$MNT/many/%g" "$FOLDERS")
	mkdir -p "${folders[@]/%//before}"
	quietly stat "${folders[@]}"
	defer kill_job mkdir
	freeze "$EXPORT"
	host_start_job mkdir mkdir_at_once "${folders[@]/%//new}"
	patiently in_flight_reaches "$FOLDERS"
	break_rail 0 server:drop
	thaw "$EXPORT"
	patiently on_server host_has_made_all
	force_disconnect
	job_succeeds mkdir
	was_resent CREATE "$FOLDERS"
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
