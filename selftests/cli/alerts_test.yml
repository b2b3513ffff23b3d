# SPDX-License-Identifier: GPL-2.0
#
# For "promtool test rules".  Each alert fires in its outage, and not in a blip or before its time.
rule_files: [nfsrdma-alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'nfsrdma_mount_up{instance="c",mountpoint="/a",server="s"}', values: 1 0 1 0 0 0 1}
      - {series: 'nfsrdma_mount_degraded{instance="c",mountpoint="/a",server="s"}', values: 0 1x8}
      - {series: 'nfsrdma_mount_reconnects_total{instance="c",mountpoint="/a",server="s",xprt="1"}',
         values: 0x20 2+2x10}
      - {series: 'nfsrdma_mount_info{instance="c",mountpoint="/a",server="s",proto="rdma"}',
         values: 1 1 stale}
      - {series: 'nfsrdma_mount_info{instance="c",mountpoint="/a",server="s",proto="tcp"}',
         values: _ _ 1x10}
      - {series: 'nfsrdma_mount_info{instance="c",mountpoint="/b",server="s",proto="tcp"}',
         values: 1x12}
      - {series: 'nfsrdma_client_oldest_running_seconds{instance="s",client="c"}',
         values: 0 40 0 40+60x3}
      - {series: 'nfsrdma_client_oldest_queued_seconds{instance="s",client="d"}',
         values: 0x3 40+60x3}
      - {series: 'nfsrdma_client_oldest_queued_seconds{instance="t",client="d"}',
         values: 0x3 40+60x3}
      - {series: 'nfsrdma_listeners{instance="s"}', values: 2 2 0x5}
      - {series: 'nfsrdma_listeners{instance="c"}', values: 0x7}
      - {series: 'nfsrdma_listener_expected{instance="s"}', values: 1x7}
      - {series: 'nfsrdma_listener_expected{instance="c"}', values: 0x7}
      - {series: 'node_textfile_mtime_seconds{instance="c",file="/x/nfsrdma.prom"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: NfsrdmaMountDown}
      - eval_time: 4m
        alertname: NfsrdmaMountDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: c, mountpoint: /a, server: s}
            exp_annotations: {summary: /a from s is down, description: Run 'nfsrdma doctor' on c.}
      - {eval_time: 6m, alertname: NfsrdmaMountDown}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 2m
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="NfsrdmaMountDegraded",instance="c"}', value: 1}
          - {labels: '{alertname="NfsrdmaMountFellBack",instance="c"}', value: 1}
          - {labels: '{alertname="NfsrdmaNfsdStuck",instance="s"}', value: 1}
          - {labels: '{alertname="NfsrdmaNfsdStuck",instance="t"}', value: 1}
          - {labels: '{alertname="NfsrdmaListenerLost",instance="s"}', value: 1}
          - {labels: '{alertname="NfsrdmaMetricsStale",instance="c"}', value: 1}
      - expr: count(ALERTS{alertname="NfsrdmaMountFlapping"})
        eval_time: 24m
      - expr: count(ALERTS{alertname="NfsrdmaMountFlapping"})
        eval_time: 28m
        exp_samples: [{labels: '{}', value: 1}]

  # The paths' alerts, and an nfsd that is busy but not stuck.
  - interval: 1m
    input_series:
      - {series: 'nfsrdma_path_failures_total{instance="flaps",peer="p"}', values: 0+1x5 5x15}
      - {series: 'nfsrdma_path_failures_total{instance="failed",peer="p"}', values: 0 1x19}
      - {series: 'nfsrdma_path_slow{instance="slow",peer="p"}', values: 1x20}
      - {series: 'nfsrdma_path_slow{instance="was-slow",peer="p"}', values: 1x9 0 1x9}
      - {series: 'nfsrdma_server_working_paths{instance="few",server="s"}', values: 1x20}
      - {series: 'nfsrdma_server_working_paths{instance="few",server="t"}', values: 2x20}
      - {series: 'nfsrdma_server_working_paths{instance="any",server="s"}', values: 1x20}
      - {series: 'nfsrdma_expected_paths{instance="few"}', values: 2x20}
      - {series: 'nfsrdma_client_oldest_queued_seconds{instance="busy",client="c"}', values: 0 0 40x18}
      - {series: 'nfsrdma_nfsd_call_seconds_sum{instance="busy",op="write",part="thread"}',
         values: 0+4000x20}
      - {series: 'nfsrdma_nfsd_call_seconds_count{instance="busy",op="write",part="thread"}',
         values: 0+100x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NfsrdmaPathFlapping",instance="flaps"}', value: 1}
          - {labels: '{alertname="NfsrdmaPathSlow",instance="slow"}', value: 1}
          - {labels: '{alertname="NfsrdmaTooFewPaths",instance="few"}', value: 1}
          - {labels: '{alertname="NfsrdmaNfsdBusy",instance="busy"}', value: 1}
