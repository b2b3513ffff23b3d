#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# run.sh BUILD_FOLDER: the command's tests that need no RDMA.  Prints TAP.
# Each function named test_* is a case, and any command that fails in it fails it.
# shellcheck disable=SC2317

HERE=$(dirname "$(realpath "$0")")
PATH=$(realpath "$1"):$PATH
SAMPLE=$HERE/status.txt
PATHS=$HERE/paths.txt
CLIENTS=$HERE/clients.txt
# Every later release must read this.
FORMAT_1=$HERE/paths-format-1.conf
export LC_ALL=C TZ=UTC

fail() {
	echo "$*"
	exit 1
}

# has TEXT PART...
has() {
	local part

	for part in "${@:2}"; do
		[[ $1 == *"$part"* ]] || fail "no '$part' in: $1"
	done
}

same() {
	[[ $1 == "$2" ]] || fail "'$1' is not '$2'"
}

# exits STATUS MESSAGE ARGUMENT...: nfsrdma prints nothing, and complains.
exits() {
	local status=0

	nfsrdma "${@:3}" >out 2>errors || status=$?
	same "$status for ${*:3}" "$1 for ${*:3}"
	has "$(<errors)" "nfsrdma: " "$2"
	same "$(<out)" ""
}

# eventually COMMAND...
eventually() {
	for _ in {1..300}; do
		if ("$@") >/dev/null; then return; fi
		sleep 0.1
	done
	"$@"
}

# The command line

test_help_and_version() {
	has "$(nfsrdma --help)" status path doctor ping verify top metrics "Exit status"
	has "$(nfsrdma ping --help)" "Usage: nfsrdma ping" --count --json
	same "$(nfsrdma --version)" \
		"nfsrdma $(sed -n '1s/.*(\(.*\)).*/\1/p' "$HERE/../../../packaging/debian/changelog")"
	same "$(sed -n 's/^\(PACKAGE_VERSION=\|Version: *\)/nfsrdma /p' \
		"$HERE"/../../../{dkms.conf,packaging/rpm/nfsrdma.spec} | uniq)" "$(nfsrdma --version)"
}

test_help_for_one_command() {
	local command

	for command in status path doctor ping verify top metrics disconnect switch; do
		same "$(nfsrdma help $command)" "$(nfsrdma $command --help)"
	done
	has "$(nfsrdma help path add)" "Usage: nfsrdma path"
	has "$(nfsrdma help doctor)" HOST:/EXPORT /MOUNT
	same "$(nfsrdma help)" "$(nfsrdma --help)"
	exits 2 "no command 'stats'" help stats
}

test_wrong_sizes_and_sources_are_named() {
	local value

	for value in "" 0 39 1048577 1025K 2M 1G K 1KK 1.5K -1 18014398509481985K; do
		exits 2 "--size takes bytes from 40 to 1M, such as 4096 or 64K, not '$value'" \
			ping --size "$value" 127.0.0.1
	done
	for value in "" 0.0.0.0 198.51.100.1 127.0.0.1/8; do
		exits 2 "--source takes an address of this host, not '$value'" \
			ping --source "$value" 127.0.0.1
	done
	exits 2 "one is IPv4 and one IPv6" ping --source 127.0.0.1 ::1
}

test_wrong_subjects_of_doctor_are_named() {
	local value

	for value in :/a a/b:/c nfs://localhost/a; do
		exits 2 "as HOST:/EXPORT, not '$value'" doctor --json "$value"
	done
	exits 2 "a folder that starts with '/' or './', not 'mnt/data'" doctor mnt/data
	exits 2 "with --port" doctor localhost:20049:/a
	exits 2 "not an IPv4 address" doctor 127.0.1:/a
	exits 2 "too long" doctor "localhost:/$(printf '%02000d' 0)"
	exits 2 "too long" doctor "/$(printf '%05000d' 0)"
}

