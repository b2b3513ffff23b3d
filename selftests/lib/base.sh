# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# What every test sources.  A test runs on the client host, under "set -eu":
# any command that fails, outside a condition, fails the case that ran it.
#
#	source "$(dirname "$0")/lib/base.sh"
#	reads_back() { mount_nfs "vers=$1"; ...; }
#	serve tmpfs
#	add_case "NFS 3 reads back what it wrote" reads_back 3
#	run_cases
#
# docs/development/testing.md describes the NFSRDMA_* settings.

# The installed collection: the tests, their programs and lib/.
HERE=$(realpath "${BASH_SOURCE[0]%/*}/..")
PATH=$HERE:$PATH:/usr/sbin:/sbin
# The runner's stdbuf would load a library into every command of the test.
unset LD_PRELOAD

# shellcheck source=/dev/null
source "$HERE/../kselftest/ktap_helpers.sh"

: "${NFSRDMA_SERVER:=}" "${NFSRDMA_SERVER6:=}" "${NFSRDMA_CLIENT:=}"
: "${NFSRDMA_REMOTE:=}" "${NFSRDMA_LAB:=}" "${NFSRDMA_EFFORT:=quick}"
: "${NFSRDMA_CLIENT_MODULES:=ours}" "${NFSRDMA_SERVER_MODULES:=ours}"
: "${NFSRDMA_RAILS:=}" "${NFSRDMA_NETDEV:=}" "${NFSRDMA_PROVIDER:=}"
: "${NFSRDMA_UNLOAD_SECONDS:=30}" "${NFSRDMA_CASES:=.}" "${NFSRDMA_TAGS:=}"
# nfsd's default on a host with 8 GiB of memory.  Linux 6.12 and older lower it to 1 MiB.
: "${NFSRDMA_BLOCK_SIZE:=4194304}"

# The globals that a function keeps when on_server runs it.  Tests may add more.
SHARED_VARIABLES=(HERE "${!NFSRDMA_@}")
DEFERRED=()
# What run_cases will do, and how many results that must give.
STEPS=()
PLANNED=0
# The terms of NFSRDMA_TAGS that have matched a case.
MATCHED_TERMS=()

# Assertions

# note TEXT: print a TAP diagnostic.
note() {
	local text=$*

	echo "# ${text//$'\n'/$'\n'# }" >&2
}

# fail TEXT: end this case, or outside a case the whole test, as failed.
fail() {
	note "$*"
	exit 1
}

# skip REASON: end this case, or outside a case the whole test, as skipped.
# The lab counts that as a failure unless its table of passes expects it.
skip() {
	[[ -v CASE ]] || ktap_skip_all "$*"
	note "skipped: $*"
	exit "$KSFT_SKIP"
}

# assert_eq WHAT ACTUAL EXPECTED
assert_eq() {
	[[ $2 == "$3" ]] || fail "$1 is '$2', not '$3'"
}

# assert_number WHAT ACTUAL OPERATOR BOUND, with an operator of test(1): -ge ...
assert_number() {
	test "$2" "$3" "$4" || fail "$1 is '$2', which is not $3 $4"
}

# assert_match WHAT TEXT REGEX
assert_match() {
	[[ $2 =~ $3 ]] || fail "$1 does not match '$3': $2"
}

# assert_exits STATUS COMMAND...: the command ends with exactly this status, so that a crash or a
# missing program does not pass for the failure that was expected.  To check the server, write
# "on_server assert_exits ...", so that a broken remote call does not pass either.
assert_exits() {
	local status=0

	"${@:2}" || status=$?
	((status == $1)) || fail "'${*:2}' ended with status $status, not $1"
}

# assert_fails COMMAND...: the command says no, with status 1.  "set -e" ignores "! COMMAND".
assert_fails() {
	assert_exits 1 "$@"
}

# Time

