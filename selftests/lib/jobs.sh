# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# figures.sh, and programs that may hang, such as checked I/O across a fault.

# shellcheck source=selftests/lib/figures.sh
source "$(dirname "${BASH_SOURCE[0]}")/figures.sh"

JOBS=/run/nfsrdma-jobs
SHARED_VARIABLES+=(JOBS)

# Jobs are programs that may never end, so nothing here calls "wait" for them.
# They are known by name, and any case or on_server function can ask after them.

host_start_job() {
	local job=$JOBS/$1

	[[ -d $JOBS ]] || mkdir "$JOBS"
	rm -f "$job".*
	: >"$job.log"
	(
		trap - ERR
		set +e
		"${@:2}" &
		echo $! >"$job.pid"
		wait $!
		echo "$? $((${EPOCHREALTIME/./} / 1000))" >"$job.end"
	) </dev/null >"$job.out" 2>&1 &
	JOB_STARTED=$(epoch_ms)
	patiently test -s "$job.pid"
}

# start_job NAME PROGRAM [ARGUMENT...]: until this scope ends.  Sets JOB_STARTED.
start_job() {
	host_start_job "$@"
	defer kill_job "$1"
}

job_has_ended() {
	[[ -s $JOBS/$1.end ]]
}

job_output() {
	echo "$(<"$JOBS/$1.out")"
}

signal_job() {
	job_has_ended "$1" || kill "-$2" "$(<"$JOBS/$1.pid")" 2>/dev/null || true
}

kill_job() {
	signal_job "$1" KILL
	patiently job_has_ended "$1"
}

# job_status NAME: waits for it.
job_status() {
	local status

	patiently job_has_ended "$1"
	read -r status _ <"$JOBS/$1.end"
	echo "$status"
}

job_succeeds() {
	local status

	status=$(job_status "$1")
	((status == 0)) || fail "$1 ended with status $status: $(job_output "$1")"
}

assert_job_runs() {
	! job_has_ended "$1" || fail "$1 has ended: $(job_output "$1")"
}

# time_job NAME WHAT SINCE LIMIT: the milliseconds from SINCE to its end, as a figure.
time_job() {
	local end

	(patiently job_has_ended "$1") 2>/dev/null ||
		fail "figure: $2, ms: over $(($(epoch_ms) - $3))"
	read -r _ end <"$JOBS/$1.end"
	figure "$2, ms" $((end - $3)) "$4"
}

# Checked I/O, as a job.  The file has the job's name.

# host_start_io NAME DIR IOCHECK_OPTION...: the file must have been filled.
host_start_io() {
	host_start_job "$1" iocheck random --seed "$NFSRDMA_SEED" --seconds 9999999 --filled \
		--log "$JOBS/$1.log" --map "$JOBS/$1.map" "${@:3}" "$2/$1"
	io_advances "$1"
}

# host_fill SIZE NAME...
host_fill() {
	local name

	for name in "${@:2}"; do
		quietly iocheck fill --seed "$NFSRDMA_SEED" --size "$1" "$EXPORT/$name"
	done
}

# start_io NAME DIR IOCHECK_OPTION...: on a mount of $EXPORT, until stop_io.
start_io() {
	on_server host_fill 2M "$1"
	defer kill_job "$1"
	host_start_io "$@"
}

# while_paused "NAME..." COMMAND...: under emulation, busy I/O slows all else down.
while_paused() {
	local name

	for name in $1; do signal_job "$name" STOP; done
	"${@:2}"
	for name in $1; do signal_job "$name" CONT; done
}

# io_completed_after NAME MS
io_completed_after() {
	local last

	assert_job_runs "$1"
	last=$(tail -n 1 "$JOBS/$1.log")
	[[ $last ]] && ((${last% *} / 1000 > $2))
}

# io_advances NAME...: waits until each completes one more I/O.
io_advances() {
	local now name

	now=$(epoch_ms)
	for name; do
		patiently io_completed_after "$name" "$now"
	done
}

# resumed_after NAME MS: waits, and prints how long after MS the next I/O completed.
resumed_after() {
	patiently io_completed_after "$1" "$2"
	awk -v since="$2" '$1 / 1000 > since { printf "%d\n", $1 / 1000 - since; exit }' \
		"$JOBS/$1.log"
}

# longest_stall NAME MS: the longest time without a completion, from MS until now.
longest_stall() {
	awk -v last="$2" -v now="$(epoch_ms)" '
		function reach(time) { if (time - last > most) most = time - last; last = time }
		$1 / 1000 > last { reach($1 / 1000) }
		END { reach(now); printf "%d\n", most }' "$JOBS/$1.log"
}

# stop_io NAME...: fails unless each ran until now, and read and wrote every byte right.
stop_io() {
	local name

	for name; do
		assert_job_runs "$name"
		signal_job "$name" TERM
	done
	for name; do
		job_succeeds "$name"
		quietly pipe_to_server iocheck verify --map /dev/stdin "$EXPORT/$name" \
			<"$JOBS/$name.map"
	done
}

# A file system that stands still, as for a snapshot

# freeze DIR: until thaw or the end of this scope.
freeze() {
	on_server fsfreeze --freeze "$1"
	defer thaw "$1"
}

host_thaw() {
	local error

	error=$(LC_ALL=C fsfreeze --unfreeze "$1" 2>&1) || [[ $error == *"Invalid argument" ]]
}

# thaw DIR: does nothing if it is not frozen.
thaw() {
	on_server host_thaw "$1"
}

# in_flight_reaches COUNT: the server holds that many Calls; suits wait_until.
in_flight_reaches() {
	on_server has_record conn && (($(on_server status_sum in_flight conn role=server) >= $1))
}

no_request_is_left() {
	(($(status_sum requests xprt) == 0))
}

job_has_stopped() {
	[[ $(ps -o stat= "$(<"$JOBS/$1.pid")") == T* ]]
}
