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
        expr: increase(nfsrdma_mount_reconnects_total[15m]) > 10
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.mountpoint }} from {{ $labels.server }} keeps losing its connection"
          description: "Run 'nfsrdma status' on {{ $labels.instance }}."

      # Only on a host that has had this folder over RDMA.
      - alert: NfsrdmaMountFellBack
        expr: >
          nfsrdma_mount_info{proto!~"rdma6?"} and ignoring (proto)
          max_over_time(nfsrdma_mount_info{proto=~"rdma6?"}[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.mountpoint }} from {{ $labels.server }} no longer uses RDMA"
          description: "Run 'nfsrdma doctor' on {{ $labels.instance }}."

      - alert: NfsrdmaNfsdStuck
        expr: >
          max without (client) (nfsrdma_client_oldest_running_seconds) > 30 or
          max without (client) (nfsrdma_client_oldest_queued_seconds) > 30
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "nfsd leaves Calls unanswered"
          description: "Run 'nfsrdma doctor' on {{ $labels.instance }}, and check its storage."

      - alert: NfsrdmaListenerLost
        expr: nfsrdma_listeners == 0 and max_over_time(nfsrdma_listeners[1h]) > 0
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