# now_ms: milliseconds on a clock that never steps, to the nearest ten.
now_ms() {
	local uptime

	read -r uptime _ </proc/uptime
	echo $((10#${uptime/./} * 10))
}

# wait_until SECONDS COMMAND...: poll until the command succeeds, or fail.
wait_until() {
	local limit=$1 start=$SECONDS pauses=(0.03 0.1 0.2 0.2 0.2 0.4)

	shift
	until "$@"; do
		if ((SECONDS - start > limit)); then
			note "$(head -n 12 /proc/net/nfsrdma 2>&1)"
			fail "no '$*' within $limit s"
		fi
		sleep "${pauses[0]}"
		((${#pauses[@]} == 1)) || pauses=("${pauses[@]:1}")
	done
}

# The set-up under test

client_is_ours() { [[ $NFSRDMA_CLIENT_MODULES == ours ]]; }
server_is_ours() { [[ $NFSRDMA_SERVER_MODULES == ours ]]; }
two_hosts() { [[ $NFSRDMA_REMOTE ]]; }
full_effort() { [[ $NFSRDMA_EFFORT == full ]]; }

# by_effort QUICK FULL: print the one that suits this run.
by_effort() {
	if full_effort; then echo "$2"; else echo "$1"; fi
}

# by_speed SLOW USUAL: under lockdep, an emulated guest needs seconds for each MiB.
by_speed() {
	if [[ $NFSRDMA_LAB && -e /proc/lockdep ]]; then echo "$1"; else echo "$2"; fi
}

# The server

# pipe_to_server COMMAND...: run a program, or any function of the test, on the
# server, with our standard streams, and return its status.  Each argument stays
# one word.  Calls may overlap.  A daemon that one starts must redirect its output.
pipe_to_server() {
	local script="set -eu; PATH=${HERE@Q}:\$PATH:/usr/sbin:/sbin"$'\n'

	if declare -F -- "$1" >/dev/null; then
		script+=$(declare -p "${SHARED_VARIABLES[@]}" && declare -f)
		script+=$'\nshopt -s inherit_errexit\n'
	fi
	${NFSRDMA_REMOTE:-bash -c} "$script${*@Q}"
}

# on_server COMMAND...: the same with no input, so that it is safe in a loop.
on_server() {
	pipe_to_server "$@" </dev/null
}

# on_client COMMAND...: lets a test write "on_$end COMMAND".
on_client() {
	"$@"
}

# on_both COMMAND...: run it once on each host.
on_both() {
	"$@"
	if two_hosts; then on_server "$@"; fi
}

# write_to FILE TEXT: a redirection that on_server and defer can carry.
write_to() {
	echo "$2" >"$1"
}

# Cases

# defer COMMAND...: run it when this case ends, or outside a case when the test
# does, last first.  If it fails, so does the case.
defer() {
	DEFERRED+=("${*@Q}")
}

run_deferred() {
	local status=$? i

	set +e
	trap - ERR
	for ((i = ${#DEFERRED[@]} - 1; i >= 0; i--)); do
		# As a condition, the subshell would ignore "set -e".
		(set -e; eval "${DEFERRED[i]}")
		# shellcheck disable=SC2181
		if (($?)); then
			note "clean-up failed: ${DEFERRED[i]}"
			status=1
		fi
	done
	exit "$status"
}

stop_on_errors() {
	set -eEu
	shopt -s inherit_errexit
	trap 'fail "${BASH_SOURCE[0]:-server}:$LINENO: status $? from: $BASH_COMMAND"' ERR
}

# Starts a scope, the test's or a case's, with its own deferred commands.
begin_scope() {
	DEFERRED=()
	trap run_deferred EXIT
	trap 'fail "stopped by a signal"' INT TERM
	stop_on_errors
}

# is_chosen NAME COMMAND...: whether NFSRDMA_CASES and NFSRDMA_TAGS both take this case.
# A case's tags are the words of its command, also split at commas and slashes.  NFSRDMA_TAGS is a
# list of terms.  A term is a tag, or tags joined by "+" that a case must all have.  "*" is a wildcard.
is_chosen() {
	local words=${*:2} chosen=1 tags terms term wanted want tag

	read -ra tags <<<"${words//[,\/$'\n']/ }"
	read -ra terms <<<"${NFSRDMA_TAGS:-*}"
	for term in "${terms[@]}"; do
		IFS=+ read -ra wanted <<<"$term"
		for want in "${wanted[@]}"; do
			for tag in "${tags[@]}"; do
				# shellcheck disable=SC2053
				[[ $tag != $want ]] || continue 2
			done
			continue 2
		done
		MATCHED_TERMS+=("$term")
		chosen=0
	done
	((chosen == 0)) && [[ $1 =~ $NFSRDMA_CASES ]]
}

# A term that matches nothing is out of date, and would drop a case in silence.
assert_every_term_matched() {
	local terms term

	read -ra terms <<<"$NFSRDMA_TAGS"
	for term in "${terms[@]}"; do
		[[ " ${MATCHED_TERMS[*]} " == *" $term "* ]] || fail "no case has the tag '$term'"
	done
}

# add_case NAME COMMAND...: plan a case, if it is chosen.
add_case() {
	if is_chosen "$@"; then add_result run_case "$@"; fi
}

# add_result FUNCTION ARGUMENT...: plan a function that reports one result itself.
add_result() {
	add_step "$@"
	PLANNED=$((PLANNED + 1))
}

# add_step COMMAND...: plan a command between two cases, in the test's own scope.
add_step() {
	STEPS+=("${*@Q}")
}

# run_case NAME COMMAND...: run one case in a subshell and report it.
run_case() {
	local CASE=$1 status

	shift
	echo "<6>selftest: ${0##*/}: $CASE" >/dev/kmsg
	set +e
	trap - ERR
	(begin_scope; "$@")
	status=$?
	stop_on_errors
	case $status in
	0) ktap_test_pass "$CASE" ;;
	"$KSFT_SKIP") ktap_test_skip "$CASE" ;;
	*) ktap_test_fail "$CASE" ;;
	esac
}

# run_cases: the last line of every test.  The plan comes first, so a lost result shows.
run_cases() {
	local STEP

	assert_every_term_matched
	((PLANNED)) || skip "no case applies to this set-up"
	ktap_set_plan "$PLANNED"
	for STEP in "${STEPS[@]}"; do
		eval "$STEP"
	done
	ktap_finished
}

# shellcheck source=selftests/lib/serve.sh
source "$HERE/lib/serve.sh"
# shellcheck source=selftests/lib/observe.sh
source "$HERE/lib/observe.sh"
# shellcheck source=selftests/lib/link.sh
source "$HERE/lib/link.sh"

ktap_print_header
((EUID == 0)) || skip "needs root"
[[ $NFSRDMA_SERVER ]] || skip "set NFSRDMA_SERVER to the server's RDMA address"
begin_scope

# An empty folder on the client, removed when the test ends.
TMP=$(mktemp -d)
defer rm -rf --one-file-system "$TMP"
