#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# layers.sh "FOLDER..." OBJECT...: fails if an object file in one of the folders uses a symbol of
# a folder that comes before its own in that list.
set -euo pipefail

nm --print-file-name --extern-only --portability "${@:2}" | awk -v layers="$1" '
	function depth(file,  folders, i) {
		for (i = split(file, folders, "/") - 1; i && folders[i] !~ /^(common|client|server)$/; i--)
			if (folders[i] in depths)
				return depths[folders[i]]
	}
	BEGIN { for (i = split(layers, names); i; i--) depths[names[i]] = i }
	{ file = $1; sub(/:$/, "", file) }
	$3 == "U" { used[file, $2] = 1; next }
	{ defined[$2] = file }
	END {
		for (pair in used) {
			split(pair, part, SUBSEP)
			if (!(part[2] in defined) || !depth(part[1]) || !depth(defined[part[2]]))
				continue
			uses++
			if (depth(defined[part[2]]) < depth(part[1])) {
				print part[1] " calls up to " part[2] " in " defined[part[2]]
				up = 1
			}
		}
		if (!uses)
			print "no file of the folders " layers " uses another"
		exit up || !uses
	}'
