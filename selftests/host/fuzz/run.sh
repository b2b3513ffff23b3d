#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# run.sh PROGRAMS WORK LIBFUZZER_OPTION...: runs each fuzzer in the folder PROGRAMS,
# then requires that it took every branch of its files both ways.
# shellcheck disable=SC2317 # tap_case calls the functions
set -euo pipefail
# shellcheck source=selftests/host/unit/tap.sh
source "$(dirname "$0")/../unit/tap.sh"

COMMON=$(realpath "$(dirname "$0")/../../../common/proto")
PROGRAMS=$1
WORK=$2
OPTIONS=("${@:3}")

# seed FUZZER NAME WORD...: an input made of big-endian words.
seed() {
	local word bytes

	mkdir -p "$WORK/$1"
	for word in "${@:3}"; do
		printf -v bytes '\\x%02x' $((word >> 24)) $((word >> 16 & 255)) \
			$((word >> 8 & 255)) $((word & 255))
		printf %b "$bytes"
	done >"$WORK/$1/$2"
}

# Inputs on the limits, which mutation would take long to build up to.
WHOLE_REPLY=(7 1 0 0 0 0 0 1 0 0 0xffff 0xc0000201 3 2 25000 100000 1 0 0 0xffff 0xc0000301)

plant_seeds() {
	local reads=() writes=() segments=() i

	for ((i = 1; i <= 9; i++)); do
		reads+=(1 $((8 * i)) 1 4 0 0)
		writes+=(1 0)
	done
	for ((i = 0; i < 321; i++)); do segments+=(1 4 0 0); done

	seed header call 7 1 1 0 1 40 1 9 0 0 1 40 2 9 0 0 0 1 1 3 9 0 0 0 1 0 7 0 0 0 0 0 0 0 0 0
	seed header no_body 7 1 1 0 0 0 0
	seed header err_vers 7 1 1 4 1 1 1
	seed header err_chunk 7 1 1 4 2
	seed header reads 7 1 1 1 "${reads[@]}" 0 0 0
	seed header writes 7 1 1 1 0 "${writes[@]}" 0 0
	seed header segments 7 1 1 1 0 0 1 321 "${segments[@]}"
	seed private_data offer 0xf6ab0e18 0x01010303
	seed private_data extension 0xf6ab0e18 0x01010303 0x6e667378 0x01100100
	for i in 2 4 6; do
		seed private_data "join$i" 0xf6ab0e18 0x01010303 0x6e667378 0x01100100 0x6e667367 \
			"0x010${i}0000" 1 2 3 4 5 6 7
	done
	seed membership call 7 0 2 0x20020049 1 1 0 0 0 0 90 4 70 3 200 89
	seed membership result 7 1 0 0 0 0 1 5 1 0 0 0xffff 0xc0000201
	# A Reply with every field, cut short after each word from its offered address on.
	for i in {12..21}; do
		seed membership "rails$i" "${WHOLE_REPLY[@]::i}"
	done
	mkdir -p "$WORK/rule"
	split --lines 1 "$COMMON/../../tools/cli/tests/paths-format-1.conf" "$WORK/rule/"
	echo "nfsrdma path add [::1] fe80::1%lo from fe80::2%1" >"$WORK/rule/scoped"
	seed private_data release 0xf6ab0e18 0x01010303 0x6e667378 0x01100101 0 0 0 0 0 0 0 0 0 \
		0x302e332e 0x30000000 0
	seed private_data refusal 0x6e667372 9
	seed reassembly write 0 200 16 184 10001
	seed reassembly full 0 200 0 100 0x101f9c 0x102004 0
}

fuzz() {
	local log=$WORK/$1.log

	rm -f "$WORK/$1.profraw"
	if ! LLVM_PROFILE_FILE=$WORK/$1.profraw "$PROGRAMS/fuzz_$1" "${OPTIONS[@]}" -max_len="$2" \
		-timeout=60 -artifact_prefix="$WORK/$1-" "$WORK/$1" &>"$log"; then
		tail -n 60 "$log"
		return 1
	fi
	grep '^Done' "$log"
}

# covers FUZZER FILE
covers() {
	local profile=$WORK/$1.profdata

	llvm-profdata merge -o "$profile" "$WORK/$1.profraw" || return
	llvm-cov export -format=lcov -instr-profile="$profile" "$PROGRAMS/fuzz_$1" "$COMMON/$2" |
		awk -F '[:,]' '
			$1 == "DA" && $3 == 0 { print "line " $2 " never ran"; missed++ }
			$1 == "BRDA" { branches++ }
			$1 == "BRDA" && $5 + 0 == 0 { print "line " $2 " has a branch left"; missed++ }
			END { print branches + 0 " branches"; exit missed || !branches }'
}

# fuzzer NAME LONGEST_INPUT FILE...
fuzzer() {
	local file

	tap_case "the $1 fuzzer finds nothing" fuzz "$1" "$2"
	for file in "${@:3}"; do
		tap_case "the $1 fuzzer takes every branch of $file" covers "$1" "$file"
	done
}

plant_seeds
fuzzer header 9216 header.c chunks.c
fuzzer private_data 255 private_data.c
fuzzer membership 1024 membership.c replay_window.c
fuzzer rule 400
fuzzer reassembly 76 reassembly.c
tap_finish