test_wrong_flags_are_named() {
	local value

	exits 2 "no command given"
	exits 2 "no command 'stats'" stats
	exits 2 "'--jsno'" status --jsno
	exits 2 "'--json'" metrics --json
	exits 2 "unexpected argument 'server'" metrics server
	exits 2 "disconnect needs a CLIENT" disconnect
	exits 2 "not both" disconnect --for 1 --lift 192.0.2.2
	exits 2 "--for takes a whole number from 1 to 86400, not '5m'" disconnect --for 5m 192.0.2.2
	exits 2 "give one client" disconnect 192.0.2.0/24
	exits 2 "needs a HOST" ping
	exits 2 "requires an argument" top --count
	for value in 0 65536 -1 1.5 0x10 "" " 1" 99999999999999999999; do
		exits 2 "--port takes a whole number from 1 to 65535, not '$value'" \
			doctor --port "$value"
	done
	for value in 0 -1 nan inf 1e3 1s 0,5 1.2.3 "" 86401; do
		exits 2 "--interval takes seconds" top --interval "$value"
	done
}

test_wrong_addresses_are_named() {
	exits 2 "HOST is empty" ping ""
	exits 2 "HOST is too long" ping "$(printf '%02000d' 0)"
	exits 2 "without a path" ping --json server:/export
	exits 2 "with --port" ping 192.0.2.1:20049
	exits 2 "with --port" ping "[2001:db8::1]:20049"
	exits 2 "not an IPv4 address" ping 192.0.2
	exits 2 "not an IPv4 address" ping 192.0.2.256
	exits 2 "not an IPv6 address" ping 2001:db8:::1
	exits 2 "add %INTERFACE" ping fe80::1
	exits 2 "neither a host name nor" ping "two words"
	exits 2 "'\\x1b[2J' is neither" ping $'\e[2J'
}

test_wrong_exports_are_named() {
	local value

	exits 2 "verify needs a HOST:/EXPORT" verify
	exits 2 "unexpected argument '/mnt'" verify localhost:/a /mnt
	for value in "" localhost localhost:a :/a /a /a:/b nfs://localhost/a -f:/a; do
		exits 2 "as HOST:/EXPORT, not '$value'" verify --json -- "$value"
	done
	for value in ::1:/a localhost:20049:/a "[::1]:20049:/a"; do
		exits 2 "in brackets, and give a port with --port" verify "$value"
	done
	exits 2 "too long" verify "localhost:/$(printf '%02000d' 0)"
	exits 2 "not an IPv4 address" verify 127.0.1:/a
	exits 2 "not an IPv6 address" verify "[:::1]:/a"
	exits 2 "'\\x1b[2J' is neither" verify $'\e[2J:/a'
}

test_verify_refuses_what_is_unsafe() {
	local value

	for value in proto=tcp tcp hard bg ro remount sharecache addr=127.0.0.1 vers resvportx; do
		exits 2 "cannot take '$value'; it takes vers=" verify -o "vers=3,$value" localhost:/a
	done
	exits 2 "cannot take 'bg'" verify -o bg --options vers=3 localhost:/a
	for value in vers= 'sec="sys' "vers=3 bg" 'sec=sys;id'; do
		exits 2 "'$value' has a bad value" verify -o "$value" localhost:/a
	done
	for value in 0 65536 1.5; do
		exits 2 "'port=$value' is no port" verify -o "port=$value" localhost:/a
	done
	exits 2 "options are too long" verify -o "$(printf 'vers=3,%.0s' {1..50})" localhost:/a
	for value in /tmp .. ../a a/.. a//../../b; do
		exits 2 "--folder takes a path below the export" verify --folder "$value" localhost:/a
	done
	exits 2 "--folder is empty" verify --folder "" localhost:/a
	exits 2 "--seconds takes seconds" verify --seconds 0 localhost:/a
	exits 2 "--seed takes a whole number" verify --seed x localhost:/a
	exits 2 "'--output'" verify --output a localhost:/a
}

test_the_manual_has_every_flag() {
	local manual command flag

	manual=$(sed 's/\\-/-/g' "$HERE/../nfsrdma.8")
	for command in "" status path doctor ping verify top metrics disconnect switch; do
		for flag in $(nfsrdma $command --help | grep -o -- '--[a-z]*'); do
			has "$manual" "$flag" ".B $command"
		done
	done
}

