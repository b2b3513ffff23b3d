#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a fleet's monitoring sees.  Prometheus scrapes node_exporter on both hosts, as the manual sets
# it up, and then answers each query of the dashboard and runs the alert rules.

# shellcheck source=selftests/lib/slow.sh
source "$(dirname "$0")/lib/slow.sh"
# shellcheck source=selftests/lib/helper.sh
source "$HERE/lib/helper.sh"

need_rails 2
{ client_is_ours && server_is_ours; } || skip "needs our modules on both ends"

EXPORTER_PORT=19100
PROMETHEUS_PORT=19090
TEXTFILES=/run/nfsrdma-textfiles
SHARED_VARIABLES+=(EXPORTER_PORT TEXTFILES)

# host_export_metrics ADDRESS: runs what the timer's service runs, but every second.
host_export_metrics() {
	local command

	command=$(sed -n 's/^ExecStart=//p' "$HERE/nfsrdma-metrics.service")
	mkdir -p "$TEXTFILES"
	host_start_job timer env TEXTFILE_DIR="$TEXTFILES" OPTIONS=--expect-paths=2 \
		sh -c "while $command; do sleep 1; done"
	host_start_job exporter prometheus-node-exporter --web.listen-address="$1:$EXPORTER_PORT" \
		--collector.disable-defaults --collector.textfile --collector.textfile.directory="$TEXTFILES" \
		--web.disable-exporter-metrics
}

host_stop_metrics() {
	kill_job exporter
	kill_job timer
	rm -rf "$TEXTFILES"
}

# The rules are the packaged ones, but fire at once.
start_prometheus() {
	sed '/^ *for:/d' "$HERE/nfsrdma-alerts.yml" >"$TMP/alerts.yml"
	cat >"$TMP/prometheus.yml" <<-END
		global: {scrape_interval: 2s, evaluation_interval: 2s}
		rule_files: [alerts.yml]
		scrape_configs:
		- job_name: node
		  static_configs:
		  - targets: ["$NFSRDMA_CLIENT:$EXPORTER_PORT", "$NFSRDMA_SERVER:$EXPORTER_PORT"]
	END
	start_job prometheus prometheus --config.file="$TMP/prometheus.yml" \
		--storage.tsdb.path="$TMP/data" --web.listen-address="127.0.0.1:$PROMETHEUS_PORT"
}

# ask QUERY: prints Prometheus's answer.
ask() {
	{ exec 3<>"/dev/tcp/127.0.0.1/$PROMETHEUS_PORT"; } 2>/dev/null || return
	printf 'GET /api/v1/query?query=%s HTTP/1.0\r\n\r\n' "$(jq -rn --arg query "$1" '$query | @uri')" >&3
	sed '1,/^\r$/d' <&3
}

# has_data QUERY: a series of the answer has a value that is a number.
has_data() {
	[[ $(ask "$1") =~ \"value\":\[[0-9.]+,\"[0-9] ]]
}

# fires ALERT ADDRESS
fires() {
	has_data "ALERTS{alertname=\"Nfsrdma$1\", alertstate=\"firing\", instance=\"$2:$EXPORTER_PORT\"}"
}

is_quiet() {
	has_data "absent(ALERTS${1:+{alertname=\"Nfsrdma$1\"\}})"
}

a_sound_fleet_has_no_alert() {
	wait_until 240 has_data 'count(rate(nfsrdma_rail_calls_total[1m]) > 0) == 2'
	patiently has_data 'rate(nfsrdma_rpc_seconds_count{op="write", part="nfsd"}[1m]) > 0'
	patiently is_quiet
}

a_lost_path_shows_on_both_ends() {
	break_rail 1 client:port
	patiently fires TooFewPaths "$NFSRDMA_CLIENT"
	patiently has_data "nfsrdma_client_paths_down{client=\"$NFSRDMA_CLIENT\"} == 1"
	mend_rail 1 client:port
	patiently is_quiet TooFewPaths
	patiently has_data 'nfsrdma_clients_with_path_down == 0'
	has_data 'sum(resets(nfsrdma_rail_sent_bytes_total[10m])) == 0'
}

# Each panel has something to show, as a path is down and a mount has fallen back.
every_query_has_data() {
	local queries query

	start_folders "$MNT" 1
	patiently has_data 'rate(nfsrdma_rpc_seconds_count{op="other", part="total"}[1m]) > 0'
	helper_mount vers=4.1,port=20050 "$DISK_MNT"
	break_rail 1 client:port
	patiently fires MountFellBack "$NFSRDMA_CLIENT"
	patiently has_data 'nfsrdma_client_paths_down'
	# These stand for Grafana's variables.
	mapfile -t queries < <(jq -r '(.panels[].targets[]?.expr, .templating.list[].definition // empty) |
		sub("^label_values\\((?<series>.*), [a-z]+\\)$"; .series) |
		gsub("\\$__rate_interval"; "1m") | gsub("\\$(instance|server)"; ".*")' "$HERE/nfsrdma-dashboard.json")
	assert_number "the count of queries" "${#queries[@]}" -ge 20
	for query in "${queries[@]}"; do
		has_data "$query" || fail "'$query' gives $(ask "$query")"
	done
	unmount_nfs "$DISK_MNT"
	patiently is_quiet MountFellBack
}

# The alert must not depend on Prometheus having seen the listener.
a_lost_listener_shows() {
	kill_job load
	unmount_nfs
	stop_nfsd
	on_server host_start_nfsd_without_rdma
	patiently fires ListenerLost "$NFSRDMA_SERVER"
	has_data "nfsrdma_listener_expected{instance=\"$NFSRDMA_CLIENT:$EXPORTER_PORT\"} == 0"
	on_server write_to /proc/fs/nfsd/portlist "rdma $PORT"
	patiently is_quiet ListenerLost
}

serve tmpfs
on_server dd if=/dev/zero of="$EXPORT/file" bs=1M count=16 status=none
defer on_both host_stop_metrics
host_export_metrics "$NFSRDMA_CLIENT"
on_server host_export_metrics "$NFSRDMA_SERVER"
start_prometheus
mount_afresh vers=4.2
start_load load "$MNT" --rw=randrw --bs=64k --iodepth=8 --thinktime=500ms --thinktime_blocks=8
add_case "a sound fleet has no alert" a_sound_fleet_has_no_alert
add_case "a lost path shows on both ends, until it is back" a_lost_path_shows_on_both_ends
add_case "each query of the dashboard has data" every_query_has_data
add_case "a lost listener shows, until it is back" a_lost_listener_shows
run_cases
