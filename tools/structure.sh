#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# structure.sh FOLDER PREFIX OBJECT...: fails if a module's source has a header or a struct that is
# too large to take in, if it has a global symbol without the prefix, or if a subfolder writes
# another's part of a shared struct. Such a part is a member that has the subfolder's name.
set -euo pipefail

MAX_HEADER_LINES=250
MAX_FIELDS=35

long_headers() {
	find "$1" -name '*.h' -exec awk -v most="$MAX_HEADER_LINES" \
		'FNR == most + 1 { print FILENAME " has over " most " lines" }' {} +
}

large_structs() {
	find "$1" -name '*.[ch]' -exec awk -v most="$MAX_FIELDS" '
		/^struct [a-z_0-9]+ \{/ { name = $2; fields = 0; next }
		name && /^\}/ {
			if (fields > most)
				print FILENAME ": struct " name " has " fields " fields"
			name = ""
		}
		name && !/^\t*( ?\*|\/\*)/ { sub(/\/\*.*/, ""); gsub(/\([^)]*\)/, ""); fields += gsub(/[,;]/, "") }
	' {} +
}

# The kernel's macros make the symbols of trace events, and those that load a module.
unprefixed_globals() {
	nm --print-file-name --extern-only --defined-only --portability "${@:2}" |
		awk -v prefix="$1" '$2 !~ "^(" prefix "|__|(init|cleanup)_module$)" {
			print $1 " " $2 " lacks the prefix " prefix
		}'
}

foreign_writes() {
	local part field

	for part in "$1"/*/; do
		part=$(basename "$part")
		field="(->|\\.)$part\\.[][a-z_.]+"
		grep -rnE --exclude-dir="$part" --include='*.[ch]' \
			"$field( ([-+|&]?)= |\\+\\+|--)|(WRITE_ONCE\\(|\\+\\+|--)[->a-z_]+$field" "$1" |
			sed "s|\$| writes the part of $part/|" || true
	done
}

findings=$(long_headers "$1" && large_structs "$1" && unprefixed_globals "${@:2}" && foreign_writes "$1")
[[ -z $findings ]] || { echo "$findings"; exit 1; }
