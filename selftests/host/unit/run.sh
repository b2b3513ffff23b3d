#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# run.sh SEED PROGRAM...: each test has a process to itself, as a failure aborts.
set -euo pipefail
# shellcheck source=selftests/host/unit/tap.sh
source "$(dirname "$0")/tap.sh"

for program in "${@:2}"; do
	tests=$("$program")
	for test in $tests; do
		tap_case "${program##*/}: ${test//_/ }" timeout 120 "$program" "$test" "$1"
	done
done
tap_finish
