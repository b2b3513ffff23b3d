# SPDX-License-Identifier: GPL-2.0
#
# Prometheus alert rules for "nfsrdma metrics".  Name this file under rule_files.
# An empty mountpoint stands for the mounts that the host does not see, such as a container's.
groups:
  - name: nfsrdma
    rules:
      - alert: NfsrdmaMountDown
        expr: nfsrdma_mount_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.mountpoint }} from {{ $labels.server }} is down"
          description: "Run 'nfsrdma doctor' on {{ $labels.instance }}."

      - alert: NfsrdmaMountDegraded
        expr: nfsrdma_mount_degraded == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.mountpoint }} from {{ $labels.server }} is degraded"
          description: "Run 'nfsrdma status' on {{ $labels.instance }}."

      - alert: NfsrdmaMountFlapping
        expr: max without (xprt) (increase(nfsrdma_mount_reconnects_total[15m])) > 10
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.mountpoint }} from {{ $labels.server }} keeps losing its connection"
          description: "Run 'nfsrdma status' on {{ $labels.instance }}."

      # A host without an RDMA port is meant to use TCP, unless it had this folder over RDMA today.
      - alert: NfsrdmaMountFellBack
        expr: >
          nfsrdma_mount_info{proto!~"rdma6?"} and on (instance, mountpoint) (
            nfsrdma_mount_fell_back == 1 and on (instance) nfsrdma_port_up or
            max_over_time(nfsrdma_mount_info{proto=~"rdma6?"}[1d]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.mountpoint }} from {{ $labels.server }} does not use RDMA"
          description: "Run 'nfsrdma doctor' on {{ $labels.instance }}."

      - alert: NfsrdmaPathFlapping
        expr: increase(nfsrdma_path_failures_total[30m]) > 3
        labels:
          severity: warning
        annotations:
          summary: "The path to {{ $labels.peer }} from {{ $labels.local }} keeps failing"
          description: "Run 'nfsrdma path' on {{ $labels.instance }}."

      - alert: NfsrdmaPathSlow
        expr: nfsrdma_path_slow == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The path to {{ $labels.peer }} from {{ $labels.local }} is far slower than another"
          description: "Run 'nfsrdma doctor' on {{ $labels.instance }}."

      # This needs 'nfsrdma metrics --expect-paths'.
      - alert: NfsrdmaTooFewPaths
        expr: nfsrdma_server_working_paths < ignoring (server) group_left nfsrdma_expected_paths
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.server }} has only {{ $value }} working paths"
          description: "Run 'nfsrdma path' on {{ $labels.instance }}."

      - alert: NfsrdmaNfsdBusy
        expr: >
          sum without (op) (rate(nfsrdma_nfsd_call_seconds_sum{part="thread"}[5m])) /
          sum without (op) (rate(nfsrdma_nfsd_call_seconds_count{part="thread"}[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Calls wait long for an nfsd thread"
          description: "Run 'nfsrdma doctor' on {{ $labels.instance }}."

      # A long queue alone only means that nfsd is busy, as long as it answers Calls.
      - alert: NfsrdmaNfsdStuck
        expr: >
          max without (client) (nfsrdma_client_oldest_running_seconds) > 30 or
          max without (client) (nfsrdma_client_oldest_queued_seconds) > 30
          unless on (instance) increase(nfsrdma_nfsd_call_seconds_count[2m]) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "nfsd leaves Calls unanswered"
          description: "Run 'nfsrdma doctor' on {{ $labels.instance }}, and check its storage."

      - alert: NfsrdmaListenerLost
        expr: nfsrdma_listeners == 0 and nfsrdma_listener_expected == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "nfsd no longer listens for RDMA"
          description: "Run 'nfsrdma doctor' on {{ $labels.instance }}."

      - alert: NfsrdmaMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*nfsrdma.prom"} > 300
        labels:
          severity: warning
        annotations:
          summary: "nfsrdma's metrics are out of date"
          description: "Run 'systemctl status nfsrdma-metrics' on {{ $labels.instance }}."
