#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# layers.sh OBJECT...: fails if the object files of one program or module use each other's
# symbols in a cycle, or if one in a layer of common/ uses a layer above it.
set -euo pipefail

LAYERS="proto diag device io conn rpc"

# Prints "USER DEFINER" for each pair of files.
uses() {
	nm --print-file-name --extern-only --portability "$@" | awk '
		{ file = $1; sub(/:$/, "", file) }
		$3 == "U" { used[file, $2] = 1; next }
		{ defined[$2] = file }
		END {
			for (pair in used)
				if (split(pair, part, SUBSEP) && part[2] in defined)
					print part[1], defined[part[2]]
		}' | sort -u
}

pairs=$(uses "$@")
[[ $pairs ]] || { echo "$0: no file uses another" >&2; exit 1; }
tsort <<<"$pairs" >/dev/null
awk -v layers="$LAYERS" '
	function height(file,  folders) { return heights[folders[split(file, folders, "/") - 1]] }
	BEGIN { for (i = split(layers, names); i; i--) heights[names[i]] = i }
	height($1) && (!height($2) || height($2) > height($1)) { print $1 " calls up to " $2; up = 1 }
	END { exit up }' <<<"$pairs"
