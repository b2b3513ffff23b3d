# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# TAP for the tests that run on the host.

TAP_CASES=0
TAP_FAILURES=0

# tap_case NAME COMMAND...: the command's output becomes the case's comments.
tap_case() {
	local output line verdict=ok

	if ! output=$("${@:2}" 2>&1); then
		verdict="not ok"
		TAP_FAILURES=$((TAP_FAILURES + 1))
	fi
	[[ -z $output ]] || while IFS= read -r line; do echo "# $line"; done <<<"$output"
	echo "$verdict $((++TAP_CASES)) $1"
}

tap_finish() {
	echo "1..$TAP_CASES"
	exit $((TAP_FAILURES || !TAP_CASES))
}
