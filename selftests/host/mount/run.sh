#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# run.sh PROGRAMS: what mount.nfsrdma, its systemd generator and the rules for traffic classes
# make of their input.  With -f the helper mounts nothing, and sends nothing.
# shellcheck disable=SC2317 # tap_case calls the functions
set -uo pipefail
# shellcheck source=selftests/host/unit/tap.sh
source "$(dirname "$0")/../unit/tap.sh"

PROGRAMS=$(realpath "$1")
CLI=$(realpath "$(dirname "$0")/../../../tools/cli")
WORK=$(mktemp -d)
PATH=$PROGRAMS:$PATH
export LC_ALL=C
trap 'rm -rf "$WORK"' EXIT

# A case runs in a subshell, which these end.
same() {
	[[ $1 == "$2" ]] || { echo "'$1' is not '$2'" && exit 1; }
}

has() {
	[[ $1 == *"$2"* ]] || { echo "no '$2' in: $1" && exit 1; }
}

# paths OPTIONS [SERVER]: "ADDRESS [from SOURCE]" for each, with commas.
paths() {
	{ mount.nfsrdma "${2:-127.0.0.1}:/export" "$WORK" -fv -o "$1" 2>"$WORK/said" || echo "- - failed"; } |
		cut -d ' ' -f 3- | paste -sd ,
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
	local said

	said=$(mount.nfsrdma -f "${@:3}" 2>&1)
	same "$? for ${*:3}" "$1 for ${*:3}"
	has "$said" "$2"
}

lists_and_ranges() {
	same "$(paths vers=3,nconnect=8,spread_reads,context=\"a,b\")" ""
	same "$(paths remoteports=127.0.0.1-127.0.0.3~127.0.0.9~127.0.0.2)" 127.0.0.2,127.0.0.3,127.0.0.9
	same "$(paths remoteports=127.0.0.255-127.0.1.1)" 127.0.0.255,127.0.1.0,127.0.1.1
	same "$(paths "remoteports=2001:db8::ffff-2001:DB8::1:0~[2001:db8::5]" "[::1]")" \
		2001:db8::ffff,2001:db8::1:0,2001:db8::5
	same "$(paths remoteports=127.0.0.2,,remoteports=127.0.0.3,)" 127.0.0.3
	same "$(paths remoteports=dns,localports=127.0.0.7 localhost)" "127.0.0.1 from 127.0.0.7"
	same "$(paths proto=tcp,remoteports=127.0.0.2)" ""
}

each_port_gets_a_partner() {
	same "$(paths remoteports=127.0.1.1-127.0.1.3,localports=127.0.2.1~127.0.2.2)" \
		"127.0.1.1 from 127.0.2.1,127.0.1.2 from 127.0.2.2,127.0.1.3 from 127.0.2.1"
	same "$(paths localports=127.0.0.1-127.0.0.1~::1)" ""
	same "$(paths remoteports=127.0.1.1,localports=127.0.2.1~127.0.2.2)" \
		"127.0.1.1 from 127.0.2.1,127.0.1.1 from 127.0.2.2"
	same "$(paths remoteports=127.0.1.1~::1,localports=127.0.2.1~lo~absent-0)" \
		"127.0.1.1 from 127.0.0.1,::1"
	has "$(<"$WORK/said")" "leaving out absent-0"
}

a_large_pool_is_cut_down() {
	local pool=remoteports=127.0.1.1-127.0.1.200

	same "$(paths remoteports=127.0.0.1-127.0.0.32 | tr , '\n' | wc -l)$(<"$WORK/said")" 31
	same "$(paths "$pool" | tr , '\n' | sort -u | wc -l)" 31
	has "$(<"$WORK/said")" "using some of the 200 ports"
	same "$(paths "$pool")" "$(paths "$pool")"
}

other_clients_options() {
	local name tuning=(spread_reads spread_writes mdconnect=2 pconnect=4 localports_failover relmtime
		optlockflush noidlexprt nosharetransport sharetransport=3 enfs_info=x_1 slookupcache=all)

	same "$(paths remoteaddrs=127.0.1.1-127.0.1.2,localaddrs=127.0.2.1~127.0.2.2)" \
		"127.0.1.1 from 127.0.2.1,127.0.1.2 from 127.0.2.2"
	same "$(paths remoteports=127.0.1.1-127.0.1.200,remoteports_offset=198 | cut -d , -f 1-3)" \
		127.0.1.199,127.0.1.200,127.0.1.1
	same "$(paths "$(IFS=, && echo "${tuning[*]}"),nconnect=64")" ""
	for name in "${tuning[@]}"; do
		has "$(<"$WORK/said")" "passing over the option ${name%=*},"
	done
	has "$(<"$WORK/said")" "taking nconnect=64 as a limit"
	same "$(paths nconnect=16)$(<"$WORK/said")" ""
}

