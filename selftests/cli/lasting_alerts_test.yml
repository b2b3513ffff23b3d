# SPDX-License-Identifier: GPL-2.0
#
# For "promtool test rules".  These alerts last for as long as their faults, and need no history.
rule_files: [nfsrdma-alerts.yml]
evaluation_interval: 1h
tests:
  - interval: 1h
    input_series:
      - {series: 'nfsrdma_listeners{instance="s"}', values: 0x30}
      - {series: 'nfsrdma_listener_expected{instance="s"}', values: 1x30}
      - {series: 'nfsrdma_mount_info{instance="c",mountpoint="/a",proto="tcp"}', values: 1x30}
      - {series: 'nfsrdma_mount_fell_back{instance="c",mountpoint="/a"}', values: 1x30}
      - {series: 'nfsrdma_port_up{instance="c",device="d"}', values: 0x30}
      - {series: 'nfsrdma_mount_info{instance="no-port",mountpoint="/a",proto="tcp"}', values: 1x30}
      - {series: 'nfsrdma_mount_fell_back{instance="no-port",mountpoint="/a"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30h
        exp_samples:
          - {labels: '{alertname="NfsrdmaListenerLost",instance="s"}', value: 1}
          - {labels: '{alertname="NfsrdmaMountFellBack",instance="c"}', value: 1}
