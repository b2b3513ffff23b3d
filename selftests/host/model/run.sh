#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# run.sh FOLDER: searches the model as it is, then with each seeded mistake.
# After a failure, "./pan -r" in FOLDER/MODEL replays the steps that led to it.
# shellcheck disable=SC2317 # tap_case calls the functions
set -euo pipefail
# shellcheck source=selftests/host/unit/tap.sh
source "$(dirname "$0")/../unit/tap.sh"

FOLDER=$1

# search MODEL PAN_OPTION...
search() {
	cd "$FOLDER/$1" && timeout 600 ./pan -m100000 -w21 -b "${@:2}"
}

# A search that was cut short, or a step that never ran, would prove too little.
holds() {
	local output

	output=$(MISTAKE='' search "$1")
	if [[ $output != *"errors: 0"* || $output == *"not completed"* ]] ||
		grep -E '\.pml:[0-9]+, state' <<<"$output" | grep -qvE '"-end-"$'; then
		echo "$output"
		return 1
	fi
	grep -oE '[0-9]+ states, stored' <<<"$output"
}

# finds MODEL MISTAKE PATTERN: pan's complaint must match the pattern.
finds() {
	local complaint

	complaint=$(MISTAKE=$2 search "$1" -n -tmistake | grep '^pan:1:')
	echo "${complaint:-pan found nothing}"
	[[ $complaint =~ $3 ]]
}

catches() {
	tap_case "the $1 model catches: ${2//_/ }" finds "$@"
}

tap_case "no Send lacks a Receive, no queue overfills, no requester stalls" holds credits
catches credits grant_the_limit 'assertion violated'
catches credits call_before_receive 'assertion violated.*empty_receives'
catches credits post_too_many 'assertion violated.*recv_depth'
catches credits never_post_again 'invalid end state'
tap_finish