# completions WORD...
completions() {
	COMP_WORDS=(nfsrdma "$@")
	COMP_CWORD=$#
	_nfsrdma nfsrdma "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

test_completion() {
	# shellcheck source=tools/cli/completion.sh
	source "$HERE/../completion.sh"
	same "$(completions "")" \
		"status path doctor ping verify top metrics disconnect switch help --help --version"
	same "$(completions help p)" "path ping"
	findmnt() { printf '%s\n' "/mnt/a b" /srv/c; }
	same "$(completions doctor /m)" '/mnt/a\ b'
	same "$(completions ping --s)" "--source --size"
	same "$(completions "do")" doctor
	same "$(completions path "")" "add del standby class load"
	same "$(completions status --)" "--json --file --verbose --help"
	same "$(completions ping --port "")" ""
	same "$(completions verify --se)" "--seconds --seed"
	same "$(completions verify --folder "")" ""
}

# status

test_status_as_text() {
	has "$(nfsrdma status --verbose --file "$SAMPLE")" \
		"Serving on 0.0.0.0:20049 [2001:db8::2]:20049 (no device)" \
		"Connection 7 with server 192.0.2.1:20049: established, 2 h old" \
		"127 asked, 64 granted, 3 in flight" "at most 128 (sunrpc.rdma_slot_table_entries)" \
		"IRD 15 (peer), ORD 0 (design)" "ORD 16 (sunrpc.svc_rdma.max_outbound_read_requests)" \
		"send 4096 (peer), receive 9216 (sunrpc.rdma_max_inline_read)" \
		"256 (device), remote invalidation on" "200 KiB" "1000, mean latency 2.5 ms" \
		"3.0 MiB sent, 1.5 KiB received" \
		"21 of data written, 22 of data read, 23 long Replies, 24 long Calls" \
		"31 credit stalls, 32 send queue stalls, 33 bad messages" \
		"2023-11-14 22:15:00  attempt 3 with server 192.0.2.9:20049: no_listener, 4 times" \
		"check the port"
	[[ $(nfsrdma status --file "$SAMPLE") != *Connection* ]] || fail "the detail comes unasked"
	same "$(nfsrdma status --file /dev/null)" "No mount, and nfsd has no RDMA listener"
}

test_each_sysctl_that_status_names_is_in_the_manual() {
	local name

	grep -o 'sunrpc\.[a-z_.]*' "$HERE/../probe/params.c" >names
	for name in $(<names); do
		has "$(<"$HERE/../../../docs/reference/tunables.md")" "${name##*.}\`"
	done
}

# health_of FIELDS...: the state and the reason of a server with a transport for each.
health_of() {
	local fields id=0

	for fields; do
		id=$((id + 1))
		echo "xprt id=$id xprt=$id server=192.0.2.1:20049 time=$((1700000000 + id))" \
			"since_reply=999 $fields"
	done >health
	nfsrdma status --json --file health | jq -r '.mounts[] | "\(.state) \(.reason)"'
}

test_a_mount_is_up_degraded_or_down() {
	local lost='reason=peer_silent text="silence"' down='state=down reason=no_host text="nobody"'

	same "$(health_of "state=up requests=3 oldest_request=9 unanswered=9")" "up null"
	same "$(health_of state=idle "state=idle reason=peer_closed")" "up null"
	same "$(health_of "state=connecting requests=1 oldest_request=9")" "up null"
	same "$(health_of "state=connecting requests=1 oldest_request=10")" "down no_answer"
	same "$(health_of "state=connecting requests=1 oldest_request=1 $lost")" "down peer_silent"
	same "$(health_of "state=idle $lost")" "degraded peer_silent"
	same "$(health_of state=up "state=idle $lost")" "up null"
	same "$(health_of state=idle "$down")" "down no_host"
	same "$(health_of "state=up requests=2 oldest_request=70 unanswered=1")" "degraded slow_request"
	same "$(health_of "state=up requests=2 oldest_request=70 unanswered=59")" "degraded no_reply"
	same "$(health_of state=up "state=up requests=2 oldest_request=70 unanswered=60")" "down no_reply"
	same "$(health_of "state=up since_reply=2" "state=up requests=1 oldest_request=70 unanswered=70")" \
		"degraded slow_request"
	same "$(health_of "$down" "state=up requests=1 oldest_request=70 unanswered=70")" "down no_reply"
	# The requests of a soft mount give up.
	same "$(health_of "state=up unanswered=60 unused=59")" "down no_reply"
	same "$(health_of "state=up unanswered=60 unused=60")" "degraded no_reply"
	same "$(health_of "$down unused=60")" "degraded no_host"
	same "$(health_of state=up "$down unused=60")" "degraded no_host"
	same "$(health_of "state=up reconnects=2" "$down reconnects=1" "$down")" "degraded no_host"
	has "$(nfsrdma status --file health)" "3 reconnects" \
		"since 2023-11-14 22:13:22: 2 of 3 transports down: nobody (no_host)" "check the address"
	has "$(nfsrdma metrics --file health)" 'nfsrdma_mount_up{mountpoint="",server="192.0.2.1"} 1' \
		'nfsrdma_mount_degraded{mountpoint="",server="192.0.2.1"} 1' \
		'nfsrdma_mount_trouble{mountpoint="",server="192.0.2.1",reason="no_host"} 1' \
		"TYPE nfsrdma_mount_reconnects_total counter" \
		'nfsrdma_mount_reconnects_total{mountpoint="",server="192.0.2.1",xprt="1"} 2'
}

# clients_of OPERAND...
clients_of() {
	nfsrdma status --json --file "$CLIENTS" "$@" | jq -r '[.clients[].client] | join(" ")'
}

test_a_server_has_a_line_for_each_client_host() {
	local value

	has "$(nfsrdma status --file "$CLIENTS" | tr -s ' ')" "3 clients" \
		$'192.0.2.9 2 30 100 us 2.0 KiB 3.0 MiB 8 (40 s) 5 (12 s)\n 192.0.2.10 1 0 - 0 B 0 B 0 0' \
		"192.0.2.77 is kept out for 5 min more; 3 attempts refused"
	same "$(nfsrdma top -c 1 -i 0.001 --file "$CLIENTS" | tr -s ' ' | sed -n 3p)" \
		"192.0.2.9 client 2 0 0 B 0 B - 13/128 0 0"
	has "$(nfsrdma metrics --file "$CLIENTS")" "nfsrdma_connections 3" \
		'nfsrdma_client_calls_total{client="192.0.2.9"} 30' \
		'nfsrdma_client_oldest_running_seconds{client="192.0.2.9"} 40' \
		'peer="198.18.1.9:701",device="rxe1",host="192.0.2.9"} 10'
	[[ $(nfsrdma metrics --file "$CLIENTS") != *'id="24"'* ]] || fail "an attempt has series"
	[[ $(nfsrdma metrics --brief --file "$CLIENTS") != *'id="'* ]] || fail "--brief is not"

	same "$(clients_of)" "192.0.2.9 192.0.2.10 2001:db8::9"
	same "$(clients_of 192.0.2.10)" 192.0.2.10
	same "$(clients_of 198.18.1.9)" 192.0.2.9
	same "$(clients_of 192.0.2.8/31)" 192.0.2.9
	same "$(clients_of 192.0.2.0/24)" "192.0.2.9 192.0.2.10"
	same "$(clients_of "[2001:DB8:0::9]") $(clients_of 2001:db8::/32)" "2001:db8::9 2001:db8::9"
	same "$(clients_of 203.0.113.1)" ""
	for value in 192.0.2.0/33 192.0.2/24 192.0.2.0/ a/8 192.0.2.1:1/24 server:/export; do
		exits 2 "'$value' is no subnet" status --file "$CLIENTS" "$value"
	done
	exits 2 "not an IPv4 address" top --file "$CLIENTS" 192.0.2
	exits 2 "no NFS file system is mounted on /absent" status /absent/
}

test_json_keeps_every_field_and_its_type() {
	nfsrdma status --json --file "$SAMPLE" >json
	same "$(jq -c '.connections[] | [.granted, .device, .remote_invalidation]' json)" \
		$'[64,"rxe0",true]\n[8,"0",false]'
	same "$(jq -c '[.closed[].id]' json)" "[4,3]"
	jq -r '.[][] | del(.mounts) | to_entries[] | "\(.key)=\(.value)"' json |
		sed 's/=true$/=1/; s/=false$/=0/' | sort >printed
	grep -oE '[a-z_]+=("[^"]*"|[^ ]*)' "$SAMPLE" | tr -d '"' | sort | diff - printed
}

test_unknown_keys_and_pasted_copies_change_nothing() {
	local edit

	nfsrdma status --json --file "$SAMPLE" >expected
	for edit in 's/ id=/ new="a id=9 b" flag id=/' '1ifuture id=x "' 's/$/\r/' 's/^/  /; G' \
		'1s/^/\xef\xbb\xbf/' 's/ id/\t id/'; do
		sed "$edit" "$SAMPLE" >copy
		nfsrdma status --json --file copy | diff expected -
	done
}

test_a_bad_file_is_refused_by_line() {
	exits 3 "cannot read absent" status --file absent
	exits 3 "cannot read ." status --file .
	exits 3 "/dev/zero:1: the line is too long" status --file /dev/zero
	printf '\nconn id=1 granted=-1\n' >bad
	exits 3 "bad:2: granted is '-1'" status --file bad
	echo 'closed id=1 text="cut sho' >bad
	exits 3 "bad:1: text has no closing quote" status --file bad
	printf 'conn id=1\rconn id=2\r' >bad
	exits 3 "bad:1: a line ends in CR" status --file bad
	echo 'conn role=client' >bad
	exits 3 "bad:1: the record has no id" status --file bad
	nfsrdma status --json --file "$SAMPLE" >bad
	exits 3 "bad is not a copy of /proc/net/nfsrdma" metrics --file bad
}

test_text_stays_text() {
	printf 'conn id=1 state=established calls=1 device=a"b\\c\e[2J\xff\n' >odd
	same "$(nfsrdma status --json --file odd | jq -r '.connections[0].device')" 'a"b\c?[2J?'
	has "$(nfsrdma status --verbose --file odd)" 'a"b\c?[2J?'
	has "$(nfsrdma metrics --file odd)" 'device="a\"b\\c?[2J?",host="-"} 1'
}

test_a_full_disk_is_an_error() {
	local status=0

	nfsrdma status --file "$SAMPLE" >/dev/full 2>errors || status=$?
	same "$status" 3
}

test_mounts_are_matched_by_transport_or_else_by_address() {
	local options=rw,vers=3,mountproto=tcp,mountport=9,mountaddr=192.0.2.7

	printf 'conn id=%s\n' "1 role=client xprt=5 peer=192.0.2.1:20049" \
		"2 role=client xprt=6 peer=192.0.2.1:20049" "3 role=client xprt=7 peer=[::1]:99" \
		"4 role=server peer=[::1]:99" "5 role=client xprt=8 peer=192.0.2.3:20049" >status
	mkdir -p sys/fs/nfs/0:{40/nfs_client/switch/xprt-{5,6},41/nfs_client/switch/xprt-6}-rdma
	printf '1 1 0:%s\n' \
		"40 / /both rw shared:1 - nfs4 s:/ $options,proto=rdma,addr=192.0.2.1" \
		"41 / /a\\040é"$'\e'" rw - nfs s:/ $options,proto=rdma,addr=192.0.2.1" \
		"42 / /six rw - nfs s:/ $options,proto=rdma6,port=99,addr=::1" \
		"43 / /tcp rw - nfs s:/ $options,proto=tcp,port=20049,addr=192.0.2.3" \
		"44 / /usual rw - nfs s:/ $options,proto=rdma,addr=192.0.2.3" >mountinfo
	same "$(list_mounts status mountinfo sys)" \
		$'1 /both\n2 /a é\\x1b\n2 /both\n3 /six\n5 /usual'
}

test_ten_thousand_connections_take_seconds_at_most() {
	local command

	awk '/^conn id=7/ { for (i = 1; i <= 10000; i++) { $2 = "id=" i; print } }' "$SAMPLE" >many
	for command in "status -v" "status --json" metrics "top -v --count 1 --interval 0.001"; do
		# Processor time, which a busy machine does not stretch.
		# shellcheck disable=SC2086
		(ulimit -t 3 && nfsrdma $command --file many >out)
		(($(wc -l <out) > 10000))
	done
}

# path

# rules_of FILE
rules_of() {
	nfsrdma path load --dry-run --config "$1"
}

test_paths_are_summed_over_transports() {
	local text

	text=$(nfsrdma path --file "$PATHS" | tr -s ' ')
	has "$text" "Server 192.0.2.1: 1 of 2 paths down, no redundancy left" \
		"192.0.2.1 192.0.2.2 rxe0 up mounted 3 3.0 KiB 2.0 MiB" \
		"last failed 2023-11-14 22:13:20: the peer closed" \
		"198.18.1.1 198.18.1.2 rxe1 down discovered 0" \
		"down since 2023-11-14 22:15:00: the RDMA port went down (port_down)" "the cable" \
		"Server 192.0.2.9: 1 path" "add storage 198.18.2.1 from 198.18.2.2"
	same "$(nfsrdma path --json --file "$PATHS" |
		jq -c '[.servers[0] | .down, .working, .paths[].calls], [.rules[].name]')" \
		$'[1,1,15,7]\n["storage"]'
	has "$(nfsrdma status --file "$PATHS")" "from 192.0.2.1: degraded" \
		"since 2023-11-14 22:15:00: 1 of 2 paths down, no redundancy left: the RDMA port went down"
	sed '/^xprt/s/state=up/state=idle/' "$PATHS" >idle
	has "$(nfsrdma status --file idle)" "from 192.0.2.1: up"
	text=$(nfsrdma status --verbose --file "$PATHS")
	has "$text" "Server 192.0.2.1"
	[[ $text != *192.0.2.9* ]] || fail "status lists a lone path"
	has "$(nfsrdma top --count 1 --interval 0.001 --file "$PATHS")" "1 path down"
	has "$(nfsrdma metrics --file "$PATHS")" 'nfsrdma_server_working_paths{server="192.0.2.1"} 1' \
		'nfsrdma_path_down{server="192.0.2.1",peer="198.18.1.1",local="198.18.1.2"} 1' \
		'nfsrdma_path_calls_total{server="192.0.2.1",peer="192.0.2.1",local="192.0.2.2"} 15'
}

