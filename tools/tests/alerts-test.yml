# SPDX-License-Identifier: GPL-2.0
rule_files:
  - ../alerts.yml
tests:
  - interval: 1m
    input_series:
      - {series: 'nmiwatch_lockups_total{instance="stuck"}', values: 0+0x64 1+0x10}
      - {series: 'nmiwatch_lockups_total{instance="reloaded"}', values: 3+0x64 0+0x10}
      - {series: 'nmiwatch_not_running_total{instance="descheduled"}', values: 0+0x64 1+0x10}
      - {series: 'nmiwatch_healthy{instance="paused"}', values: 0+0x75}
      - {series: 'nmiwatch_healthy{instance="rebooting"}', values: 1+0x64 0+0x10}
      - {series: 'nmiwatch_info{instance="profiled",state="watching",counter="stock"}', values: 1+0x75}
      - {series: 'nmiwatch_info{instance="shadow",state="shadow",counter="stock"}', values: 1+0x75}
      - {series: 'node_textfile_mtime_seconds{instance="stale",file="/a/nmiwatch.prom"}', values: 0+0x75}
      - {series: 'node_textfile_mtime_seconds{instance="fresh",file="/a/nmiwatch.prom"}', values: 0+60x75}
      - {series: 'nmiwatch_shadow_lockups_total{instance="shadow"}', values: 0+0x64 1+0x10}
      - {series: 'nmiwatch_stuck_cpus{instance="shadow"}', values: 0+0x64 1+0x10}
      - {series: 'nmiwatch_stuck_cpus{instance="profiled"}', values: 0+0x75}
      - {series: 'nmiwatch_stuck_cpus{instance="stuck"}', values: 0+0x64 2+0x10}
      - {series: 'nmiwatch_info{instance="stuck",state="watching",counter="none"}', values: 1+0x75}
      - {series: 'nmiwatch_last_lockup_timestamp_seconds{instance="stuck"}', values: 0+0x64 3900+0x10}
      - {series: 'nmiwatch_last_lockup_timestamp_seconds{instance="panicked"}', values: 0+0x64 3600+0x10}
      - {series: 'nmiwatch_lockups_total{instance="panicked"}', values: 0+0x75}
      - {series: 'nmiwatch_last_lockup_timestamp_seconds{instance="long-ago"}', values: 60+0x75}
      - {series: 'nmiwatch_last_lockup_timestamp_seconds{instance="shadow"}', values: 0+0x75}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="HardLockup",instance="stuck"}', value: 1}
          - {labels: '{alertname="CpuStuck",instance="stuck"}', value: 1}
          - {labels: '{alertname="HardLockupBeforeReboot",instance="panicked"}', value: 1}
          - {labels: '{alertname="ShadowLockup",instance="shadow"}', value: 1}
          - {labels: '{alertname="CpuNotRunning",instance="descheduled"}', value: 1}
          - {labels: '{alertname="LockupsUnwatched",instance="paused"}', value: 1}
          - {labels: '{alertname="StockWatchdogHoldsCounter",instance="profiled"}', value: 1}
          - {labels: '{alertname="NmiwatchMetricsStale",instance="stale"}', value: 1}
