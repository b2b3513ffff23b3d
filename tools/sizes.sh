#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Fails if a source folder, a header or a struct of the modules is too large to take in.
set -euo pipefail

MAX_FILES=25
MAX_HEADER_LINES=250
MAX_FIELDS=35

long_headers() {
	find "$@" -name '*.h' -exec awk -v most="$MAX_HEADER_LINES" \
		'FNR == most + 1 { print FILENAME " has over " most " lines" }' {} +
}

large_structs() {
	find "$@" -name '*.[ch]' -exec awk -v most="$MAX_FIELDS" '
		/^struct [a-z_0-9]+ \{/ { name = $2; fields = 0; next }
		name && /^\}/ {
			if (fields > most)
				print FILENAME ": struct " name " has " fields " fields"
			name = ""
		}
		name && !/^\t*( ?\*|\/\*)/ { sub(/\/\*.*/, ""); gsub(/\([^)]*\)/, ""); fields += gsub(/[,;]/, "") }
	' {} +
}

crowded_folders() {
	find "$@" -name __pycache__ -prune -o -type f -printf '%h\n' | sort | uniq -c |
		awk -v most="$MAX_FILES" '$1 > most { print $2 " has " $1 " files" }'
}

MODULES=(include common client server)
SOURCES=("${MODULES[@]}" tools selftests packaging)
findings=$(crowded_folders "${SOURCES[@]}" && long_headers "${SOURCES[@]}" &&
	large_structs "${MODULES[@]}")
[[ -z $findings ]] || { echo "$findings"; exit 1; }
