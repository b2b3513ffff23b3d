#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# structure.sh FOLDER PREFIX OBJECT...: fails if a module has a global symbol without the prefix, or
# if a subfolder writes another's part of a shared struct. Such a part is a member that has the
# subfolder's name.
set -euo pipefail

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

findings=$(unprefixed_globals "${@:2}" && foreign_writes "$1")
[[ -z $findings ]] || { echo "$findings"; exit 1; }
