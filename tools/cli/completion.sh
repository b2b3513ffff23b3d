# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bash completion for nfsrdma(8).  The words come from its own --help.

_nfsrdma() {
	local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices folder

	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
		choices=$("$program" --help | sed -n 's/^  \([a-z][a-z]*\).*/\1/p')
		((COMP_CWORD > 1)) || choices+=" help --help --version"
	elif [[ $command == verify && $previous == @(-[odts]|--options|--folder|--seconds|--seed) ]]; then
		return 0
	elif [[ $command == disconnect && $previous == @(-f|--for) ]]; then
		return 0
	elif [[ $previous == @(-f|--file|-o|--output|-C|--config) ]]; then
		compopt -o default 2>/dev/null
		return 0
	elif [[ $previous == @(-p|--port|-c|--count|-i|--interval|-W|--timeout|-I|--source|-s|--size) ]]; then
		return 0
	elif [[ $word != -* && $previous == path ]]; then
		choices="add del standby class load"
	elif [[ $word == /* && $command == doctor ]]; then
		# From the table, as a look at the folder of a dead mount would hang.
		mapfile -t COMPREPLY < <(findmnt --list --noheadings --types nfs,nfs4 --output TARGET |
			while IFS= read -r folder; do
				[[ $folder != "$word"* ]] || printf '%q\n' "$folder"
			done)
		return 0
	elif [[ $word != -* && $command == @(doctor|ping|path|status|top|disconnect) ]]; then
		mapfile -t COMPREPLY < <(compgen -A hostname -- "$word")
		return 0
	elif [[ $word != -* && $command == verify ]]; then
		compopt -o nospace 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -A hostname -S :/ -- "$word")
		return 0
	else
		choices=$("$program" "$command" --help 2>/dev/null | grep -o -- '--[a-z]*')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -F _nfsrdma nfsrdma
