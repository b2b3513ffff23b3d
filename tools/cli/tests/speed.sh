# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2317
#
# Part of run.sh: the histograms, the paths' speeds and the ports' counters.

# timed_client RPCS: each RPC has taken 1 ms, of which 600 us in nfsd, and one in 50 ten times that.
timed_client() {
	local slow=$(($1 / 50)) id

	echo "conn id=1 role=client state=established xprt=3 server=192.0.2.1:20049 calls=$((2 * $1))"
	for id in 3 4; do
		echo "xprt id=$id xprt=$id server=192.0.2.1:20049 state=up slot_wait_us=250000" \
			"read_total=$((1000 * $1)),0,0,0,0,0,0,$(($1 - slow)),0,0,0,$slow" \
			"read_wire=$((400 * $1)),0,0,0,0,0,$1 read_nfsd=$((600 * $1)),0,0,0,0,0,0,$1"
	done
}

test_top_shows_the_parts_of_its_interval() {
	timed_client 100 >before
	timed_client 300 >after
	has "$(top_between before after | tr -s ' ')" "SQFULL/s WIRE NFSD P99" " 400 us 600 us 12.3 ms"
	same "$(top_between before after --json | jq -c '.rates[] | [.mean_nfsd_us, .mean_client_us, .p99_us]')" \
		"[600,0,12288]"
}

test_histograms_add_up_for_prometheus() {
	local labels='op="read",part="total"' owner='server="192.0.2.1",xprt="3"' value

	timed_client 100 >reading
	has "$(nfsrdma metrics --brief --file reading)" "# TYPE nfsrdma_rpc_seconds histogram" \
		"nfsrdma_rpc_seconds_bucket{$labels,le=\"0.000256\",$owner} 0" \
		"nfsrdma_rpc_seconds_bucket{$labels,le=\"0.001024\",$owner} 196" \
		"nfsrdma_rpc_seconds_bucket{$labels,le=\"0.016384\",$owner} 200" \
		"nfsrdma_rpc_seconds_bucket{$labels,le=\"+Inf\",$owner} 200" \
		"nfsrdma_rpc_seconds_sum{$labels,$owner} 0.200000" "nfsrdma_rpc_seconds_count{$labels,$owner} 200" \
		"nfsrdma_rpc_wait_seconds_total{resource=\"slot\",$owner} 0.500000"
	same "$(nfsrdma status --json --file reading | jq -c '.transports[0].read_wire')" "[40000,0,0,0,0,0,100]"
	for value in "" "1," ,1 1,,2 1,x 1.5; do
		echo "xprt id=1 read_total=$value" >reading
		exits 3 "read_total is '$value', not whole numbers with commas" metrics --file reading
	done
}

test_a_server_of_2000_clients_has_few_series() {
	local all=1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1 series

	{
		echo "nfsd id=1 threads=8" {read,write,other}_{total,thread,nfsd}=$all
		printf 'thread id=1 client=192.0.2.%s running_ms=5\n' "7 proto=tcp" "8 proto=rdma" "7 proto=tcp"
		echo "rail id=2 local=192.0.2.1 device=rxe0 connections=2000 sent_bytes=77"
		seq 2000 | awk '{ print "client id=" $1 + 9 " client=2001:db8::" $1 " paths_down=" ($1 < 4) }'
	} >reading
	series=$(nfsrdma metrics --brief --file reading | grep -v '^#')
	(($(wc -l <<<"$series") <= 9 * 2000 + 7 + 130)) || fail "there are $(wc -l <<<"$series") series"
	same "$(grep -c '^nfsrdma_client_paths_down{' <<<"$series")" 3
	same "$(cut -d ' ' -f 1 <<<"$series" | sort | uniq -d)" ""
	has "$series" "nfsrdma_clients_with_path_down 3" "nfsrdma_nfsd_busy_threads 3" \
		'nfsrdma_rail_sent_bytes_total{device="rxe0",local="192.0.2.1"} 77' \
		'nfsrdma_nfsd_call_seconds_count{op="other",part="thread"} 21'
	has "$(nfsrdma top -c 1 -i 0.001 --file reading)" \
		"3 of 8 threads busy: 192.0.2.7 has 2 over tcp, 192.0.2.8 has 1 over rdma"
}

