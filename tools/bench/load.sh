#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs fio loads against an NFS server, in the lab or between real hosts.
set -eu -o pipefail
shopt -s inherit_errexit

# shellcheck source=tools/bench/lib_load.sh
source "$(dirname "$(realpath "$0")")/lib_load.sh"

usage() {
	cat <<-EOF
	Usage: load.sh [OPTION...] SERVER:/EXPORT LOAD...

	Mounts the export for each load, and prints a record for "bench report".
	It leaves bench.*, created/ and listed/ there.  Needs root, fio and jq, and
	for metadata the tests' program rpcloop, which "make -C tools/bench" builds.

	  -n NAME    the contender that the records name (default: ours)
	  -P PROTO   rdma (default) or tcp
	  -p PORT    the server's port (default: 20049, or 2049 for tcp)
	  -s MIB     the size of the data file (default: 1024)
	  -t MS      how long to measure each load (default: 10000)
	  -w MS      how long to warm up first (default: 2000)
	  -c FILE    has lines of NAME=NUMBER, whose growth for each I/O is recorded too

	A LOAD is stat, create, readdir, or PATTERN-SIZE-qDEPTH, perhaps with -buffered,
	-mapped or -huge (buffers in huge pages, which must be reserved).  -unspliced only
	names a server that does not splice.  Then may come -krb5, -krb5i or -krb5p,
	-vVERSION and -cCONNECTIONS: randread-4k-q32, write-1m-q4-v4.2-c16.  For each $NCONNECT
	connections after the first $NCONNECT, the server must listen on the next port.
	EOF
}

need_number() {
	[[ $OPTARG =~ ^[1-9][0-9]{0,8}$ ]] || die "-$option takes a positive number, not '$OPTARG'"
}

clean_up() {
	unmount_all
	rm -rf --one-file-system "$scratch"
}

contender=ours PROTO=rdma FIRST_PORT='' FILE_SIZE=$((1024 << 20)) measure_ms=10000 warm_ms=2000
counters=/dev/null
while getopts hc:n:P:p:s:t:w: option; do
	case $option in
	h) usage; exit ;;
	c) counters=$(realpath -e -- "$OPTARG") ;;
	n) contender=$OPTARG ;;
	P) PROTO=$OPTARG ;;
	p) need_number; FIRST_PORT=$OPTARG ;;
	s) need_number; FILE_SIZE=$((OPTARG << 20)) ;;
	t) need_number; measure_ms=$OPTARG ;;
	w) need_number; warm_ms=$OPTARG ;;
	*) usage >&2; exit 2 ;;
	esac
done
shift $((OPTIND - 1))
(($# > 1)) || { usage >&2; exit 2; }
SOURCE=$1
shift

[[ $SOURCE == [!-]*:/* ]] || die "'$SOURCE' is not SERVER:/EXPORT"
[[ $contender =~ ^[[:alnum:]_.+-]+$ ]] || die "-n takes letters, digits and _.+- only"
case $PROTO in
rdma) : "${FIRST_PORT:=20049}" ;;
tcp) : "${FIRST_PORT:=2049}" ;;
*) die "-P takes rdma or tcp, not '$PROTO'" ;;
esac
for load; do
	parse_load "$load"
	((BYTES <= FILE_SIZE)) || die "$load: the data file is smaller than one I/O"
done
PATH=$PATH:$(dirname "$(realpath "$0")")/../../build/tools/bench
hash fio jq || die "install fio and jq"
((EUID == 0)) || die "mounting needs root"

scratch=$(mktemp -d /tmp/nfsrdma-bench.XXXXXX)
MOUNTS=$scratch/mounts
trap clean_up EXIT
mkdir "$MOUNTS"
cd "$scratch"
ln -s "$counters" counters

for load; do
	parse_load "$load"
	# Each load has new connections, so that none inherits what another has grown.
	mount_for_load
	[[ $load != "$1" ]] || make_files "$MOUNTS/0"
	warm_connections
	figures=$(measure_load "$warm_ms" "$measure_ms")
	echo "speed contender=$contender load=$load $figures"
	unmount_all
done