bad_options_are_named() {
	local options message

	while read -r options message; do
		refuses 1 "$message" 127.0.0.1:/export "$WORK" -o "$options"
	done <<-'END'
		remoteports remoteports=: '' is not an IPv4
		remoteports=127.0.0.2~ '' is not an IPv4
		remoteports=127.0.0.1-32 '32' is not an IPv4 or IPv6 address; write ADDRESS or FIRST-LAST
		remoteports=127.0.0.9-127.0.0.2 runs backwards
		remoteports=127.0.0.1-::1 one end of a range is IPv4
		remoteports=127.0.0.1-127.0.0.2-127.0.0.3 a range has two ends
		remoteports=::1-2001:db8::1 more than 1024 addresses
		remoteports=127.0.0.0/24 leave out the '/'
		remoteports=0.0.0.0 not the address of one host
		remoteports=fe80::1 link-local
		remoteports=127.0.0.2,127.0.0.3 join several with '~'
		localports=127.0.0.256 localports=: '127.0.0.256' is not
		remoteaddrs=storage remoteaddrs=: 'storage' is not
		remoteports_offset=x remoteports_offset= takes
		alookupcache=none cannot honour the option alookupcache: use lookupcache=
		proto=roce proto= takes
		port=65536 port= takes a whole number from 0 to 65535
		rdmawait=5s rdmawait= takes
		retry=-1 retry= takes
		rdma,xprtsec=tls xprtsec= needs TCP
		context="a,proto=rdma cannot make out the options
	END
	refuses 1 'x\x1b[2J' 127.0.0.1:/export "$WORK" -o $'proto=x\e[2J'
}

bad_arguments_are_named() {
	local source

	for source in server /export :/export server: 2001:db8::1:/export server:20049:/export; do
		refuses 1 "is not SERVER:/EXPORT" "$source" "$WORK"
	done
	refuses 1 "'127.1' is not an IPv4" 127.1:/export "$WORK"
	refuses 1 "neither a host name" -- "-o:/export" "$WORK"
	refuses 1 "write mount.nfsrdma" 127.0.0.1:/export
	refuses 1 "write mount.nfsrdma" -x 127.0.0.1:/export "$WORK"
	refuses 32 "No such file" 127.0.0.1:/export "$WORK/absent"
}

install_and_uninstall() {
	local make=(env -u MAKEFLAGS make -s -C "$CLI" O="$PROGRAMS" DESTDIR="$WORK/root")

	"${make[@]}" install || exit
	has "$("$WORK/root$(realpath /sbin)/mount.nfsrdma" --version)" "mount.nfsrdma "
	has "$(find "$WORK/root")" /man8/mount.nfsrdma.8
	has "$(find "$WORK/root" -executable)" /lib/systemd/system-generators/nfsrdma
	"${make[@]}" uninstall || exit
	same "$(find "$WORK/root" ! -type d)" ""
}

generator_orders_after_the_network() {
	local early=$WORK/early

	mkdir "$early"
	printf '%s\n' "#s:/a /off nfsrdma defaults" "" "s:/a /nfs nfs defaults 0 0" \
		"s:/a /marked nfsrdma _netdev 0 0" $'\ts:/a\t/a\\040b  nfsrdma ro 0 0' \
		"s:/a /auto nfsrdma x-systemd.automount 0 0" "s:/a /bg nfsrdma bg,_netdev" >"$WORK/fstab"
	printf "s:/a /last nfsrdma" >>"$WORK/fstab"
	SYSTEMD_FSTAB=$WORK/fstab "$CLI/mount/generator.sh" "$WORK/normal" "$early" "$WORK/late" || exit
	cd "$early" || exit
	same "$(echo ./*.mount)" './a\x20b.mount ./auto.mount ./bg.mount ./last.mount'
	has "$(<'a\x20b.mount')" Options=ro,_netdev
	has "$(<last.mount)" Before=remote-fs.target
	has "$(<bg.mount)" ,bg,_netdev,fg
	same "$(readlink {local,remote}-fs.target.requires/last.mount)" $'/dev/null\n../last.mount'
	same "$(readlink local-fs.target.requires/auto.automount)" /dev/null
	same "$(readlink remote-fs.target.{requires,wants}/bg.mount)" $'/dev/null\n../bg.mount'
}

rules_of() {
	printf '%s\n' "$@" >"$WORK/paths"
	nfsrdma path load --dry-run --config "$WORK/paths" 2>&1
}

class_lines() {
	same "$(rules_of "class a 32" "add a 127.0.0.2" $'nfsrdma path CLASS\tA 106 # DSCP 26\r' \
		"class [::1] 0" "class b 8" "del a 127.0.0.3" "class b default")" \
		$'add a 127.0.0.2\nclass A 106\nclass ::1 0\ndel a 127.0.0.3'
	has "$(rules_of "class a 256")" "paths:1: '256' is no class"
	has "$(rules_of "class a 0x6a")" "in decimal"
	has "$(rules_of "class 106")" "CLASS is missing"
	has "$(rules_of "class a 106 from 127.0.0.2")" "'from' is one word too many"
}

tap_case "remoteports= takes lists, ranges, IPv6 and dns" lists_and_ranges
tap_case "each remote and each local port gets a partner" each_port_gets_a_partner
tap_case "a host always takes the same part of a large pool" a_large_pool_is_cut_down
tap_case "the options of VAST's client and of eNFS are taken" other_clients_options
tap_case "bad options are named" bad_options_are_named
tap_case "bad arguments are named" bad_arguments_are_named
tap_case "the helper installs where mount looks, and uninstalls" install_and_uninstall
if [[ -x /lib/systemd/system-generators/systemd-fstab-generator ]]; then
	tap_case "systemd gets lines of fstab as network mounts" generator_orders_after_the_network
fi
tap_case "the file of paths takes one class for a server" class_lines
tap_finish