test_the_file_of_paths_reads_the_same_however_it_is_typed() {
	local edit

	same "$(rules_of "$FORMAT_1")" "$(tail -n 4 "$FORMAT_1")"
	rules_of "$FORMAT_1" >expected
	for edit in 's/$/\r/' 's/ /\t/g' 's/ /   /g; s/^/ /; s/$/ /; G' 's/$/# why/' '/^format/d' \
		'1s/^/\xef\xbb\xbf/' 's/ /\xc2\xa0/g' 's/^[ad]/nfsrdma path &/' 's/^add/ADD/; s/from/From/' \
		's/2001:db8:[:1]*[12]/[&]/g' 's/2001:db8::1/2001:DB8:0::0001/' p; do
		sed "$edit" "$FORMAT_1" >copy
		rules_of copy | diff expected -
	done
	head -c -1 "$FORMAT_1" >copy
	rules_of copy | diff expected -
}

test_a_later_line_undoes_an_earlier_one() {
	printf '%s 192.0.2.1 198.18.%s\n' add "1.1 from 198.18.1.2" del 1.1 del 2.1 add 2.1 >file
	same "$(rules_of file)" $'del 192.0.2.1 198.18.1.1\nadd 192.0.2.1 198.18.2.1'
}

test_a_rule_may_name_a_standby_and_an_interface() {
	printf '%s\r\n' 'Standby a 198.18.1.1  FROM ens1f0np0.7' 'standby a 198.18.2.1' \
		'add a 198.18.2.1' >file
	same "$(rules_of file)" $'standby a 198.18.1.1 from ens1f0np0.7\nadd a 198.18.2.1'
}