# path_records "ROUND_TRIP DATA_RATE PROBE_RATE [STATE]"...
path_records() {
	local path id=0 trip data probe state

	for path; do
		read -r trip data probe state <<<"$path"
		echo "path id=$((++id)) server=192.0.2.1 peer=192.0.2.$id state=${state:-up}" \
			"round_trip_us=$trip data_rate=$data probe_rate=$probe"
	done
}

# slow_of PATH...: whether each of those paths is slow.
slow_of() {
	path_records "$@" >reading
	nfsrdma path --json --file reading | jq -r '[.servers[].paths[].slow | tostring] | join(" ")'
}

test_only_a_path_that_is_far_worse_is_slow() {
	same "$(slow_of "5 12000 500" "5 600 400")" "false true"
	same "$(slow_of "5 12000 500" "5 3000 400")" "false false"
	# A probe understates a fast path.
	same "$(slow_of "5 12000 500" "5 0 400")" "false false"
	same "$(slow_of "5 12000 500" "5 0 25")" "false true"
	same "$(slow_of "5 12000 500" "100000 0 400")" "false true"
	# A full path has its own queue in its round trip.
	same "$(slow_of "100000 12000 500" "5 0 400")" "false false"
	same "$(slow_of "5 12000 500" "0 0 0")" "false false"
	same "$(slow_of "5 0 500 down" "5 0 25")" "false false"
}

test_a_path_must_be_slow_in_most_readings() {
	path_records "5 12000 500" "5 11000 500" >even
	path_records "5 600 500" "5 12000 500" >first
	path_records "5 12000 500" "5 600 500" >second
	same "$(judge_paths even even second)" ""
	same "$(judge_paths first first second second)" ""
	same "$(judge_paths second even second)" 2
	same "$(judge_paths first second first)" 1
}

# fake_port SYSFS DEVICE FILE=COUNT...
fake_port() {
	local port=$1/class/infiniband/$2/ports/1 counter

	mkdir -p "$port"/{,hw_}counters
	echo "4: ACTIVE" >"$port/state"
	for counter in "${@:3}"; do echo "${counter#*=}" >"$port/${counter%=*}"; done
}

test_each_drivers_counters_are_read() {
	local n

	for n in 1 3; do
		fake_port $n mlx5_0 counters/port_{rcv,xmit}_packets=${n}00 hw_counters/packet_seq_err=${n}0 \
			hw_counters/{out_of_sequence,out_of_buffer}=$n
		fake_port $n bnxt_re0 hw_counters/{r,t}x_pkts=${n}00 hw_counters/to_retransmits=$n
		fake_port $n irdma0 hw_counters/ip{4,6}{In,Out}Pkts=${n}00 hw_counters/tcpRetransSegs=$n
		fake_port $n siw0
	done
	same "$(judge_ports 1 3)" "bnxt_re0/1 ACTIVE 2 of 400 to_retransmits alone
irdma0/1 ACTIVE 2 of 800 tcpRetransSegs
mlx5_0/1 ACTIVE 22 of 400 packet_seq_err
siw0/1 ACTIVE 0 of 0 -"
}

test_a_traffic_class_is_lossless_by_its_priority() {
	same "$(judge_ports 8 26 3 106)" "has priority 3, which is lossless"
	same "$(judge_ports 8 26 3 0)" "has priority 0, which is not lossless"
	has "$(judge_ports 0 26 3 106)" "no priority has flow control"
	has "$(judge_ports 8 64 3 106)" "VLAN tag"
}
