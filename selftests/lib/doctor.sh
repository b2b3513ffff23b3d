# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# After base.sh: runs "nfsrdma doctor", and judges its report.

# The lab's guests can be slow to answer.
DOCTOR=(nfsrdma doctor --json --timeout 20)

# examine END [ARGUMENT...]: set REPORT and STATUS.
examine() {
	STATUS=0
	REPORT=$("on_$1" "${DOCTOR[@]}" "${@:2}") || STATUS=$?
}

# finds RESULT REASON TEXT [CURE]: the report has that finding; the last two are regexes.
finds() {
	local gap=',[[:space:]]+' any='[^"]*' pattern

	pattern="\"result\": \"$1\"$gap\"reason\": \"$2\"$gap\"text\": \"$any$3$any\""
	assert_match "the report" "$REPORT" "$pattern${4:+$gap\"cure\": \"$any$4}"
}

# lacks REGEX: the report has no such text.
lacks() {
	[[ ! $REPORT =~ $1 ]] || fail "the report has '$1': $REPORT"
}

# diagnoses REASON TEXT CURE
diagnoses() {
	finds fail "$@"
	assert_eq "the exit status" "$STATUS" 1
}

# follow_cure END: run the first command that the last fault's cure quotes.
follow_cure() {
	local cure=${REPORT##*\"result\": \"fail\",}

	cure=${cure#*\"cure\": *\'}
	"on_$1" bash -ec "${cure%%\'*}"
}

# is_healthy END [ARGUMENT...]: on stock, its module is the one fault.
is_healthy() {
	local -n modules=NFSRDMA_${1^^}_MODULES

	examine "$@"
	if [[ $modules == ours ]]; then
		((STATUS == 0)) || fail "status $STATUS: $REPORT"
	else
		REPORT=${REPORT#*\"reason\": \"stock_}
		[[ $REPORT != *'"result": "fail",'* ]] || fail "$REPORT"
	fi
	[[ $* != *" $NFSRDMA_SERVER"* ]] || finds ok ok "a Call of 32768 bytes and a Reply of 4[0-9]{3}"
}
