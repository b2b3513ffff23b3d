#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs every linter over the checkout, or over the files and folders named.
# Any finding is a failure.
set -euo pipefail
shopt -s inherit_errexit

cd "$(dirname "$(realpath "$0")")/.."
LAB=tools/lab/lab
PATHS=("${@:-.}")
KERNEL_CODE='^(include|common|client|server|selftests/support/modules)/'
STAND_INS='^include/nfsrdma/(compat|proto/portable)\.h$'

# Macros that make rows of tables are no expressions, and outside the kernel's tree
# a switch is no CONFIG_ option.
CHECKPATCH_IGNORES=COMPLEX_MACRO,PREFER_DEFINED_ATTRIBUTE_MACRO,IS_ENABLED_CONFIG
# The stand-ins define the kernel's own macros, some of them as nothing.
STAND_IN_IGNORES=$CHECKPATCH_IGNORES,MACRO_ARG_UNUSED,EXPORT_SYMBOL
# Advice to use the kernel's types, helpers and start-up rules does not apply to programs.
USER_SPACE_IGNORES=$CHECKPATCH_IGNORES,NEW_TYPEDEFS,VOLATILE,STRCPY,STRNCPY,STRLCPY
USER_SPACE_IGNORES+=,SSCANF_TO_KSTRTO,NAKED_SSCANF,ARRAY_SIZE,PREFER_FALLTHROUGH,SPLIT_STRING
USER_SPACE_IGNORES+=,CONST_STRUCT,SYMBOLIC_PERMS,ENOSYS,ENOTSUPP,USE_NEGATIVE_ERRNO

all_files() {
	find "${PATHS[@]}" \( -name .git -o -name build -o -name __pycache__ \) -prune -o \
		-type f -print0 | xargs -0r realpath --relative-to=. | sort
}

# matching GREP_ARGUMENT...: filter standard input; no match is no error.
matching() {
	grep -E "$@" || (($? == 1))
}

checkpatch() {
	xargs -r -d '\n' -n 8 -P "$(nproc)" "$SOURCE_TOOLS/scripts/checkpatch.pl" \
		--no-tree --quiet --terse --no-summary --show-types --ignore "$1" --file
}

kernel_style() {
	matching '\.[ch]$' <<<"$FILES" | matching "$KERNEL_CODE" | matching -v "$STAND_INS" |
		checkpatch "$CHECKPATCH_IGNORES"
}

stand_in_style() {
	matching "$STAND_INS" <<<"$FILES" | checkpatch "$STAND_IN_IGNORES"
}

user_space_style() {
	matching '\.[ch]$' <<<"$FILES" | matching -v "$KERNEL_CODE" |
		checkpatch "$USER_SPACE_IGNORES"
}

# compiler_and_sparse KERNEL [MAKE_ARGUMENT...]: sparse always checks byte order.
compiler_and_sparse() {
	local code targets=() output status=0

	code=$(matching "$KERNEL_CODE" <<<"$FILES")
	[[ $code != *selftests/support/modules/* ]] || targets+=(test-modules)
	[[ -z $(matching -v '^selftests/' <<<"$code") ]] || targets+=(modules)
	((${#targets[@]})) || return 0
	output=$(MAKEFLAGS='' make -sk -j"$(nproc)" BUILD="$PWD/build/lint" \
		KDIR="$($LAB path "$1")" W=1 C=2 KCFLAGS="-Werror -g0" "${@:2}" "${targets[@]}" \
		2>&1) || status=$?
	if ((status)) || grep -qiE 'warning:|error:' <<<"$output"; then
		echo "$output"
		return 1
	fi
}

# The Makefiles of the test programs always have -Werror.
command_warnings() {
	[[ $(matching '^(tools/cli|common|include)/' <<<"$FILES") ]] || return 0
	$LAB tools lab
	MAKEFLAGS='' make -sk -j"$(nproc)" -C tools/cli O="$PWD/build/lint/cli" WERROR=-Werror
}

# objects FOLDER: those that the first run of the compiler has built, unless their source has gone.
objects() {
	local kernel

	kernel=$(realpath "$($LAB path 6.12)")
	find "$1" -name '*.c' | sed "s|^|build/lint/${kernel##*/linux-headers-}/|; s/c$/o/"
}

structure() {
	[[ ${PATHS[*]} == . ]] || return 0
	objects common | xargs tools/layers.sh "rpc conn io device diag name proto"
	objects client | xargs tools/layers.sh "admin pm sched rpc memory"
	objects server | xargs tools/layers.sh "admin rpc accept rdma mem stats"
	objects common | xargs tools/structure.sh common nfsrdma_
	objects client | xargs tools/structure.sh client 'xprtrdma_|rpcrdma_(un)?register_nvfs_dma_ops'
	objects server | xargs tools/structure.sh server svcrdma_
	tools/sizes.sh
}

kernel_doc() {
	matching '\.[ch]$' <<<"$FILES" | matching "$KERNEL_CODE" |
		xargs -r -d '\n' "$($LAB path 6.12)/scripts/kernel-doc" -none -Werror
}

shell_scripts() {
	local file first

	while read -r file; do
		read -r first <"$file" || continue
		if [[ $file == *.sh || $first =~ ^#!.*/(ba)?sh ]]; then echo "$file"; fi
	done <<<"$FILES" | xargs -r -d '\n' -n 8 -P "$(nproc)" shellcheck -x --format=gcc
}

python_style() {
	matching '\.py$' <<<"$FILES" | xargs -r -d '\n' flake8
}

python_types() {
	matching '\.py$' <<<"$FILES" | xargs -r -d '\n' mypy --no-error-summary
}

# lint NAME COMMAND...
lint() {
	local status

	echo "lint: $1"
	set +e
	(set -e; "${@:2}")
	status=$?
	set -e
	((status == 0)) || FAILED+=("$1")
}

FILES=$(all_files)
FAILED=()
$LAB tools lint
SOURCE_TOOLS=$($LAB path source-tools)

lint "checkpatch, kernel code" kernel_style
lint "checkpatch, stand-ins for kernel headers" stand_in_style
lint "checkpatch, programs" user_space_style
lint "W=1 and sparse, 6.12" compiler_and_sparse 6.12 DEBUG=1
lint "W=1 and sparse, 6.1" compiler_and_sparse 6.1
lint "-Wall -Wextra -Werror, the command" command_warnings
lint kernel-doc kernel_doc
lint "layers and structure" structure
lint shellcheck shell_scripts
lint flake8 python_style
lint mypy python_types

if ((${#FAILED[@]})); then
	printf 'lint: FAILED: %s\n' "${FAILED[@]}"
	exit 1
fi
echo "lint: no findings"
