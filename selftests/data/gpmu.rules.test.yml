# SPDX-License-Identifier: GPL-2.0-or-later
# For `promtool test rules`. Samples are a minute apart, so +60 is one a second.
rule_files: [gpmu.rules.yml]
evaluation_interval: 1m
group_eval_order: [gpmu.recording, gpmu.alerting]

tests:
  - name: ratios are of sums, keep cgroups apart, and are absent when idle
    interval: 1m
    input_series:
      - { series: 'gpmu_events_total{instance="a",cpu="0",event="cycles"}', values: 0+6000x10 }
      - { series: 'gpmu_events_total{instance="a",cpu="1",event="cycles"}', values: 0+18000x10 }
      - { series: 'gpmu_events_total{instance="a",cpu="0",event="instructions"}', values: 0+30000x10 }
      - { series: 'gpmu_events_total{instance="a",cpu="1",event="instructions"}', values: 0+18000x10 }
      - { series: 'gpmu_events_total{instance="a",cpu="0",event="branches"}', values: 0+6000x10 }
      - { series: 'gpmu_events_total{instance="a",cpu="0",event="branch-misses"}', values: 0+1500x10 }
      - { series: 'gpmu_events_total{instance="b",cgroup="/x",event="cycles"}', values: 0+120x10 }
      - { series: 'gpmu_events_total{instance="b",cgroup="/x",event="instructions"}', values: 0+60x10 }
      - { series: 'gpmu_events_total{instance="b",cgroup="/idle",event="cycles"}', values: 7x10 }
      - { series: 'gpmu_events_total{instance="b",cgroup="/idle",event="instructions"}', values: 7x10 }
    promql_expr_test:
      - expr: instance:gpmu_instructions_per_cycle:ratio_rate5m + 0
        eval_time: 10m
        exp_samples:
          - { labels: '{instance="a"}', value: 2 }
          - { labels: '{instance="b",cgroup="/x"}', value: 0.5 }
      - expr: instance:gpmu_branch_misses_per_branch:ratio_rate5m + 0
        eval_time: 10m
        exp_samples: [{ labels: '{instance="a"}', value: 0.25 }]
      - expr: instance:gpmu_events_per_kiloinstruction:ratio_rate5m{event="branch-misses"} + 0
        eval_time: 10m
        exp_samples: [{ labels: '{instance="a",event="branch-misses"}', value: 31.25 }]

  - name: a PMU that is off, and an exporter that waits, raise one alert each
    interval: 1m
    input_series:
      - { series: 'gpmu_info{instance="off",platform="axion",tier="off",backend="none"}', values: 1x20 }
      - { series: 'gpmu_up{instance="off"}', values: 0x20 }
      - { series: 'gpmu_info{instance="amd",platform="other",tier="off",backend="none"}', values: 1x20 }
      - { series: 'gpmu_up{instance="amd"}', values: 0x20 }
      - { series: 'gpmu_info{instance="waits",platform="axion",tier="unknown",backend="none"}', values: 1x20 }
      - { series: 'gpmu_up{instance="waits"}', values: 0x20 }
      - { series: 'gpmu_up{instance="well"}', values: 1x20 }
    alert_rule_test:
      - { alertname: GpmuNotCounting, eval_time: 14m, exp_alerts: [] }
      - alertname: GpmuNotCounting
        eval_time: 16m
        exp_alerts:
          - exp_labels: { instance: waits, severity: warning }
            exp_annotations: { summary: "gpmu-export on waits cannot count; its log says why." }
      - alertname: GpmuPmuOff
        eval_time: 16m
        exp_alerts:
          - exp_labels: { instance: "off", platform: axion, tier: "off", backend: none, severity: warning }
            exp_annotations: { summary: "The PMU of off is off; see gpmu-ctl enable." }

  - name: a long pause starves an event; multiplexing and an idle cgroup do not
    interval: 1m
    input_series:
      - { series: 'gpmu_enabled_seconds_total{instance="paused",cpu="0",event="cycles"}', values: 0+60x40 }
      - { series: 'gpmu_running_seconds_total{instance="paused",cpu="0",event="cycles"}', values: 5x40 }
      - { series: 'gpmu_enabled_seconds_total{instance="shared",cpu="0",event="cycles"}', values: 0+60x40 }
      - { series: 'gpmu_running_seconds_total{instance="shared",cpu="0",event="cycles"}', values: 0+15x40 }
      - { series: 'gpmu_enabled_seconds_total{instance="idle",cgroup="/x",event="cycles"}', values: 5x40 }
      - { series: 'gpmu_running_seconds_total{instance="idle",cgroup="/x",event="cycles"}', values: 5x40 }
    promql_expr_test:
      - expr: instance:gpmu_running_seconds:ratio_rate5m + 0
        eval_time: 10m
        exp_samples:
          - { labels: '{instance="paused",event="cycles"}', value: 0 }
          - { labels: '{instance="shared",event="cycles"}', value: 0.25 }
    alert_rule_test:
      - { alertname: GpmuEventStarved, eval_time: 20m, exp_alerts: [] }
      - alertname: GpmuEventStarved
        eval_time: 35m
        exp_alerts:
          - exp_labels: { instance: paused, event: cycles, severity: warning }
            exp_annotations: { summary: "cycles on paused hardly gets a counter; see gpmu-ctl status." }

  - name: a crossing and a flag fire, and pass
    interval: 1m
    input_series:
      - { series: 'gpmu_alerts_total{instance="a",name="hot",event="r3f24"}', values: 0x9 1x30 }
      - { series: 'gpmu_flagged_collections_total{instance="a",flag="disturbed"}', values: 0x9 1x30 }
      - { series: 'gpmu_flagged_collections_total{instance="a",flag="missed"}', values: 0x40 }
      - { series: 'gpmu_flagged_collections_total{instance="a",flag="gone"}', values: 0+1x40 }
    alert_rule_test:
      - { alertname: GpmuThresholdCrossed, eval_time: 9m, exp_alerts: [] }
      - alertname: GpmuThresholdCrossed
        eval_time: 11m
        exp_alerts:
          - exp_labels: { instance: a, name: hot, event: r3f24, severity: warning }
            exp_annotations: { summary: "r3f24 on a crossed the threshold hot." }
      - { alertname: GpmuThresholdCrossed, eval_time: 20m, exp_alerts: [] }
      - alertname: GpmuCountsUntrusted
        eval_time: 11m
        exp_alerts:
          - exp_labels: { instance: a, flag: disturbed, severity: warning }
            exp_annotations: { summary: "Counts on a are flagged as disturbed." }
      - { alertname: GpmuCountsUntrusted, eval_time: 30m, exp_alerts: [] }

  - name: a stale file and what is left out fire
    interval: 1m
    input_series:
      - { series: 'gpmu_page_timestamp_seconds{instance="fresh"}', values: 0+60x20 }
      - { series: 'gpmu_page_timestamp_seconds{instance="stale"}', values: 0x20 }
      - { series: 'gpmu_cgroups_left_out{instance="fresh"}', values: 0x20 }
      - { series: 'gpmu_cgroups_left_out{instance="full"}', values: 3x20 }
      - { series: 'gpmu_threshold_up{instance="fresh",name="t"}', values: 1x20 }
    alert_rule_test:
      - alertname: GpmuPageStale
        eval_time: 20m
        exp_alerts:
          - exp_labels: { instance: stale, severity: warning }
            exp_annotations: { summary: "gpmu-export's file on stale is no longer updated." }
      - alertname: GpmuLeftOut
        eval_time: 20m
        exp_alerts:
          - exp_labels: { instance: full, severity: warning }
            exp_annotations: { summary: "gpmu-export on full leaves out cgroups or a threshold; its log says why." }

  - name: the manual's query leaves out a flagged rate
    interval: 1m
    input_series:
      - { series: 'gpmu_events_total{cpu="0",event="e"}', values: 0+60x20 }
      - { series: 'gpmu_events_total{cpu="1",event="e"}', values: 0+60x20 }
      - { series: 'gpmu_event_flag{cpu="0",event="e",flag="paused"}', values: 1 0x19 }
      - { series: 'gpmu_event_flag{cpu="1",event="e",flag="paused"}', values: 0x8 1 0x10 }
    promql_expr_test:
      - expr: rate(gpmu_events_total[5m]) unless ignoring (flag) max_over_time(gpmu_event_flag[5m]) == 1
        eval_time: 10m
        exp_samples:
          - { labels: '{cpu="0",event="e"}', value: 1 }

  - name: a fall in IPC matters only under load
    interval: 1m
    input_series:
      - { series: 'gpmu_events_total{instance="busy",event="cycles"}', values: 0+120e9x120 }
      - { series: 'gpmu_events_total{instance="busy",event="instructions"}', values: 0+240e9x90 21660e9+60e9x29 }
      - { series: 'gpmu_events_total{instance="idle",event="cycles"}', values: 0+120x120 }
      - { series: 'gpmu_events_total{instance="idle",event="instructions"}', values: 0+240x90 21660+60x29 }
    alert_rule_test:
      - { alertname: GpmuIpcHalved, eval_time: 100m, exp_alerts: [] }
      - alertname: GpmuIpcHalved
        eval_time: 115m
        exp_alerts:
          - exp_labels: { instance: busy, severity: info }
            exp_annotations: { summary: "IPC on busy is under half of what it was; try gpmu-read --topdown." }

  - name: a pod's IPC falls when its container has restarted
    interval: 1m
    input_series:
      - { series: 'gpmu_events_total{instance="n",namespace="s",pod="slow",container="c",id="1",event="cycles"}', values: 0+120e9x60 }
      - { series: 'gpmu_events_total{instance="n",namespace="s",pod="slow",container="c",id="1",event="instructions"}', values: 0+240e9x60 }
      - { series: 'gpmu_events_total{instance="n",namespace="s",pod="slow",container="c",id="2",event="cycles"}', values: _x60 0+120e9x30 }
      - { series: 'gpmu_events_total{instance="n",namespace="s",pod="slow",container="c",id="2",event="instructions"}', values: _x60 0+60e9x30 }
      - { series: 'gpmu_events_total{instance="n",namespace="s",pod="steady",container="c",id="3",event="cycles"}', values: 0+120e9x90 }
      - { series: 'gpmu_events_total{instance="n",namespace="s",pod="steady",container="c",id="3",event="instructions"}', values: 0+60e9x90 }
      - { series: 'gpmu_events_total{instance="n",namespace="s",pod="idle",container="c",id="4",event="cycles"}', values: 0+120x90 }
      - { series: 'gpmu_events_total{instance="n",namespace="s",pod="idle",container="c",id="4",event="instructions"}', values: 0+240x60 14460+60x29 }
    alert_rule_test:
      - { alertname: GpmuPodIpcFell, eval_time: 70m, exp_alerts: [] }
      - alertname: GpmuPodIpcFell
        eval_time: 85m
        exp_alerts:
          - exp_labels: { instance: "n", namespace: s, pod: slow, severity: info }
            exp_annotations: { summary: "IPC of s/slow is under 70% of what it was; try gpmu-top containers on n." }

  - name: only an exporter that is down is reported
    interval: 1m
    input_series:
      - { series: 'up{job="gpmu-export",instance="never"}', values: 0x20 }
      - { series: 'up{job="gpmu-export",instance="well"}', values: 1x20 }
      - { series: 'up{job="pods",instance="died"}', values: 1x4 0x15 }
      - { series: 'gpmu_up{job="pods",instance="died"}', values: 1x4 stale }
      - { series: 'up{job="pods",instance="other"}', values: 0x20 }
    alert_rule_test:
      - alertname: GpmuExporterDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { job: gpmu-export, instance: never, severity: warning }
            exp_annotations: { summary: "gpmu-export on never does not answer." }
          - exp_labels: { job: pods, instance: died, severity: warning }
            exp_annotations: { summary: "gpmu-export on died does not answer." }

  - name: a container that was scraped once has its alert, and its start is no fault
    interval: 1m
    input_series:
      - { series: 'gpmu_alerts_total{instance="a",pod="job",container="c",name="hot",event="e"}', values: _x10 2 stale }
      - { series: 'gpmu_alerts_total{instance="a",pod="old",container="c",name="hot",event="e"}', values: 2x20 }
      - { series: 'gpmu_flagged_collections_total{instance="a",flag="missed"}', values: 0+1x20 }
      - { series: 'gpmu_cgroups_left_out{instance="a"}', values: 0x20 }
      - { series: 'gpmu_flagged_collections_total{instance="tasks",flag="missed"}', values: 0+1x20 }
    alert_rule_test:
      - alertname: GpmuThresholdCrossed
        eval_time: 12m
        exp_alerts:
          - exp_labels: { instance: a, pod: job, container: c, name: hot, event: e, severity: warning }
            exp_annotations: { summary: "e of job/c on a crossed the threshold hot." }
      - { alertname: GpmuThresholdCrossed, eval_time: 18m, exp_alerts: [] }
      - alertname: GpmuCountsUntrusted
        eval_time: 12m
        exp_alerts:
          - exp_labels: { instance: tasks, flag: missed, severity: warning }
            exp_annotations: { summary: "Counts on tasks are flagged as missed." }
