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
	It leaves files named bench.* there.  Needs root, fio and jq.

	  -n NAME    the contender that the records name (default: ours)
	  -P PROTO   rdma (default) or tcp
	  -p PORT    the server's port (default: 20049, or 2049 for tcp)
	  -s MIB     the size of the data file (default: 1024)
	  -t MS      how long to measure each load (default: 10000)
	  -w MS      how long to warm up first (default: 2000)
	  -c FILE    has lines of NAME=NUMBER, whose growth for each I/O is recorded too

	A LOAD is PATTERN-SIZE-qDEPTH, perhaps with -huge (buffers in huge pages, which
	must be reserved) or -buffered; or "stat".  Then may come -vVERSION and
	-cCONNECTIONS: randread-4k-q32, write-1m-q4-v4.2-c16.  For each $NCONNECT
	connections after the first $NCONNECT, the server must listen on the next port.
	EOF
}

need_number() {
	[[ $OPTARG =~ ^[1-9][0-9]{0,8}$ ]] || die "-$option takes a positive number, not '$OPTARG'"
}

# The hooks leave the processors' times from either side of the measured job.
run_fio() {
	set_fio_options
	fio --output-format=json --output=fio.json --lat_percentiles=1 --percentile_list=50:99 \
		"${FIO[@]}" --name=warm "--runtime=${warm_ms}ms" \
		--name=job --stonewall "--runtime=${measure_ms}ms" \
		--exec_prerun='cat /proc/stat counters' --exec_postrun='cat /proc/stat counters' >&2
}

# Prints the share of the time that the processors were busy, times their number.
busy_processors() {
	awk '$1 == "cpu" {
		sign = FNR == NR ? -1 : 1
		busy += sign * ($2 + $3 + $4 + $7 + $8)
		idle += sign * ($5 + $6)
	}
	FNR == NR && /^cpu[0-9]/ { processors++ }
	END { printf "%.3f\n", processors * busy / (busy + idle) }' job.prerun.txt job.postrun.txt
}

# growth IOS: of the counters and of the task switches, for each I/O.
growth() {
	awk -F '[ =]' -v ios="$1" '
		$1 == "ctxt" { $1 = "switches" }
		NF == 2 && $1 !~ /^(btime|processes|procs_)/ { grown[$1] += FNR == NR ? -$2 : $2 }
		END { for (name in grown) printf " %s=%.3f", name, grown[name] / ios }' \
		job.prerun.txt job.postrun.txt
}

# fio puts its notes in front of the JSON, and gives a stat's time as "clat".
summarise() {
	sed -n '/^{/,$p' fio.json | jq -r '.jobs[1] | if .error != 0 then error("fio failed") else . end
		| if .write.total_ios > 0 then .write else .read end
		| (.lat_ns.percentile // .clat_ns.percentile) as $ns
		| "ios=\(.total_ios) iops=\(.iops) p50_ns=\($ns["50.000000"]) p99_ns=\($ns["99.000000"])"'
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
	run_fio
	check_mounts
	figures="$(summarise) busy=$(busy_processors)"
	[[ $figures =~ ^ios=([0-9]+) ]]
	echo "speed contender=$contender load=$load bytes=$BYTES $figures$(growth "${BASH_REMATCH[1]}")"
	unmount_all
done
