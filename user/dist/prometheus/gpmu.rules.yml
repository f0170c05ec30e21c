# SPDX-License-Identifier: GPL-2.0-or-later
# Rules for gpmu-export's default events. They sum over CPUs and sockets, and keep every other label.
groups:
  - name: gpmu.recording
    rules:
      - record: instance:gpmu_events:rate5m
        expr: sum without (cpu, socket) (rate(gpmu_events_total[5m]))

      # The share of its time for which an event had a counter. Below 1, its count is an estimate.
      - record: instance:gpmu_running_seconds:ratio_rate5m
        expr: |
          sum without (cpu, socket) (rate(gpmu_running_seconds_total[5m]))
          / (sum without (cpu, socket) (rate(gpmu_enabled_seconds_total[5m])) > 0)

      # A ratio whose divisor is zero is absent, not infinite.
      - record: instance:gpmu_instructions_per_cycle:ratio_rate5m
        expr: |
          instance:gpmu_events:rate5m{event="instructions"}
          / ignoring (event) (instance:gpmu_events:rate5m{event="cycles"} > 0)

      - record: instance:gpmu_branch_misses_per_branch:ratio_rate5m
        expr: |
          instance:gpmu_events:rate5m{event="branch-misses"}
          / ignoring (event) (instance:gpmu_events:rate5m{event="branches"} > 0)

      - record: instance:gpmu_events_per_kiloinstruction:ratio_rate5m
        expr: |
          1000 * instance:gpmu_events:rate5m{event!="instructions"}
          / ignoring (event) group_left () (instance:gpmu_events:rate5m{event="instructions"} > 0)

      # With --containers. A pod's series goes on when one of its containers restarts.
      - record: pod:gpmu_events:rate5m
        expr: sum without (container, id) (instance:gpmu_events:rate5m{id!="",pod!=""})

      - record: pod:gpmu_instructions_per_cycle:ratio_rate5m
        expr: |
          pod:gpmu_events:rate5m{event="instructions"}
          / ignoring (event) (pod:gpmu_events:rate5m{event="cycles"} > 0)

  - name: gpmu.alerting
    rules:
      # A target is an exporter if its job's name says so, or if it has been one within a day.
      - alert: GpmuExporterDown
        expr: up{job=~".*gpmu.*"} == 0 or (up == 0 and on (job, instance) last_over_time(gpmu_up[1d]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "gpmu-export on {{ $labels.instance }} does not answer."

      - alert: GpmuPmuOff
        expr: gpmu_info{tier="off",platform!="other"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The PMU of {{ $labels.instance }} is off; see gpmu-ctl enable."

      - alert: GpmuNotCounting
        expr: gpmu_up == 0 unless ignoring (platform, tier, backend) gpmu_info{tier="off"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "gpmu-export on {{ $labels.instance }} cannot count; its log says why."

      - alert: GpmuPageStale
        expr: time() - gpmu_page_timestamp_seconds > 900
        labels:
          severity: warning
        annotations:
          summary: "gpmu-export's file on {{ $labels.instance }} is no longer updated."

      - alert: GpmuLeftOut
        expr: gpmu_cgroups_left_out > 0 or gpmu_threshold_up == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "gpmu-export on {{ $labels.instance }} leaves out cgroups or a threshold; its log says why."

      - alert: GpmuEventStarved
        expr: instance:gpmu_running_seconds:ratio_rate5m < 0.05
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.event }} on {{ $labels.instance }} hardly gets a counter; see gpmu-ctl status."

      # Cgroups come and go all the time. One may start to run before it is seen, and one that runs
      # briefly may miss an event's turn.
      - alert: GpmuCountsUntrusted
        expr: |
          increase(gpmu_flagged_collections_total{flag!~"gone|partial|missed"}[15m]) > 0
          or (increase(gpmu_flagged_collections_total{flag="missed"}[15m]) > 0
              unless ignoring (flag) gpmu_cgroups_left_out)
        labels:
          severity: warning
        annotations:
          summary: "Counts on {{ $labels.instance }} are flagged as {{ $labels.flag }}."

      # A new container's series may start above zero, and have no second sample.
      - alert: GpmuThresholdCrossed
        expr: |
          increase(gpmu_alerts_total[5m]) > 0
          or (max_over_time(gpmu_alerts_total[5m]) > 0
              unless max_over_time(gpmu_alerts_total[1h] offset 5m))
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.event }}
            {{- with or $labels.container $labels.cgroup }} of {{ with $labels.pod }}{{ . }}/{{ end }}{{ . }}{{ end }}
            on {{ $labels.instance }} crossed the threshold {{ $labels.name }}.

      # Only under load, because a machine that mostly idles has a low IPC anyway.
      - alert: GpmuIpcHalved
        expr: |
          instance:gpmu_instructions_per_cycle:ratio_rate5m
          < 0.5 * avg_over_time(instance:gpmu_instructions_per_cycle:ratio_rate5m[6h] offset 1h)
          and ignoring (event) instance:gpmu_events:rate5m{event="cycles"} > 1e9
          unless instance:gpmu_instructions_per_cycle:ratio_rate5m{id!="",pod!=""}
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "IPC on {{ $labels.instance }} is under half of what it was; try gpmu-read --topdown."

      - alert: GpmuPodIpcFell
        expr: |
          pod:gpmu_instructions_per_cycle:ratio_rate5m
          < 0.7 * avg_over_time(pod:gpmu_instructions_per_cycle:ratio_rate5m[6h] offset 30m)
          and ignoring (event) pod:gpmu_events:rate5m{event="cycles"} > 2e8
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "IPC of {{ $labels.namespace }}/{{ $labels.pod }} is under 70% of what it was; try gpmu-top containers on {{ $labels.instance }}."
