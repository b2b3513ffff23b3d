#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A WRITE is held inside the server while its path fails.  The client sends it again, and
# then writes newer data to the same place.  The old WRITE must never land on top of that.

# shellcheck source=selftests/lib/rails.sh
source "$(dirname "$0")/lib/rails.sh"

HOLD=/sys/module/hold_call/parameters
BEFORE_START=1 AFTER_START=2
NFSD_LEASE=90
SHARED_VARIABLES+=(HOLD)

host_load_holding_server() {
	local copy=/var/tmp/svcrdma.ko

	host_unload_modules
	modprobe -a hold_call nfsrdma_core
	objcopy --strip-debug --remove-section="__version*" \
		--redefine-sym svc_xprt_received=hold_svc_xprt_received \
		--redefine-sym svc_xprt_copy_addrs=hold_svc_xprt_copy_addrs \
		"$(modinfo -n svcrdma)" "$copy"
	insmod "$copy"
	rm "$copy"
}

host_unload_holding_server() {
	host_unload_modules
	rmmod hold_call
}

host_holds() {
	(($(<"$HOLD/holding") == $1))
}

host_writes_seen() {
	awk '$1 == "proc3" { sum += $10 } $1 == "proc4ops" { sum += $41 } END { print sum }' \
		/proc/net/rpc/nfsd
}

# The file is open by the time that the server starts to hold, so that it gets the WRITE.
write_twice() {
	exec perl -MFcntl -e '
		sysopen(my $file, $ARGV[0], O_WRONLY | O_DIRECT) or die $!;
		$| = 1;
		print "open\n";
		kill STOP => $$;
		for my $letter (qw(O N)) {
			sysseek($file, 0, 0) && syswrite($file, $letter x $ARGV[1]) == $ARGV[1] or die $!;
		}' "$@"
}

# keeps_the_newer_data VERSION BYTES PLACE
keeps_the_newer_data() {
	local seen

	on_server truncate --size 0 "$EXPORT/file"
	mount_afresh "vers=$1,nolock"
	second_rail_is_tested
	start_job writer write_twice "$MNT/file" "$2"
	patiently job_has_stopped writer
	seen=$(on_server host_writes_seen)
	defer on_server write_to "$HOLD/at" 0
	on_server write_to "$HOLD/at" "$3"
	signal_job writer CONT
	on_server patiently host_holds 1

	break_rail 0 both:drop
	patiently rail_is_unused 0
	if (($3 == BEFORE_START)); then
		job_succeeds writer
	else
		# The copy waits for the WRITE that has started, and so does the newer one.
		patiently in_flight_reaches 1
		sleep 1
		assert_job_runs writer
	fi
	on_server write_to "$HOLD/at" 0
	on_server patiently host_holds 0
	mend_rail 0 both:drop
	job_succeeds writer
	sleep 0.5

	assert_eq "the file" "$(on_server cat "$EXPORT/file" | tr -s ON)" N
	# The copy of a WRITE that has started gets the kept Reply, so nfsd never sees it.
	assert_eq "the WRITEs that nfsd saw" "$(on_server host_writes_seen)" $((seen + 2))
}

need_rails 2
defer on_server host_unload_holding_server
on_server host_load_holding_server
admit_only_the_client
serve tmpfs
for setup in $(by_effort "3/4096 4.2/65536" "3/4096 3/65536 4.0/4096 4.2/4096 4.2/65536"); do
	add_case "NFS ${setup%/*}, ${setup#*/} bytes, held before nfsd starts it" \
		keeps_the_newer_data "${setup%/*}" "${setup#*/}" "$BEFORE_START"
	add_case "NFS ${setup%/*}, ${setup#*/} bytes, held after" \
		keeps_the_newer_data "${setup%/*}" "${setup#*/}" "$AFTER_START"
done
run_cases
