# SPDX-License-Identifier: GPL-2.0
# Example Prometheus rules for the output of `nmiwatchctl metrics`.
groups:
  - name: nmiwatch
    rules:
      # Lockups in shadow mode are not in this counter.
      - alert: HardLockup
        expr: increase(nmiwatch_lockups_total[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "A CPU locked up on {{ $labels.instance }}: run nmiwatchctl incidents"

      - alert: CpuStuck
        expr: nmiwatch_stuck_cpus > 0 and on (instance) nmiwatch_info{state="watching"}
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} CPUs of {{ $labels.instance }} are locked up now"

      # A panic resets the counters before the next scrape, but its report is in pstore.
      - alert: HardLockupBeforeReboot
        expr: >
          time() - nmiwatch_last_lockup_timestamp_seconds < 3600
          unless on (instance) nmiwatch_lockups_total > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} locked up: run nmiwatchctl incidents --previous-boot"

      - alert: ShadowLockup
        expr: increase(nmiwatch_shadow_lockups_total[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: "Shadow mode logged a lockup on {{ $labels.instance }}: run nmiwatchctl incidents"

      - alert: CpuNotRunning
        expr: increase(nmiwatch_not_running_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A CPU of {{ $labels.instance }} was not run: look at the hypervisor"

      - alert: LockupsUnwatched
        expr: nmiwatch_healthy == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is or will be unwatched: run nmiwatchctl check"

      - alert: StockWatchdogHoldsCounter
        expr: nmiwatch_info{state="watching", counter="stock"} == 1
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "The stock watchdog holds a PMU counter on {{ $labels.instance }}"

      - alert: NmiwatchMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?nmiwatch.prom"} > 600
        labels:
          severity: warning
        annotations:
          summary: "nmiwatch-metrics.timer has stopped on {{ $labels.instance }}"