test_a_bad_rule_is_refused_by_line() {
	local line message

	while IFS='|' read -r line message; do
		printf '# first\nadd a 192.0.2.1\n%b\n' "$line" >file
		exits 2 "file:3: $message" path load --config file
	done <<-'END'
		a 192.0.2.2|'a' is neither add nor del
		add|SERVER is missing
		add a|ADDRESS is missing
		add a 192.0.2.2 from|SOURCE is missing
		add a 192.0.2.2 192.0.2.3|'192.0.2.3' stands where 'from' should
		add a 192.0.2.2 from 192.0.2.3 x|'x' is one word too many
		add a 192.0.2|'192.0.2' is not an IPv4 or IPv6 address
		add a 192.0.2.02|'192.0.2.02' is not an IPv4
		add a b|'b' is not an IPv4
		add a 192.0.2.2/24|'192.0.2.2/24' is not an IPv4 or IPv6 address; leave out the '/'
		add a 192.0.2.2,192.0.2.3|'192.0.2.2,192.0.2.3' is not an IPv4 or IPv6 address; give each
		add a 0.0.0.0|'0.0.0.0' is not the address of one host
		add a ff02::1|'ff02::1' is not the address of one host
		add a fe80::1|'fe80::1' is link-local
		add a ::1 from 192.0.2.3|of ::1 and 192.0.2.3, one is IPv4
		add a 192.0.2.2 from ib0,ib1|'ib0,ib1' is neither an address nor an interface's name
		add a 192.0.2.2 from abcdefghijklmnop|'abcdefghijklmnop' is neither an address nor
		add a:/export 192.0.2.2|give the server alone
		add \e[2J 192.0.2.2|'\x1b[2J' is neither a host name
		add a 192.0.2.2\radd a 192.0.2.3|a line ends in CR alone
		a\0d\0d\0|this is not ASCII or UTF-8 text
		format 2|format 2 needs a newer nfsrdma
	END
	seq -f 'add a 192.0.2.%g' 32 >file
	exits 2 "file:32: a server can have at most 32 paths" path load --config file
	seq -f 'add a%g 192.0.2.1' 513 >file
	exits 2 "file:513: there can be at most 512" path load --config file
	printf '%05000d\n' 0 >file
	exits 2 "file:1: the line is longer" path load --config file
	exits 2 "cannot read absent" path load --config absent
	exits 2 ".:1: Is a directory" path load --config .
}

test_wrong_path_arguments_are_named() {
	exits 2 "'remove' is neither add nor del" path remove 192.0.2.1 192.0.2.2
	exits 2 "ADDRESS is missing" path add 192.0.2.1
	exits 2 "'192.0.2.256' is not an IPv4" path add 192.0.2.1 192.0.2.256
	exits 2 "a file of rules is --config" path load --file x
	exits 2 "not for 'add'" path add --dry-run 192.0.2.1 192.0.2.2
	exits 2 "unexpected argument 'x'" path load x
}

# metrics

test_metrics() {
	local labels='{id="7",role="client",peer="192.0.2.1:20049",device="rxe0",host="192.0.2.1"}'

	nfsrdma metrics --file "$SAMPLE" >out
	has "$(<out)" "nfsrdma_connections 2" "nfsrdma_listeners 1" \
		"TYPE nfsrdma_connection_calls_total counter" \
		"TYPE nfsrdma_connection_credits_granted gauge" \
		"nfsrdma_connection_credits_granted$labels 64" \
		"nfsrdma_connection_call_seconds_total$labels 2.500001"
	same "$(grep ^nfsrdma_last out)" \
		'nfsrdma_last_disconnect_timestamp_seconds{role="client",reason="no_listener"} 1700000100'
}

test_metrics_replaces_only_a_regular_file() {
	mkdir folder
	echo old >folder/a.prom
	(umask 077 && nfsrdma metrics --file "$SAMPLE" --output folder/a.prom)
	nfsrdma metrics --file "$SAMPLE" | cmp - folder/a.prom
	same "$(stat -c '%n %a' folder/*)" "folder/a.prom 644"
	mkfifo pipe
	exits 2 "pipe is not one" metrics --file "$SAMPLE" --output pipe
	exits 3 "cannot write absent/a.prom" metrics --file "$SAMPLE" --output absent/a.prom
}

# top

# top_of_growth OPTION...: one frame, in which connection 10 has answered 500 RPCs.
top_of_growth() {
	sed 's/ calls=0 latency_us=0/ calls=500 latency_us=150000/' "$SAMPLE" >grown
	top_between "$SAMPLE" grown "$@"
}

# top_between BEFORE AFTER OPTION...
top_between() {
	# Each reading gets a pipe of its own, so neither can run into the other.
	rm -f first second
	mkfifo first second
	ln -sf first reading
	{
		exec 3>first
		ln -sf second reading
		cat "$1" >&3
		exec 3>&-
		cat "$2" >second
	} &
	timeout 30 nfsrdma top --count 1 --interval 0.5 --file reading "${@:3}"
}

test_top_shows_growth_with_the_busiest_first() {
	local rows

	mapfile -t rows < <(top_of_growth --verbose | tr -s ' ')
	has "${rows[0]}" "2 connections"
	has "${rows[2]}" "10 [2001" "client" "300 us 0/8"
	same "${rows[3]}" "7 192.0.2.1:20049 server rxe0 0 0 B 0 B - 3/64 0 0"
	read -r _ _ _ _ rate _ <<<"${rows[2]}"
	((rate > 20 && rate <= 1000)) || fail "500 RPCs in half a second are not $rate a second"
	same "$(top_of_growth --json | jq -c '.interval as $seconds | .rates[] |
		[.host, .role, .mean_latency_us, (.calls_per_second * $seconds / 10 | round)]')" \
		$'["2001:db8:1111:2222:3333:4444:5555:6666","server",300,50]\n["192.0.2.1","client",0,0]'
}

terminal() {
	tmux -S socket -f /dev/null "$@"
}

# shows REGEX: the whole screen matches.
shows() {
	local screen

	screen=$(terminal capture-pane -p | tr '\n' '|')
	[[ $screen =~ ^$1\|*$ ]] || fail "the screen is: $screen"
}

test_top_fits_a_terminal_of_any_size() {
	local line='[^|]*'

	trap 'terminal kill-server' EXIT
	terminal new-session -d -x 150 -y 10 \
		"stty -g >before; nfsrdma top -v -i 100 -f '$SAMPLE'; echo status \$?; stty -g >after; sleep 60"
	eventually shows "2 connections$line\|ID +PEER$line SQFULL/s\|7 $line\|10 $line"
	terminal resize-window -x 80 -y 10
	eventually shows "2 connections$line\|PEER +RPC/s$line STALL/s\|192$line\|.2001$line"
	terminal resize-window -x 24 -y 10
	eventually shows "2 connections$line\|PEER +RPC/s\|192.0.2.1:20049 +0\|<$line:50000 +0"
	terminal resize-window -x 30 -y 3
	eventually shows "2 connections \(1 of 2 lines\)$line\|PEER$line\|192$line"
	terminal resize-window -x 10 -y 1
	eventually shows "2 connecti"
	terminal resize-window -x 80 -y 10
	terminal send-keys q
	eventually shows "status 0"
	eventually cmp before after
}

test_top_leaves_its_complaint_in_view() {
	trap 'terminal kill-server' EXIT
	cp "$SAMPLE" reading
	terminal new-session -d -x 80 -y 10 "nfsrdma top -i 0.1 -f reading; sleep 60"
	eventually shows "2 connections.*"
	rm reading
	eventually shows "nfsrdma: cannot read reading[^|]*"
}

# shellcheck source=tools/cli/tests/speed.sh
source "$HERE/speed.sh"

mapfile -t cases < <(compgen -A function test_)
echo "TAP version 13"
echo "1..${#cases[@]}"
failures=0
for i in "${!cases[@]}"; do
	folder=$(mktemp -d)
	name=${cases[i]#test_}
	(
		set -eE -o pipefail
		trap 'echo "line $LINENO: $BASH_COMMAND"' ERR
		cd "$folder"
		"${cases[i]}"
	) >"$folder.log" 2>&1
	# As a condition, the subshell would ignore "set -e".
	# shellcheck disable=SC2181
	if (($?)); then
		sed 's/^/# /' "$folder.log"
		printf 'not '
		failures=$((failures + 1))
	fi
	echo "ok $((i + 1)) ${name//_/ }"
	rm -rf "$folder" "$folder.log"
done
((failures == 0))
