# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# What the name of a load means, and how to mount for it and measure it.  The caller
# sets SOURCE, PROTO, FIRST_PORT, FILE_SIZE and MOUNTS, an empty folder.

# The most that one mount can have.
NCONNECT=16
DATA_FILE=bench.data
LISTED_FILES=3000

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# parse_load NAME: sets PATTERN, BYTES, DEPTH, BUFFERS, SECURITY, VERSION and CONNECTIONS.
parse_load() {
	local number='([1-9][0-9]{0,3})'
	local io="(read|write|randread|randwrite)-$number([bkm])-q$number"
	local buffers='(-huge|-buffered|-mapped|-unspliced)?'
	local -A unit=([b]=1 [k]=1024 [m]=1048576)

	[[ $1 =~ ^(stat|create|readdir|$io$buffers)(-krb5[ip]?)?(-v(3|4\.[012]))?(-c$number)?$ ]] ||
		die "'$1' is no load; some are randread-4k-q32, write-1m-q4-v4.2-c16 and stat"
	PATTERN=${BASH_REMATCH[2]:-${BASH_REMATCH[1]}}
	BYTES=$((${BASH_REMATCH[3]:-0} * ${unit[${BASH_REMATCH[4]:-k}]}))
	DEPTH=${BASH_REMATCH[5]:-1}
	BUFFERS=${BASH_REMATCH[6]#-}
	SECURITY=${BASH_REMATCH[7]:--sys}
	SECURITY=${SECURITY#-}
	VERSION=${BASH_REMATCH[9]:-3}
	CONNECTIONS=${BASH_REMATCH[11]:-1}
	[[ ! $BUFFERS =~ buffered|mapped || $DEPTH == 1 ]] || die "$1: such I/O has a depth of 1"
	((CONNECTIONS <= NCONNECT)) || [[ $VERSION == 3 && $((CONNECTIONS % NCONNECT)) == 0 ]] ||
		die "$1: over $NCONNECT connections take NFS 3 and a multiple of $NCONNECT"
}

# Mounts of one address and port share their connections, so each has its own port.
mount_for_load() {
	local options=proto=$PROTO,vers=$VERSION,sec=$SECURITY,nosharecache i

	options+=,nconnect=$((CONNECTIONS < NCONNECT ? CONNECTIONS : NCONNECT))
	[[ $VERSION != 3 ]] || options+=,nolock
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
	[[ -e $1/$DATA_FILE && $(stat -c %s "$1/$DATA_FILE") == "$FILE_SIZE" ]] ||
		dd if=/dev/zero of="$1/$DATA_FILE" bs=1M count="$FILE_SIZE" iflag=count_bytes \
			conv=fsync status=none
	touch "$1/bench.0"
	mkdir -p "$1/created"
	if [[ ! -d $1/listed ]]; then
		mkdir "$1/listed"
		seq -f "$1/listed/entry-%06g" "$LISTED_FILES" | xargs touch
	fi
}

# Sets FIO to the options of the load that parse_load saw.
set_fio_options() {
	local files=0/$DATA_FILE i

	FIO=(--thread --time_based --invalidate=0 --disk_util=0 --eta=never)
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
	mapped)
		FIO+=(--ioengine=mmap --direct=0 --invalidate=1 "--fsync=$((FILE_SIZE / BYTES))")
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

# run_rpcloop WARM_MS MS: as run_fio, for a load that moves no data.  It prints its figures.
run_rpcloop() {
	rpcloop "$PATTERN" "$MOUNTS/0" "$1" >/dev/null
	cat /proc/stat counters >job.prerun.txt
	rpcloop "$PATTERN" "$MOUNTS/0" "$2"
	cat /proc/stat counters >job.postrun.txt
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

# fio puts its notes in front of the JSON.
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

	if ((BYTES)); then
		run_fio "$@"
		figures=$(summarise)
	else
		figures=$(run_rpcloop "$@")
	fi
	check_mounts
	figures+=" busy=$(busy_processors)"
	[[ $figures =~ ^ios=([0-9]+) ]]
	echo "bytes=$BYTES $figures$(growth "${BASH_REMATCH[1]}")"
}
