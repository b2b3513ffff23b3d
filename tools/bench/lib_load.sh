# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# What the name of a load means, and how to mount for it and measure it.  The caller
# sets SOURCE, PROTO, FIRST_PORT, FILE_SIZE and MOUNTS, an empty folder.

# The most that one mount can have.
NCONNECT=16
DATA_FILE=bench.data
STAT_FILES=16

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# parse_load NAME: sets PATTERN, BYTES, DEPTH, BUFFERS, VERSION and CONNECTIONS.
parse_load() {
	local number='([1-9][0-9]{0,3})'
	local io="(read|write|randread|randwrite)-$number([km])-q$number(-huge|-buffered)?"
	local -A unit=([k]=1024 [m]=1048576)

	[[ $1 =~ ^(stat|$io)(-v(3|4\.[012]))?(-c$number)?$ ]] ||
		die "'$1' is no load; some are randread-4k-q32, write-1m-q4-v4.2-c16 and stat"
	PATTERN=${BASH_REMATCH[2]:-stat}
	BYTES=$((${BASH_REMATCH[3]:-0} * ${unit[${BASH_REMATCH[4]:-k}]}))
	DEPTH=${BASH_REMATCH[5]:-1}
	BUFFERS=${BASH_REMATCH[6]#-}
	VERSION=${BASH_REMATCH[8]:-3}
	CONNECTIONS=${BASH_REMATCH[10]:-1}
	[[ $BUFFERS != buffered || $DEPTH == 1 ]] || die "$1: buffered I/O has a depth of 1"
	((CONNECTIONS <= NCONNECT)) || [[ $VERSION == 3 && $((CONNECTIONS % NCONNECT)) == 0 ]] ||
		die "$1: over $NCONNECT connections take NFS 3 and a multiple of $NCONNECT"
}

# Mounts of one address and port share their connections, so each has its own port.
mount_for_load() {
	local options=proto=$PROTO,vers=$VERSION,nosharecache i

	options+=,nconnect=$((CONNECTIONS < NCONNECT ? CONNECTIONS : NCONNECT))
	[[ $VERSION != 3 ]] || options+=,nolock
	[[ $PATTERN != stat ]] || options+=,actimeo=0
	for ((i = ${ALREADY_MOUNTED:-0} / NCONNECT; i * NCONNECT < CONNECTIONS; i++)); do
		[[ -d $MOUNTS/$i ]] || mkdir "$MOUNTS/$i"
		mount -t nfs -o "$options,retry=0,port=$((FIRST_PORT + i))" "$SOURCE" "$MOUNTS/$i"
	done
}

unmount_all() {
	local dir mounted=()

	for dir in "$MOUNTS"/*; do
		[[ $(</proc/self/mounts) != *" $dir nfs"* ]] || mounted+=("$dir")
	done
	((${#mounted[@]} == 0)) || umount "${mounted[@]}"
}

# make_files DIR: whatever is missing.  The data has no holes, which read faster.
make_files() {
	local i

	[[ -e $1/$DATA_FILE && $(stat -c %s "$1/$DATA_FILE") == "$FILE_SIZE" ]] ||
		dd if=/dev/zero of="$1/$DATA_FILE" bs=1M count="$FILE_SIZE" iflag=count_bytes \
			conv=fsync status=none
	for ((i = 0; i < STAT_FILES; i++)); do
		[[ -e $1/bench.$i ]] || printf '%4096s' '' >"$1/bench.$i"
	done
}

# Sets FIO to the options of the load that parse_load saw.
set_fio_options() {
	local files=0/$DATA_FILE i

	FIO=(--thread --time_based --invalidate=0 --disk_util=0 --eta=never)
	if [[ $PATTERN == stat ]]; then
		FIO+=(--ioengine=filestat "--directory=$MOUNTS/0" "--filename_format=bench.\$filenum"
		      "--nrfiles=$STAT_FILES" --filesize=4k --openfiles=1)
		return
	fi
	for ((i = 1; i * NCONNECT < CONNECTIONS; i++)); do
		files+=:$i/$DATA_FILE
	done
	FIO+=(--ioengine=libaio --direct=1 --norandommap "--rw=$PATTERN" "--bs=$BYTES"
	      "--iodepth=$DEPTH" "--directory=$MOUNTS" "--filename=$files")
	case $BUFFERS in
	huge)
		FIO+=(--iomem=mmaphuge --hugepage-size=2m)
		;;
	buffered)
		# Each pass over the file goes to the server.
		FIO+=(--ioengine=psync --direct=0 "--fsync=$((FILE_SIZE / BYTES))")
		[[ $PATTERN != *read ]] || FIO+=(--invalidate=1)
		;;
	esac
}

# exercise LOAD IOS: that many I/Os on the present mounts, unmeasured.
exercise() (
	parse_load "$1"
	set_fio_options
	fio "${FIO[@]}" --time_based=0 "--io_size=$(($2 * BYTES))" --name=job >/dev/null
)

# All but a mount's first connection are made on first use, which takes long.
open_connections() {
	((CONNECTIONS == 1)) || exercise "randread-4k-q1-c$CONNECTIONS" $((4 * CONNECTIONS))
}

# A timed warm-up gives each of many connections too few RPCs to grow its buffers.
warm_connections() {
	open_connections
	((CONNECTIONS == 1)) || exercise "randread-4k-q32-c$CONNECTIONS" $((34 * CONNECTIONS))
}

# Fails unless the mounts are what the load's name says, and every connection was used.
check_mounts() {
	awk -v mounts="$MOUNTS/" -v proto="$PROTO" -v wanted="$CONNECTIONS" -v bytes="$BYTES" '
		$1 == "device" { ours = index($5, mounts) == 1 }
		ours && $1 == "opts:" && match($2, /[rw]size=[0-9]+/) {
			size = substr($2, RSTART + 6, RLENGTH - 6) + 0
		}
		ours && $1 == "xprt:" && $2 == proto && $8 > 1 { used++ }
		END {
			if (used != wanted)
				fault = used + 0 " connections carried the load, not " wanted
			else if (size < bytes && size < 1048576)
				fault = "the server allows " size " bytes an RPC; raise its max_block_size"
			if (fault)
				print fault >"/dev/stderr"
			exit fault != ""
		}' /proc/self/mountstats
}

# run_fio WARM_MS MS: the hooks leave the counters from either side of the measured job.
run_fio() {
	set_fio_options
	fio --output-format=json --output=fio.json --lat_percentiles=1 --percentile_list=50:99 \
		"${FIO[@]}" --name=warm "--runtime=${1}ms" \
		--name=job --stonewall "--runtime=${2}ms" \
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

# measure_load WARM_MS MS: prints the figures of the load that is mounted.  The working folder
# is for scratch, and has a file named counters.
measure_load() {
	local figures

	run_fio "$@"
	check_mounts
	figures="$(summarise) busy=$(busy_processors)"
	[[ $figures =~ ^ios=([0-9]+) ]]
	echo "bytes=$BYTES $figures$(growth "${BASH_REMATCH[1]}")"
}
